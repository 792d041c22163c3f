// `faircf choose` in the browser. It mirrors studies/choosing/choice.py and what that calls. A test compares them.
"use strict";

const metricsOf = (point) => ({ ...point.searched, ...point.confirmed });

// The value that a bound is held against, in its own units: the worse of the searched and the confirmed one.
function worstOf(point, bound, data) {
  const values = checksOf(point, bound, data).map(([value, base]) => bound.relative ? 100 * value / base : value);
  return values.length ? (bound.at_most ? Math.max : Math.min)(...values) : null;
}

function checksOf(point, bound, data) {
  return [[point.confirmed ?? {}, data.confirmedBase], [point.searched, data.base]]
    .filter(([values, base]) => bound.metric in values && (bound.metric in base || !bound.relative))
    .map(([values, base]) => [values[bound.metric], base[bound.metric]]);
}

function meets(point, bound, data) {
  const checks = checksOf(point, bound, data);
  return checks.length > 0 && checks.every(([value, base]) => {
    const limit = bound.relative ? base * bound.value / 100 : bound.value;
    return bound.at_most ? value <= limit : value >= limit;
  });
}

function goalOf(request, data) {
  const bounded = (metric) => request.bounds.some((bound) => bound.metric === metric);
  if (request.best) return request.best;
  if (!request.bounds.length) return "knee";
  return bounded(data.accuracy) && !bounded(data.unfairness) ? data.unfairness : data.accuracy;
}

// All that a point has to pass. A condition is a `bound`, or else has `words` that go on from "No trial".
function conditionsOf(request, floors, data) {
  const goal = goalOf(request, data);
  const of = (kind) => (bound) => ({ bound, kind, passes: (point) => meets(point, bound, data) });
  return [
    ...request.bounds.map(of("asked")), ...data.standing.map(of("standing")), ...floors.map(of("floor")),
    { words: "is guaranteed", passes: (point) => point.guaranteed || !request.guaranteed },
    { words: "leaks no more than the unfair base", passes: (point) => !point.leaksMore },
    { words: `has a measured ${data.labels[goal]}`, passes: (point) => goal === "knee" || goal in metricsOf(point) },
  ];
}

const passing = (conditions, data) => data.points.filter((point) => conditions.every(({ passes }) => passes(point)));

// The point that the bounds lead to, or null, and all that are within them.
function choose(request, data) {
  const usual = data.floors.filter((floor) =>
    !request.guaranteed && !request.bounds.some((bound) => bound.metric === floor.metric));
  const floorsSetAside = usual.length > 0 && !request.bounds.length && !passing(conditionsOf(request, usual, data), data).length;
  const floors = floorsSetAside ? [] : usual;
  const goal = goalOf(request, data), conditions = conditionsOf(request, floors, data), within = passing(conditions, data);
  const confirmed = within.filter((point) => point.confirmed && !request.unconfirmed);
  const pool = confirmed.length ? confirmed : within;

  const cost = (point, metric) => metricsOf(point)[metric] * data.signs[metric];
  const ideal = data.objectives.map((metric) => Math.min(...pool.map((point) => cost(point, metric))));
  const key = goal === "knee"
    ? (point) => [Math.hypot(...data.objectives.map((m, i) => (cost(point, m) - ideal[i]) / data.span[i]))]
    : (point) => [goal, ...data.objectives].map((metric) => cost(point, metric));
  const order = (a, b) => key(a).map((value, i) => value - key(b)[i]).find((difference) => difference) ?? 0;
  const best = [...pool].sort(order)[0] ?? null;
  // Python has worked out which trials tie with each within noise and leak less, the least first.
  const preferred = best?.givesWayTo[goal].map((trial) => pool.find((point) => point.trial === trial)).find(Boolean);
  return { chosen: preferred ?? best, best, pool, within, goal, conditions, floors, floorsSetAside };
}
