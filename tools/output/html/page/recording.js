// Unpacks what the tool wrote into the page. Times are nanoseconds after the first process began.
/* global byId, TONE */
/* exported recording, textOf, framesOf, lostShare, firstEndingAfter, meanOf */
"use strict";

// As in ../tracks.c.
const BIN_ZERO = "^".charCodeAt(0);
const BIN_LEVELS = 32;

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
  const lost = answer.baseline ? answer.lost_ns
    : answer.findings.reduce((sum, finding) => sum + finding.ns, 0);
  return answer.job.step_ns ? lost / answer.job.step_ns : 0;
}

// A series is one tone's share of each of a row of equal bins.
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
  track.series = track.bins.flatMap((text, tone) => (text ? [{
    tone,
    start: process.span[0],
    width: process.bin_ns,
    shares: Float32Array.from(text, (letter) => (letter.charCodeAt(0) - BIN_ZERO) / BIN_LEVELS),
  }] : []));
  track.process = process;
  delete track.events;
  delete track.bins;
}

// From its own trace where that has GPU times, and else from the host's samples.
function gpuUseOf(neighbour, course) {
  const process = recording.processes.find(({ id }) => id === neighbour.id);
  const all = (process ? process.tracks : []).filter(({ kind }) => kind === "stream")
    .flatMap((track) => track.series);
  return Array.from({ length: course.windows }, (_, i) => {
    const from = course.span[0] + i * course.window_ns;
    const own = all.reduce((sum, series) => sum + meanOf(series, from, from + course.window_ns), 0);
    return Math.min(1, all.length ? own : (neighbour.gpu_percent[i] || 0) / 100);
  });
}

function unpackCourse(course) {
  for (const neighbour of course.neighbours) {
    const scaled = (values, unit) =>
      Array.from({ length: course.windows }, (_, i) => (values[i] || 0) / unit);
    neighbour.measures = [
      { tone: TONE.kernel, title: "GPU", unit: "%", full: 1, least: 0.02,
        values: gpuUseOf(neighbour, course) },
      { tone: TONE.running, title: "cores", unit: "cores", full: 1, least: 0.02,
        values: scaled(neighbour.core_percent, 100) },
      { tone: TONE.blocked, title: "storage", unit: "MB/s", full: 10, least: 1,
        values: scaled(neighbour.storage_kb, 1000) },
    ].filter((measure) => Math.max(...measure.values) >= measure.least);
    for (const measure of neighbour.measures) {
      measure.full = Math.max(measure.full, ...measure.values);
    }
  }
}

recording.labels = recording.labels.map(([tone, title, detail, stack]) =>
  ({ tone, title: textOf(title), detail: textOf(detail), stack }));
for (const process of recording.processes) {
  process.tracks.forEach((track) => unpackTrack(track, process));
}
recording.answers.forEach((answer) => answer.course && unpackCourse(answer.course));
