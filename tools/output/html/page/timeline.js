// The timeline's state: the stretch in view, the rows, and what is selected.
/* global element, copyable, byId, paintRuler, paintRows, timeWords, clockWords, layOut,
   gutterWidth, TITLE_HEIGHT, partnersOf, inspectEvent, inspectRow, inspectInstance, button,
   recording, groupsFor, CATEGORIES, swatch, episodeButtons */
/* exported timeline, repaint, showSpan, zoom, move, arrange, toggleFold, select, clearSelection,
   showInstance, showTimeline */
"use strict";

const NARROWEST_NS = 200;
const LEAST_BINS_IN_VIEW = 100;
// An instance is shown with this many times its length on each side.
const CONTEXT = 1.5;
const EPISODE_JUMPS = 3;

const timeline = {
  view: null,
  whole: null,
  groups: [],
  rows: [],
  job: null, // the chosen answer's process
  episodes: [],
  mark: null,
  row: null, // the `source` of the selected row
  chosen: [], // the selected event, and then its call or its GPU work
};
let paintIsDue = false;
let shownHint = "";

// Says how to get the detail, once the view is finer than the summary that stands in for it.
function summaryHint() {
  const { from, to } = timeline.view;
  const { excerpts, span, bin_ns: binNs } = timeline.job;
  const hasDetail =
    to < span[0] ||
    from > span[1] ||
    excerpts.some((time, i) => i % 2 === 0 && time < to && excerpts[i + 1] > from);
  if (hasDetail || to - from > LEAST_BINS_IN_VIEW * binNs) {
    return ["Pale columns are summaries. The top bar underlines what is in detail."];
  }
  const [start, end] = [Math.floor(from / 1e6), Math.ceil(to / 1e6)].map(
    (ms) => Math.max(0, ms) / 1e3,
  );
  return [
    element("span.loss", "Here the page has only a summary."),
    " For the events, make one with ",
    copyable(`--from ${start} --to ${end}`),
  ];
}

function paint() {
  const box = byId("rows");
  const { from, to } = timeline.view;
  paintIsDue = false;
  paintRuler(byId("ruler"), box.clientWidth, timeline);
  paintRows(byId("tracks"), box.clientWidth, box.clientHeight, timeline, box.scrollTop);
  byId("shown").textContent = `${timeWords(to - from)} from ${clockWords(from, (to - from) / 10)}`;
  // Replaced only when it changes, since its button may have the focus.
  const hint = element("span", summaryHint());
  if (hint.textContent !== shownHint) {
    shownHint = hint.textContent;
    byId("hint").replaceChildren(hint);
  }
  Object.assign(byId("timeline").dataset, { from, to });
}

function repaint() {
  if (timeline.view && !paintIsDue) {
    paintIsDue = true;
    requestAnimationFrame(paint);
  }
}

function showSpan(from, to) {
  const { whole } = timeline;
  const length = Math.min(whole.to - whole.from, Math.max(NARROWEST_NS, to - from));
  const start = Math.max(whole.from, Math.min(whole.to - length, (from + to - length) / 2));
  timeline.view = { from: start, to: start + length };
  repaint();
}

function zoom(factor, around = (timeline.view.from + timeline.view.to) / 2) {
  const { from, to } = timeline.view;
  const kept = Math.max(factor, NARROWEST_NS / (to - from));
  showSpan(around - (around - from) * kept, around + (to - around) * kept);
}

function move(share) {
  const { from, to } = timeline.view;
  showSpan(from + share * (to - from), to + share * (to - from));
}

function arrange() {
  timeline.rows = layOut(timeline.groups, gutterWidth() ? 0 : TITLE_HEIGHT);
  byId("rows-height").style.height = `${timeline.rows.reduce((sum, row) => sum + row.height, 2)}px`;
  repaint();
}

function toggleFold(group) {
  group.folded = !group.folded;
  arrange();
}

// `event` may be null.
function select(row, event) {
  timeline.row = row.source;
  timeline.chosen = event ? [event, ...partnersOf(event)] : [];
  if (event) {
    inspectEvent(event);
  } else {
    inspectRow(row);
  }
  repaint();
}

function clearSelection() {
  Object.assign(timeline, { mark: null, row: null, chosen: [] });
  byId("inspector").replaceChildren();
  byId("tip").hidden = true;
  repaint();
}

function showInstance(title, instance, unit) {
  const [start, end] = instance.span;
  const margin = (end - start) * (instance.steps > 1 ? 0.1 : CONTEXT);
  let [from, to] = [start - margin, end + margin];
  // Of a long run, only the stretch around its middle is there in detail.
  const { excerpts } = timeline.job;
  const at = excerpts.findIndex((time) => time >= (start + end) / 2);
  if (at % 2 === 1) {
    [from, to] = [Math.max(from, excerpts[at - 1]), Math.min(to, excerpts[at])];
  }
  clearSelection();
  timeline.mark = instance.span;
  showSpan(from, to);
  inspectInstance(title, instance, unit);
  byId("rows").scrollTop = 0;
  byId("timeline").scrollIntoView({ block: "nearest" });
}

function showJumps({ findings, typical, slowest, job, episodes }) {
  const jumps = [
    ...findings.map(({ cause, worst }) => [`Worst ${cause}`, worst]),
    [`A typical ${job.unit}`, typical],
    [slowest && slowest.steps > 1 ? "The slowest stretch" : `The slowest ${job.unit}`, slowest],
  ];
  byId("jumps").replaceChildren(
    ...jumps
      .filter(([, instance]) => instance)
      .map(([title, instance]) =>
        button("button", () => showInstance(title, instance, job.unit), title),
      ),
    ...episodeButtons(episodes.slice(0, EPISODE_JUMPS)),
  );
}

function showTimeline(answer) {
  const spans = recording.processes.map(({ span }) => span);
  const own = recording.processes.find(({ id }) => id === answer.job.id);
  timeline.groups = groupsFor(answer);
  timeline.episodes = answer.episodes;
  byId("timeline").hidden = !spans.length;
  timeline.whole = {
    from: Math.min(...spans.map(([from]) => from)),
    to: Math.max(...spans.map(([, to]) => to)),
  };
  timeline.job = own || { excerpts: [], span: [0, 0], bin_ns: 0 };
  const rows = timeline.groups.flatMap((group) => group.rows);
  const used = new Set(rows.flatMap(({ series }) => series).map(({ category }) => category));
  const legend = CATEGORIES.filter((_, category) => used.has(category)).map(({ colour, title }) =>
    element("span", swatch(colour), title),
  );
  if (rows.some(({ gaps = [] }) => gaps.length)) {
    legend.push(element("span", element("span.swatch.hatched"), "no sample"));
  }
  byId("categories").replaceChildren(...legend);
  clearSelection();
  showJumps(answer);
  showSpan(...(own ? own.span : [timeline.whole.from, timeline.whole.to]));
  arrange();
}
