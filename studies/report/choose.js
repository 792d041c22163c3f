// `faircf choose` in the browser. It mirrors studies/choosing/choice.py and what that calls. A test compares them.
"use strict";

const figuresOf = (point) => ({ ...point.searched, ...point.confirmed });

function meets(point, bound, data) {
  const checks = [[point.confirmed ?? {}, data.confirmedBase], [point.searched, data.base]]
    .filter(([figures, base]) => bound.metric in figures && (bound.metric in base || !bound.relative));
  return checks.length > 0 && checks.every(([figures, base]) => {
    const limit = bound.relative ? base[bound.metric] * bound.value / 100 : bound.value;
    return bound.at_most ? figures[bound.metric] <= limit : figures[bound.metric] >= limit;
  });
}

function goalOf(request, data) {
  const bounded = (metric) => request.bounds.some((bound) => bound.metric === metric);
  if (request.best) return request.best;
  if (!request.bounds.length) return "knee";
  return bounded(data.accuracy) && !bounded(data.unfairness) ? data.unfairness : data.accuracy;
}

// The point that is chosen, or null, and all that are within the bounds.
function choose(request, data) {
  const floors = data.floors.filter((floor) =>
    !request.guaranteed && !request.bounds.some((bound) => bound.metric === floor.metric));
  const goal = goalOf(request, data);
  const qualifying = (bounds) => data.points.filter((point) => !point.leaksMore && (point.guaranteed || !request.guaranteed) &&
    bounds.every((bound) => meets(point, bound, data)) && (goal === "knee" || goal in figuresOf(point)));
  const aboveFloors = qualifying([...request.bounds, ...data.standing, ...floors]);
  const floorsSetAside = !aboveFloors.length && !request.bounds.length;
  const within = floorsSetAside ? qualifying(data.standing) : aboveFloors;
  const confirmed = within.filter((point) => point.confirmed && !request.unconfirmed);
  const pool = confirmed.length ? confirmed : within;

  const cost = (point, metric) => figuresOf(point)[metric] * (data.goals[metric] ? 1 : -1);
  const ideal = data.objectives.map((metric) => Math.min(...pool.map((point) => cost(point, metric))));
  const key = goal === "knee"
    ? (point) => [Math.hypot(...data.objectives.map((m, i) => (cost(point, m) - ideal[i]) / data.span[i]))]
    : (point) => [goal, ...data.objectives].map((metric) => cost(point, metric));
  const order = (a, b) => key(a).map((value, i) => value - key(b)[i]).find((difference) => difference) ?? 0;
  const best = [...pool].sort(order)[0] ?? null;
  // Python has worked out which trials tie with each within noise and leak less, the least first.
  const preferred = best?.givesWayTo[goal].map((trial) => pool.find((point) => point.trial === trial)).find(Boolean);
  return { chosen: preferred ?? best, best, within, goal, floorsSetAside };
}

function flagOf(bound, data) {
  const value = `${bound.value}${bound.relative ? "%" : ""}`;
  const [name, takes] = data.flags[bound.metric] ?? [];
  if (name && name.startsWith("max_") === bound.at_most) {
    const flag = `--${name.replaceAll("_", "-")}`;
    if (takes === "loss" && bound.relative) return `${flag}=${+(bound.value - 100).toPrecision(10)}%`;
    if (takes === "figure or share" || (takes === "figure" && !bound.relative)) return `${flag}=${value}`;
  }
  return `--constraint '${bound.metric}${bound.at_most ? "<=" : ">="}${value}'`;
}

function commandOf(request, data) {
  // Only a negative value needs the equals sign.
  const flags = request.bounds.map((bound) => flagOf(bound, data).replace(/^(--[a-z-]+)=(?!-)/, "$1 "));
  if (request.best) flags.push(`--best ${request.best}`);
  if (request.guaranteed) flags.push("--guaranteed");
  if (request.unconfirmed) flags.push("--unconfirmed");
  return ["faircf choose", data.name, ...flags].join(" ");
}
