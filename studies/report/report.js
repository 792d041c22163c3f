// Draws the report's plots and runs its sliders.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const SYMBOLS = ["circle", "square", "triangle-up", "diamond", "triangle-down", "pentagon", "hexagon", "bowtie"];
const CONFIG = { responsive: true, displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]] };
const GREY = "#767676";
const methods = [...new Set(data.points.map((point) => point.method))];
const LEGEND = { showlegend: methods.length > 1,
  legend: { orientation: "h", y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false } };

// Plotly reads labels as HTML.
const text = (value) => String(value).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const marked = (point) =>
  `${point.name}${point.guaranteed ? " (guaranteed)" : ""}${point.leaksMore ? " (leaks more than the base)" : ""}`;
const figure = (value) => value.toFixed(4);
const better = (metric) => `${text(data.labels[metric])} (${data.goals[metric] ? "lower" : "higher"} is better)`;
const axis = (title, more) =>
  ({ title: { text: title, standoff: 8 }, zeroline: false, gridcolor: "#e4e4e4", automargin: true, ...more });

function element(tag, parent, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function draw(plot, traces, layout) {
  const usual = { margin: { l: 55, r: 10, t: 24, b: 45 }, font: { size: 12 }, hovermode: "closest", showlegend: false };
  Plotly.react(plot, traces, { ...usual, hoverlabel: { bgcolor: "#fff", align: "left" }, ...layout }, CONFIG);
}

function hover(point) {
  const lines = Object.keys(figuresOf(point)).map((metric) => {
    const searched = metric in point.searched ? [figure(point.searched[metric])] : [];
    const confirmed = metric in (point.confirmed ?? {}) ? [`confirmed ${figure(point.confirmed[metric])}`] : [];
    return `${text(data.labels[metric])}: ${[...searched, ...confirmed].join(", ")}`;
  });
  return [`<b>${text(marked(point))}</b>`, ...lines].join("<br>");
}

function dots(points, x, y, marker, more = {}) {
  return { type: "scatter", mode: "markers", x: points.map(x), y: points.map(y), marker,
    hovertext: points.map(hover), hoverinfo: "text", ...more };
}

function markerOf(method, points, size) {
  const index = methods.indexOf(method);
  const symbol = SYMBOLS[index % SYMBOLS.length];
  return { color: data.colours[index % data.colours.length], size,
    symbol: points.map((point) => point.onFront ? symbol : `${symbol}-open`) };
}

// Every method is named, even one with no mark of its own colour in the plot.
function withLegend(traces) {
  const keys = methods.map((method) => ({ type: "scatter", mode: "markers", x: [null], y: [null],
    name: text(method) + (data.points.some((point) => point.method === method && point.guaranteed) ? " (guaranteed)" : ""),
    marker: markerOf(method, [{ onFront: true }], 10) }));
  return [...traces.map((trace) => ({ ...trace, showlegend: false })), ...keys];
}

function drawFront(plot, metric, { chosen, within }, close) {
  const [x, y] = [metric, data.accuracy].map((name) => (point) => point.searched[name]);
  const [confirmedX, confirmedY] = [metric, data.accuracy].map((name) => (point) => figuresOf(point)[name]);
  const confirmed = data.points.filter((point) => close && point.confirmed);
  const outside = data.points.filter((point) => !within.includes(point));
  const traces = [
    { type: "scatter", mode: "lines", line: { color: GREY, width: 1, dash: "dot" }, hoverinfo: "skip",
      x: confirmed.flatMap((p) => [x(p), confirmedX(p), null]), y: confirmed.flatMap((p) => [y(p), confirmedY(p), null]) },
    dots(confirmed, confirmedX, confirmedY, { symbol: "cross-thin", size: 9, line: { color: "#000", width: 1.5 } }),
  ];
  for (const method of methods) {
    const of = (points) => points.filter((point) => point.method === method);
    traces.push(dots(of(outside), x, y, { ...markerOf(method, of(outside), 6), color: GREY }));
    traces.push(dots(of(within), x, y, markerOf(method, of(within), close ? 11 : 8)));
  }
  const labelled = (label, position) => ({ mode: "markers+text", text: [label], textposition: position, cliponaxis: false });
  data.references.forEach((reference, i) => traces.push(dots(
    [reference], x, y, { symbol: i ? "star" : "x", size: 13, color: "#000" },
    { ...labelled(text(reference.method), i ? "middle right" : "top left"), cliponaxis: true })));
  if (chosen) {
    traces.push(dots([chosen], x, y, { symbol: "circle-open", size: 24, color: "#000", line: { width: 2 } },
      labelled(`<b>trial ${chosen.trial}</b>`, "bottom center")));
  }
  // Neither one wild trial nor, close up, a distant reference may flatten the front.
  const front = data.points.filter((point) => point.onFront || point.guaranteed || point === chosen);
  const framed = close && front.length ? front : [...front, ...data.references];
  const range = (...values) => {
    const all = values.flatMap((value) => framed.map(value));
    const [low, high] = [Math.min(...all), Math.max(...all)];
    const pad = 0.14 * (high - low) || 0.01 * Math.abs(high) || 0.01;
    return { range: [low - pad, high + pad] };
  };
  draw(plot, withLegend(traces), { ...LEGEND,
    xaxis: axis(better(metric), range(x, confirmedX)), yaxis: axis(better(data.accuracy), range(y, confirmedY)) });
}

function inWords(slider) {
  const name = `${data.labels[slider.metric]} ${slider.at_most ? "at most" : "at least"}`;
  if (slider.on) return [name, `${slider.value}${slider.relative ? " % of the base's" : ""}`];
  const floor = !byId("guaranteed").checked && data.floors.find((each) => each.metric === slider.metric);
  return [name, floor ? `${floor.value} % of the base's (default)` : "any"];
}

function setUpSliders() {
  const others = data.objectives.length > 1 ? data.objectives.slice(1) : data.objectives;
  const plots = [false, true].flatMap((close) => {
    element("h3", byId("front"), { textContent: close ? "The front, close up" : "Between the references" });
    const row = element("div", byId("front"), { className: "plots" });
    return others.map((metric) => ({ plot: element("div", row, { className: "plot" }), metric, close }));
  });
  const rows = data.sliders.map((slider) => {
    const row = element("div", byId("sliders"), { className: "slider" });
    const label = element("label", row);
    const on = element("input", label, { type: "checkbox", checked: slider.on });
    const name = element("span", label);
    const range = element("input", row,
      { type: "range", min: slider.low, max: slider.high, step: 10 ** -slider.digits, value: slider.value });
    row.dataset.metric = slider.metric;
    range.setAttribute("aria-label", inWords(slider)[0]);
    range.addEventListener("input", () => {
      Object.assign(slider, { on: true, value: +(+range.value).toFixed(slider.digits) });
      update();
    });
    on.addEventListener("change", () => { slider.on = on.checked; update(); });
    return { on, name, value: element("output", row) };
  });
  for (const metric of Object.keys(data.goals)) {
    element("option", byId("best"), { value: metric, textContent: `the best ${data.labels[metric]}` });
  }
  byId("best").value = data.best;
  byId("unconfirmed").checked = data.unconfirmed;
  byId("guaranteed").checked = data.guaranteed;
  for (const id of ["best", "unconfirmed", "guaranteed"]) byId(id).addEventListener("change", update);

  function update() {
    const request = { bounds: data.sliders.filter((slider) => slider.on), best: byId("best").value,
      unconfirmed: byId("unconfirmed").checked, guaranteed: byId("guaranteed").checked };
    const result = choose(request, data), point = result.chosen;
    data.sliders.forEach((slider, i) => {
      rows[i].on.checked = slider.on;
      [rows[i].name.textContent, rows[i].value.textContent] = inWords(slider);
    });
    byId("command").textContent = commandOf(request, data);
    byId("picked").dataset.trial = point?.trial ?? "";
    if (point) {
      const how = result.goal === "knee" ? "the best balance" : `the best ${data.labels[result.goal]}`;
      const figures = Object.entries(figuresOf(point)).map(([name, value]) => `${data.labels[name]} ${figure(value)}`);
      const among = point.confirmed && !request.unconfirmed ? "the confirmed ones" : "them";
      const why = point === result.best ? `this has ${how}`
        : `trial ${result.best.trial} has ${how}, and this ties with it within noise and has a better ${data.tieBreaker}`;
      byId("picked").textContent = `Trial ${marked(point)}`;
      byId("because").textContent = (result.floorsSetAside ? "No trial meets the default floor, so it is set aside. " : "") +
        `Within the bounds: ${result.within.length} of ${data.points.length} trials. ` +
        `Among ${among} ${why}. ${point.confirmed ? "Confirmed" : "Not confirmed"}: ${figures.join(", ")}.`;
    } else {
      byId("picked").textContent = "No trial meets these bounds";
      byId("because").textContent = "Loosen one, or run more trials.";
    }
    for (const { plot, metric, close } of plots) drawFront(plot, metric, result, close);
  }
  update();
}

function drawKnobs() {
  const metrics = Object.keys(data.goals), traces = [], layout = {};
  Object.entries(data.knobs).forEach(([knob, label], column) => {
    const points = data.points.filter((point) => knob in point.params);
    const positive = points.map((point) => point.params[knob]).filter((value) => value > 0);
    const [low, high] = [Math.min(...positive), Math.max(...positive)];
    // A log axis has no 0, so a knob that is switched off stands a little left of the rest.
    const log = high / low > 30 && points.every((point) => point.params[knob] >= 0);
    const first = Math.ceil(Math.log10(low)), off = 10 ** (Math.min(first, Math.log10(low)) - 0.7);
    const powers = log ? Array.from({ length: Math.floor(Math.log10(high)) - first + 1 }, (_, i) => +`1e${first + i}`) : [];
    const ticks = { type: "log", tickvals: [off, ...powers], ticktext: ["0", ...powers.map(String)] };
    layout[`xaxis${column ? column + 1 : ""}`] = axis(text(label), log ? ticks : {});
    metrics.forEach((metric, row) => {
      layout[`yaxis${row ? row + 1 : ""}`] = axis(text(data.labels[metric]));
      for (const method of methods) {
        const own = points.filter((point) => point.method === method);
        traces.push(dots(own, (point) => point.params[knob] || (log ? off : 0), (point) => point.searched[metric],
          markerOf(method, own, 7), { xaxis: `x${column + 1}`, yaxis: `y${row + 1}` }));
      }
    });
  });
  const grid = { rows: metrics.length, columns: Object.keys(data.knobs).length, xgap: 0.08, ygap: 0.1 };
  draw(byId("knobs"), withLegend(traces),
    { ...layout, ...LEGEND, grid, plot_bgcolor: "#f6f6f6", height: 170 * metrics.length + 70 });
}

function drawGrowth() {
  const [x, y] = [0, 1].map((i) => data.growth.map((pair) => pair[i]));
  const trace = { type: "scatter", mode: "lines+markers", x, y, line: { shape: "hv", color: data.colours[0] },
    marker: { size: 4 }, hovertemplate: "after trial %{x}: %{y:.3f}<extra></extra>" };
  draw(byId("growth"), [trace], { xaxis: axis("Trial"), yaxis: axis("Hypervolume (higher is better)"), height: 280 });
}

setUpSliders();
if (byId("knobs")) drawKnobs();
if (byId("growth")) drawGrowth();
