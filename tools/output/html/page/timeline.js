// The timeline's view, and what the pointer and the keys do to it.
/* global recording, groupsFor, layOut, GUTTER, OVERVIEW_HEIGHT, paintRows, paintRuler, eventAt,
   partnersOf, tipFor, inspectEvent, inspectInstance, CATEGORIES, element, byId, swatch, timeWords,
   clockWords */
/* exported showTimeline, showSpan, showInstance, repaint */
"use strict";

const NARROWEST_NS = 200;
const LEAST_BINS_IN_VIEW = 100;
const CLICK_PIXELS = 3;
// An instance is shown with this many times its length on each side.
const CONTEXT = 1.5;

const timeline = {
  view: null,
  whole: null,
  groups: [],
  rows: [],
  job: null, // the chosen answer's process
  mark: null,
  chosen: [],
};
let paintIsDue = false;

// Says how to get the detail, once the view is finer than the summary that stands in for it.
function summaryHint() {
  const { from, to } = timeline.view;
  const { excerpts, span, bin_ns: binNs } = timeline.job;
  const hasDetail =
    to < span[0] ||
    from > span[1] ||
    excerpts.some((time, i) => i % 2 === 0 && time < to && excerpts[i + 1] > from);
  if (hasDetail || to - from > LEAST_BINS_IN_VIEW * binNs) {
    return ["Pale columns are summaries."];
  }
  const [start, end] = [Math.floor(from / 1e6), Math.ceil(to / 1e6)].map(
    (ms) => Math.max(0, ms) / 1e3,
  );
  return [
    element("span.loss", "Here the page has only a summary."),
    " For the events, make one with ",
    element("code", `--from ${start} --to ${end}`),
  ];
}

function paint() {
  const box = byId("rows");
  const { from, to } = timeline.view;
  paintIsDue = false;
  paintRuler(byId("ruler"), box.clientWidth, timeline);
  paintRows(byId("tracks"), box.clientWidth, box.clientHeight, timeline, box.scrollTop);
  byId("shown").textContent = `${timeWords(to - from)} from ${clockWords(from, (to - from) / 10)}`;
  byId("hint").replaceChildren(...summaryHint());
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
  timeline.rows = layOut(timeline.groups);
  byId("rows-height").style.height = `${timeline.rows.reduce((sum, row) => sum + row.height, 2)}px`;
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
  Object.assign(timeline, { mark: instance.span, chosen: [] });
  showSpan(from, to);
  inspectInstance(title, instance, unit);
  byId("rows").scrollTop = 0;
  byId("timeline").scrollIntoView({ block: "nearest" });
}

function showJumps({ findings, typical, slowest, job }) {
  const jumps = [
    ...findings.map(({ cause, worst }) => [`Worst ${cause}`, worst]),
    [`A typical ${job.unit}`, typical],
    [slowest && slowest.steps > 1 ? "The slowest stretch" : `The slowest ${job.unit}`, slowest],
  ];
  byId("jumps").replaceChildren(
    ...jumps
      .filter(([, instance]) => instance)
      .map(([title, instance]) =>
        Object.assign(element("button", title), {
          onclick: () => showInstance(title, instance, job.unit),
        }),
      ),
  );
}

function showTimeline(answer) {
  const spans = recording.processes.map(({ span }) => span);
  const own = recording.processes.find(({ id }) => id === answer.job.id);
  timeline.groups = groupsFor(answer);
  byId("timeline").hidden = !spans.length;
  timeline.whole = {
    from: Math.min(...spans.map(([from]) => from)),
    to: Math.max(...spans.map(([, to]) => to)),
  };
  Object.assign(timeline, {
    job: own || { excerpts: [], span: [0, 0], bin_ns: 0 },
    mark: null,
    chosen: [],
  });
  const used = new Set(
    timeline.groups
      .flatMap(({ rows }) => rows)
      .flatMap(({ series }) => series)
      .map(({ category }) => category),
  );
  byId("categories").replaceChildren(
    ...CATEGORIES.filter((_, category) => used.has(category)).map(({ colour, title }) =>
      element("span", swatch(colour), title),
    ),
  );
  byId("inspector").replaceChildren();
  showJumps(answer);
  showSpan(...(own ? own.span : [timeline.whole.from, timeline.whole.to]));
  arrange();
}

function pointedAt(pointer, { from, to } = timeline.view) {
  const { left, top, width } = byId("tracks").getBoundingClientRect();
  const y = pointer.clientY - top + byId("rows").scrollTop;
  const pixelNs = (to - from) / (width - GUTTER);
  const time = from + (pointer.clientX - left - GUTTER) * pixelNs;
  const row = timeline.rows.find((each) => y >= each.top && y < each.top + each.height);
  const event =
    row && row.track && time >= from && eventAt(row.track, time, CLICK_PIXELS * pixelNs);
  return { time, pixelNs, row, event };
}

function showTip(pointer) {
  const { time, pixelNs, row, event } = pointedAt(pointer);
  const words =
    row && !row.group && time >= timeline.view.from ? tipFor(row, event, time, pixelNs) : [];
  const tip = byId("tip");
  tip.hidden = !words.length;
  tip.replaceChildren(element("span", words));
  tip.style.left = "0";
  const rightmost = innerWidth - tip.offsetWidth - 24;
  tip.style.left = `${Math.max(0, Math.min(pointer.clientX + 12, rightmost))}px`;
  tip.style.top = `${pointer.clientY + 16}px`;
}

function choosePointed(pointer) {
  const { row, event } = pointedAt(pointer);
  if (row && row.group) {
    row.group.folded = !row.group.folded;
    arrange();
  } else if (event) {
    timeline.chosen = [event, ...partnersOf(event)];
    inspectEvent(event);
    repaint();
  }
}

// `begin` gives what is to be called as the pointer moves. One that hardly moves makes a click.
function onDrag(canvas, begin, click) {
  canvas.onpointerdown = (down) => {
    const drag = begin(down);
    let moved = false;
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (pointer) => {
      moved = moved || Math.abs(pointer.clientX - down.clientX) > CLICK_PIXELS;
      return moved && drag(pointer);
    };
    canvas.onpointerup = canvas.onpointercancel = (up) => {
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      return moved || up.type !== "pointerup" || click(up);
    };
  };
}

function listen() {
  const tracks = byId("tracks");
  const inWhole = (pointer) => pointedAt(pointer, timeline.whole).time;
  onDrag(
    tracks,
    (down) => {
      const { from, to } = timeline.view;
      const { pixelNs } = pointedAt(down);
      return ({ clientX }) =>
        showSpan(...[from, to].map((time) => time + (down.clientX - clientX) * pixelNs));
    },
    choosePointed,
  );
  // On the whole run a drag chooses a stretch, and on the times it chooses one within the view.
  onDrag(
    byId("ruler"),
    (down) => {
      const scale = down.offsetY <= OVERVIEW_HEIGHT ? timeline.whole : timeline.view;
      return (pointer) =>
        showSpan(
          ...[down, pointer].map((each) => pointedAt(each, scale).time).sort((a, b) => a - b),
        );
    },
    (up) => {
      const half = (timeline.view.to - timeline.view.from) / 2;
      return up.offsetY <= OVERVIEW_HEIGHT && showSpan(inWhole(up) - half, inWhole(up) + half);
    },
  );
  tracks.addEventListener("pointermove", showTip);
  tracks.onpointerleave = () => (byId("tip").hidden = true);
  tracks.ondblclick = (pointer) => zoom(1 / 4, pointedAt(pointer).time);
  tracks.addEventListener(
    "wheel",
    (wheel) => {
      if (wheel.ctrlKey || wheel.metaKey) {
        zoom(2 ** Math.max(-1, Math.min(1, wheel.deltaY / 100)), pointedAt(wheel).time);
      } else if (Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) {
        move(wheel.deltaX / tracks.clientWidth);
      } else {
        return;
      }
      wheel.preventDefault();
    },
    { passive: false },
  );
  tracks.onkeydown = ({ key }) => {
    const factor = { "+": 0.5, "=": 0.5, "w": 0.5, "-": 2, "s": 2 }[key];
    return factor
      ? zoom(factor)
      : move({ ArrowLeft: -0.2, a: -0.2, ArrowRight: 0.2, d: 0.2 }[key] || 0);
  };
  byId("zoom-in").onclick = () => zoom(1 / 2);
  byId("zoom-out").onclick = () => zoom(2);
  byId("zoom-all").onclick = () => showSpan(timeline.whole.from, timeline.whole.to);
  byId("rows").onscroll = repaint;
}

listen();
