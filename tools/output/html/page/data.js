// Unpacks what the tool wrote into the page. Times are nanoseconds after the first process began.
/* global byId, CATEGORY */
/* exported recording, textOf, framesOf, lostShare, firstEndingAfter, meanOf */
"use strict";

// As in ../tracks.c.
const BIN_ZERO = "^".charCodeAt(0);
const BIN_LEVELS = 32;

// Of a GPU or a core: a neighbour that never uses this much gets no curve for it.
const LEAST_SHARE_DRAWN = 0.02;

const recording = JSON.parse(byId("data").textContent);

function textOf(number) {
  return recording.texts[number] || "";
}

function framesOf(stack) {
  const texts = recording.stacks[stack].map(textOf);
  return texts.flatMap((name, i) => (i % 2 ? [] : [{ name, place: texts[i + 1] }]));
}

// Of a step.
function lostShare(answer) {
  const lost = answer.baseline
    ? answer.lost_ns
    : answer.findings.reduce((sum, finding) => sum + finding.ns, 0);
  return answer.job.step_ns ? lost / answer.job.step_ns : 0;
}

// A series is one category's share of each of a row of equal bins.
function meanOf(series, from, to) {
  const first = (from - series.start) / series.width;
  const last = (to - series.start) / series.width;
  let sum = 0;
  for (let bin = Math.max(0, Math.floor(first)); bin < last && bin < series.shares.length; bin++) {
    sum += series.shares[bin] * (Math.min(last, bin + 1) - Math.max(first, bin));
  }
  return sum / (last - first);
}

function firstEndingAfter(track, time) {
  let low = 0;
  for (let high = track.reaches.length; low < high;) {
    const middle = (low + high) >> 1;
    if (track.reaches[middle] > time) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

function unpackTrack(track, process) {
  const count = track.events.length / 4;
  for (const column of ["starts", "ends", "reaches", "labels", "extras"]) {
    track[column] = column === "labels" ? new Uint32Array(count) : new Float64Array(count);
  }
  let start = process.span[0];
  let extra = 0;
  let reach = -Infinity; // the latest end so far: events may overlap
  for (let i = 0; i < count; i++) {
    track.starts[i] = start += track.events[4 * i];
    track.ends[i] = start + track.events[4 * i + 1];
    track.reaches[i] = reach = Math.max(reach, track.ends[i]);
    track.labels[i] = track.events[4 * i + 2];
    track.extras[i] = extra += track.events[4 * i + 3];
  }
  track.series = track.bins.flatMap((text, category) =>
    text
      ? [
          {
            category,
            start: process.span[0],
            width: process.bin_ns,
            shares: Float32Array.from(
              text,
              (letter) => (letter.charCodeAt(0) - BIN_ZERO) / BIN_LEVELS,
            ),
          },
        ]
      : [],
  );
  track.process = process;
  delete track.events;
  delete track.bins;
}

// For each window, the sum of some of a neighbour's own tracks. Zero if untraced.
function tracedUse(neighbour, timeSeries, isCounted) {
  const process = recording.processes.find(({ id }) => id === neighbour.id);
  const all = (process ? process.tracks : []).flatMap((track) =>
    track.series.filter(({ category }) => isCounted(track.kind, category)),
  );
  return Array.from({ length: timeSeries.windows }, (_, i) => {
    const from = timeSeries.span[0] + i * timeSeries.window_ns;
    return all.reduce((sum, series) => sum + meanOf(series, from, from + timeSeries.window_ns), 0);
  });
}

// Its own trace tells best of the GPU, and the host's samples of the cores, for they count its
// children too. What one lacks, the other may have.
function measuresOf(neighbour, timeSeries) {
  const sampled = (values, unit) =>
    Array.from({ length: timeSeries.windows }, (_, i) => (values[i] || 0) / unit);
  const traced = (isCounted) => tracedUse(neighbour, timeSeries, isCounted);
  const measure = (category, title, unit, full, ...sources) => {
    const values = sources.find((source) => Math.max(...source) >= LEAST_SHARE_DRAWN * full);
    const capped = values && values.map((value) => (unit === "%" ? Math.min(1, value) : value));
    return values && { category, title, unit, values: capped, full: Math.max(full, ...capped) };
  };
  return [
    measure(
      CATEGORY.kernel,
      "GPU",
      "%",
      1,
      traced((kind) => kind === "stream"),
      sampled(neighbour.gpu_percent, 100),
    ) ||
      measure(
        CATEGORY.sync,
        "waits for a GPU",
        "%",
        1,
        traced((_, category) => category === CATEGORY.sync),
      ),
    measure(
      CATEGORY.running,
      "cores",
      "cores",
      1,
      sampled(neighbour.core_percent, 100),
      traced((_, category) => category === CATEGORY.running),
    ),
    measure(CATEGORY.blocked, "storage", "MB/s", 50, sampled(neighbour.storage_kb, 1000)),
  ].filter(Boolean);
}

recording.labels = recording.labels.map(([category, title, detail, stack]) => ({
  category,
  title: textOf(title),
  detail: textOf(detail),
  stack,
}));
for (const process of recording.processes) {
  process.tracks.forEach((track) => unpackTrack(track, process));
}
for (const answer of recording.answers.filter((each) => each.time_series)) {
  answer.timeSeries = answer.time_series;
  for (const neighbour of answer.timeSeries.neighbours) {
    neighbour.measures = measuresOf(neighbour, answer.timeSeries);
  }
}
