// Why the page shows the trial that it does, or none.
"use strict";

const listed = (words) => words.length > 1 ? `${words.slice(0, -1).join(", ")} and ${words.at(-1)}` : words.join("");
const sideOf = (bound, data) => `${data.labels[bound.metric]} ${bound.at_most ? "at most" : "at least"}`;
const limitOf = (bound) => `${bound.value}${bound.relative ? "\u00a0% of the base's" : ""}`;

function inWords({ bound, kind, words }, data) {
  if (!bound) return words;
  const whose = { asked: "", standing: " (the search's constraint)" }[kind];
  return `has ${sideOf(bound, data)} ${limitOf(bound)}${whose}`;
}

// The conditions that rule every trial out: each that does so alone, or else the fewest that do so together.
function conflictsOf(conditions, data) {
  const isHopeless = (some) => !passing(some, data).length;
  const alone = conditions.map((condition) => [condition]).filter(isHopeless);
  if (alone.length) return alone;
  let needed = conditions;
  for (const condition of conditions) {
    const rest = needed.filter((other) => other !== condition);
    if (isHopeless(rest)) needed = rest;
  }
  return [needed];
}

// How far this bound would have to give, for one of the points to get in.
function nearest(bound, points, data) {
  const sign = bound.at_most ? 1 : -1, worst = (point) => worstOf(point, bound, data);
  const [point] = points.filter((each) => worst(each) !== null).sort((a, b) => sign * (worst(a) - worst(b)));
  if (!point) return [];
  const unit = bound.relative ? 100 : 10000, value = sign * Math.ceil(sign * worst(point) * unit) / unit;
  return [`${sideOf(bound, data)} ${limitOf({ ...bound, value })} would let trial ${point.trial} pass`];
}

function whyNone(conflicts, data) {
  if (!data.points.length) return "No trial has finished, the references aside.";
  return conflicts.map((conflict) => {
    const others = (condition) => passing(conflict.filter((other) => other !== condition), data);
    const remedies = conflict.filter(({ bound, kind }) => bound && kind !== "standing")
      .flatMap((condition) => nearest(condition.bound, others(condition), data));
    const wanted = listed(conflict.map((condition) => inWords(condition, data)));
    const fact = conflict.length > 1 ? `No trial ${wanted} at once.` : `No trial ${wanted}.`;
    return remedies.length ? `${fact} Instead, ${remedies.join("; or ")}.` : fact;
  }).join(" ");
}

function whyChosen({ chosen, best, pool, within, goal, floorsSetAside, fairnessFirst }, data) {
  const how = goal === "knee" ? "the best balance" : fairnessFirst && best.aboveAim ? "the least leak" : `the best ${data.labels[goal]}`;
  const preferred = listed([...fairnessFirst ? ["leaking little"] : [], "the default floor", "being confirmed"]);
  const among = pool.length < within.length ? `the ${pool.length} preferred for ${preferred}` : "them";
  const why = chosen === best ? `this has ${how}`
    : `trial ${best.trial} has ${how}, and this ties with it within noise and has a better ${data.tieBreaker}`;
  return (floorsSetAside ? "No trial that is as fair meets the default floor, so it is set aside. " : "") +
    `Within the bounds: ${within.length} of ${data.points.length} trials. Among ${among}, ${why}.`;
}

function whyPicked(point, { chosen, conditions, floors }, data) {
  if (data.references.includes(point)) return "This is a reference, which cannot be chosen.";
  const missed = conditions.filter(({ bound, passes }) => bound && !passes(point));
  const bounds = [...missed.map(({ bound }) => bound), ...floors.filter((floor) => !meets(point, floor, data))]
    .map((bound) => `${sideOf(bound, data)} ${limitOf(bound)}`);
  const leftOut = missed.some(({ kind }) => kind === "asked") ? " The command leaves out what it misses." : "";
  return ["It is picked by its number.", bounds.length ? `It misses ${listed(bounds)}.${leftOut}` : "",
    chosen && chosen !== point ? `The bounds alone give trial ${chosen.trial}.` : ""].filter(Boolean).join(" ");
}
