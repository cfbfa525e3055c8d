// Step time over the run, with each neighbour's activity under it. The charts zoom together.
/* global uPlot, CATEGORIES, themeColour, element, fill, swatch, percent, timeWords, clockWords,
   briefNameOf */
/* exported showCharts */
"use strict";

const PACE_HEIGHT = 170;
const NEIGHBOUR_HEIGHT = 54;
const AXIS_WIDTH = 66;
const TICK_GAPS = Array.from({ length: 57 }, (_, i) => [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3));

let charts = [];

function axisLook() {
  const line = { stroke: themeColour("line"), width: 1 };
  return {
    stroke: themeColour("quiet"),
    font: "11px system-ui, sans-serif",
    grid: line,
    ticks: { show: false },
    incrs: TICK_GAPS,
  };
}

// `readings` says what the series hold at an index, or with null, in all.
function addChart(strip, options, data, readings, onZoom) {
  const legend = element("p.legend", readings(null));
  strip.firstChild.append(legend);
  const follow = (chart) => {
    const { min, max } = chart.scales.x;
    const others = charts.filter(({ scales }) => scales.x.min !== min || scales.x.max !== max);
    if (charts.includes(chart) && others.length < charts.length) {
      others.forEach((other) => other.setScale("x", { min, max }));
    }
  };
  const chart = new uPlot(
    {
      width: strip.lastChild.clientWidth,
      legend: { show: false },
      cursor: { y: false, points: { show: false }, sync: { key: "charts", scales: ["x", null] } },
      hooks: {
        setCursor: [({ cursor }) => legend.replaceChildren(...readings(cursor.idx))],
        setScale: [(self, key) => key === "x" && follow(self)],
        setSelect: [
          (self) =>
            self.select.width &&
            onZoom(
              self.posToVal(self.select.left, "x"),
              self.posToVal(self.select.left + self.select.width, "x"),
            ),
        ],
      },
      ...options,
    },
    data,
    strip.lastChild,
  );
  charts.push(chart);
}

function stepped(colour, opacity) {
  return {
    stroke: colour,
    fill: colour + opacity,
    width: 1.5,
    points: { show: false },
    paths: uPlot.paths.stepped({ align: 1 }),
  };
}

function addPace(strip, { timeSeries, job, baseline, alone_ns: estimateNs }, onZoom) {
  const times = [];
  const steps = [];
  for (let i = 0, time = timeSeries.span[0]; i < timeSeries.blocks.length; i += 2) {
    times.push((time += timeSeries.blocks[i]));
    steps.push(timeSeries.blocks[i + 1]);
  }
  times.push(timeSeries.span[1]);
  steps.push(steps[steps.length - 1]);
  const aloneNs = baseline ? baseline.step_ns : estimateNs < job.step_ns && estimateNs;
  const readings = (at) => [
    element(
      "span",
      swatch(themeColour("link")),
      at === null ? `${timeWords(job.step_ns)} in the mean` : timeWords(steps[at]),
    ),
    aloneNs ? element("span", `╌ ${timeWords(aloneNs)} alone${baseline ? "" : ", estimated"}`) : "",
  ];
  addChart(
    strip,
    {
      height: PACE_HEIGHT,
      padding: [8, 24, 0, 0],
      scales: { x: { time: false }, y: { range: (_, low, high) => [0, 1.08 * high] } },
      axes: [
        {
          ...axisLook(),
          size: 24,
          space: 90,
          values: (_, ticks, axis, space, gap) => ticks.map((ns) => clockWords(ns, gap)),
        },
        {
          ...axisLook(),
          size: AXIS_WIDTH,
          values: (_, ticks) => ticks.map((ns) => (ns ? timeWords(ns) : "0")),
        },
      ],
      series: [
        {},
        stepped(themeColour("link"), "22"),
        { stroke: themeColour("ink"), dash: [5, 4], points: { show: false } },
      ],
    },
    [times, steps, times.map(() => aloneNs || null)],
    readings,
    onZoom,
  );
}

function measureWords({ unit, title }, value) {
  if (unit === "%") {
    return `${title} ${percent(value)}`;
  }
  return `${value.toFixed(value < 10 ? 1 : 0)} ${unit}`;
}

// Each measure has a scale of its own, so that the shapes can be compared with the job's pace.
function addNeighbour(strip, timeSeries, { measures }, onZoom) {
  const times = Array.from(
    { length: timeSeries.windows },
    (_, i) => timeSeries.span[0] + i * timeSeries.window_ns,
  );
  const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;
  const readings = (at) =>
    measures.length
      ? measures.map((measure) =>
          element(
            "span",
            swatch(CATEGORIES[measure.category].colour),
            measureWords(
              measure,
              at === null
                ? mean(measure.values)
                : measure.values[Math.min(at, timeSeries.windows - 1)],
            ),
          ),
        )
      : ["no activity was seen"];
  const rows = measures.length
    ? measures.map(({ values, full }) => values.map((value) => value / full))
    : [times.map(() => null)];
  addChart(
    strip,
    {
      height: NEIGHBOUR_HEIGHT,
      padding: [6, 24, 3, AXIS_WIDTH],
      scales: { x: { time: false }, y: { range: [0, 1.04] } },
      axes: [{ ...axisLook(), size: 0, space: 90, values: () => [] }, { show: false }],
      series: [
        {},
        ...rows.map((_, i) =>
          measures[i] ? stepped(CATEGORIES[measures[i].category].colour, "26") : {},
        ),
      ],
    },
    [[...times, timeSeries.span[1]], ...rows.map((row) => [...row, row[row.length - 1]])],
    readings,
    onZoom,
  );
}

function badgeOf(neighbour, findings) {
  const blames = findings
    .flatMap(({ culprits }) => culprits)
    .filter(({ pid, id }) => pid === neighbour.pid && id === neighbour.id);
  return (
    blames.length > 0 &&
    element("span.badge", blames.every(({ suspected }) => suspected) ? "suspect" : "culprit")
  );
}

function showCharts(answer, onZoom) {
  const { timeSeries, job, findings } = answer;
  charts.forEach((chart) => chart.destroy());
  charts = [];
  if (!timeSeries) {
    fill("charts", []);
    return;
  }
  const strip = (...title) => element("div.strip", element("div", title), element("div"));
  const pace = strip(element("b", `Time of a ${job.unit}`));
  const strips = timeSeries.neighbours.map((neighbour) =>
    strip(briefNameOf(neighbour), badgeOf(neighbour, findings)),
  );
  fill("charts", [
    pace,
    ...strips,
    !strips.length && element("p.quiet", "No busy neighbour was seen on its host."),
    timeSeries.neighbours_left_out &&
      element("p.quiet", `${timeSeries.neighbours_left_out} more neighbours are not drawn.`),
  ]);
  addPace(pace, answer, onZoom);
  timeSeries.neighbours.forEach((neighbour, i) =>
    addNeighbour(strips[i], timeSeries, neighbour, onZoom),
  );
}
