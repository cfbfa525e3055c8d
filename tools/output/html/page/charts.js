// Step time over the run, with each neighbour's activity under it. The charts zoom together.
/* global themeColour, element, byId, uPlot, swatch, timeWords, clockWords, percent, hatch,
   CATEGORIES, isSameProcess, fill, briefNameOf, paintEpisodes, episodeAt, showEpisode,
   episodeButtons */
/* exported zoomCharts, resetCharts, chartSpan, showCharts */
"use strict";

const PACE_HEIGHT = 170;
const NEIGHBOUR_HEIGHT = 54;
const EPISODE_BUTTONS = 12;
const STRIPE_TARGET_HEIGHT = 16;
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
function addChart(
  strip,
  { drawUnder = () => {}, ...options },
  data,
  readings,
  { onZoom, onReset },
) {
  const legend = element("p.legend", readings(null));
  strip.firstChild.append(legend);
  const follow = (chart) => {
    const { min, max } = chart.scales.x;
    const others = charts.filter(({ scales }) => scales.x.min !== min || scales.x.max !== max);
    Object.assign(byId("charts").dataset, { from: min, to: max });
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
        drawAxes: [drawUnder],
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
  chart.over.addEventListener("dblclick", onReset);
  charts.push(chart);
}

function zoomCharts([min, max]) {
  charts.forEach((chart) => chart.setScale("x", { min, max }));
}

function resetCharts() {
  charts.forEach((chart) => chart.setData(chart.data));
}

// Null if there is no chart.
function chartSpan() {
  return charts.length ? [charts[0].scales.x.min, charts[0].scales.x.max] : null;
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

function pixelsOf(chart) {
  const { left, width } = chart.bbox;
  return (time) => Math.max(left, Math.min(left + width, chart.valToPos(time, "x", true)));
}

// Only the stripe at the top leads away, since the rest of the chart is for zooming.
function listenForEpisodes(chart, episodes) {
  const episodeUnder = ({ offsetX, offsetY }) =>
    offsetY < STRIPE_TARGET_HEIGHT && episodeAt(episodes, chart.posToVal(offsetX, "x"));
  chart.over.addEventListener("mousemove", (event) => {
    chart.over.style.cursor = episodeUnder(event) ? "pointer" : "";
  });
  chart.over.addEventListener("click", (event) => {
    const episode = episodeUnder(event);
    if (episode) {
      showEpisode(episode);
    }
  });
}

function addPace(strip, { timeSeries, job, baseline, report, episodes }, actions) {
  const times = [];
  const steps = [];
  for (let i = 0, time = timeSeries.span[0]; i < timeSeries.blocks.length; i += 2) {
    times.push((time += timeSeries.blocks[i]));
    steps.push(timeSeries.blocks[i + 1]);
  }
  times.push(timeSeries.span[1]);
  steps.push(steps[steps.length - 1]);
  const aloneNs = baseline ? baseline.step_ns : report.undisturbed_ns;
  const readings = (at) => [
    element(
      "span",
      swatch(themeColour("link")),
      at === null ? `${timeWords(job.step_ns)} in the mean` : timeWords(steps[at]),
    ),
    aloneNs
      ? element("span", `╌ ${timeWords(aloneNs)} ${baseline ? "alone" : "undisturbed, estimated"}`)
      : "",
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
      drawUnder: (chart) =>
        paintEpisodes(chart.ctx, episodes, pixelsOf(chart), chart.bbox, devicePixelRatio),
    },
    [times, steps, times.map(() => aloneNs || null)],
    readings,
    actions,
  );
  listenForEpisodes(charts[charts.length - 1], episodes);
}

function measureWords({ unit, title }, value) {
  if (value === null) {
    return `${title}: no sample`;
  }
  return unit === "%"
    ? `${title} ${percent(value)}`
    : `${value.toFixed(value < 10 ? 1 : 0)} ${unit}`;
}

function meanOfSamples(values) {
  const sampled = values.filter((value) => value !== null);
  return sampled.length ? sampled.reduce((sum, value) => sum + value) / sampled.length : null;
}

// Each measure hatches a band of its own, since one may have samples where another has none.
function drawGaps(chart, measures) {
  const { top, height } = chart.bbox;
  const x = pixelsOf(chart);
  const band = height / measures.length;
  measures.forEach(({ category, gaps }, i) => {
    for (const [from, to] of gaps) {
      const box = { left: x(from), top: top + i * band, width: x(to) - x(from), height: band };
      hatch(chart.ctx, CATEGORIES[category].colour, box, devicePixelRatio);
    }
  });
}

// Each measure has a scale of its own, so that the shapes can be compared with the job's pace.
// A window is two points, its start and its end, so that one beside a gap is drawn whole.
function addNeighbour(strip, { span, windows, window_ns: windowNs }, { measures }, actions) {
  const times = Array.from(
    { length: 2 * windows },
    (_, i) => span[0] + Math.ceil(i / 2) * windowNs - (i % 2),
  );
  times[times.length - 1] = span[1];
  const readings = (at) =>
    measures.length
      ? measures.map((measure) =>
          element(
            "span",
            swatch(CATEGORIES[measure.category].colour),
            measureWords(
              measure,
              at === null ? meanOfSamples(measure.values) : measure.values[at >> 1],
            ),
          ),
        )
      : ["no activity was seen"];
  const rows = measures.length
    ? measures.map(({ values, full }) => values.map((value) => value && value / full))
    : [Array(windows).fill(null)];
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
      drawUnder: (chart) => drawGaps(chart, measures),
    },
    [times, ...rows.map((row) => row.flatMap((value) => [value, value]))],
    readings,
    actions,
  );
}

function badgeOf(neighbour, findings) {
  const blames = findings
    .flatMap(({ culprits }) => culprits)
    .filter((culprit) => isSameProcess(culprit, neighbour));
  return (
    blames.length > 0 &&
    element("span.badge", blames.every(({ suspected }) => suspected) ? "suspect" : "culprit")
  );
}

function showCharts(answer, actions) {
  const { timeSeries, job, findings, episodes } = answer;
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
    episodes.length &&
      element(
        "div.toolbar",
        element("span.quiet", episodes.length > 1 ? "Episodes, the costliest first:" : "Episode:"),
        episodeButtons(episodes.slice(0, EPISODE_BUTTONS)),
      ),
    pace,
    ...strips,
    timeSeries.neighbours.some(({ measures }) => measures.some(({ gaps }) => gaps.length)) &&
      element(
        "p.legend",
        element("span", element("span.swatch.hatched"), "no sample: the use is not known"),
      ),
    !strips.length && element("p.quiet", "No busy neighbour was seen on its host."),
    timeSeries.neighbours_left_out &&
      element("p.quiet", `${timeSeries.neighbours_left_out} more neighbours are not drawn.`),
  ]);
  addPace(pace, answer, actions);
  timeSeries.neighbours.forEach((neighbour, i) =>
    addNeighbour(strips[i], timeSeries, neighbour, actions),
  );
}
