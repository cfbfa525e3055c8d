// Lays the processes' tracks out as the timeline's rows: the chosen job first, then its culprits.
/* global textOf, recording, meanOf, isSameProcess, nameWords */
/* exported groupsFor, layOut */
"use strict";

const HEADING_HEIGHT = 24;
const ROW_HEIGHTS = { stream: 24, calls: 22, ranges: 18, states: 14, sampled: 14 };
// Of a row with nothing in the steady steps, so that the culprit's rows come into sight sooner.
const IDLE_HEIGHT = 9;
// With more processes than this, only the job and its culprits start unfolded.
const MOST_UNFOLDED = 3;

function titleOf(track) {
  const { kind, number, place, process } = track;
  if (kind === "stream") {
    return number === null
      ? "GPU, other streams"
      : `GPU ${place ? place - 1 : "?"}, stream ${number}`;
  }
  const states = process.tracks.find((other) => other.kind === "states" && other.number === number);
  const thread =
    number === null
      ? "other threads"
      : `${(states && textOf(states.thread_name)) || "thread"} ${number}`;
  const what = { calls: "calls", states: "state", ranges: place ? `NVTX ${place}` : "NVTX" }[kind];
  return `${what} · ${thread}`;
}

// The GPU, and then each thread with its rows together, those that make calls first.
function rowsOf(process) {
  const threads = process.tracks
    .filter(({ kind }) => kind !== "stream")
    .map(({ number }) => number);
  const place = (track) =>
    track.kind === "stream"
      ? [-1, track.place, track.number]
      : [
          threads.indexOf(track.number),
          ["ranges", "calls", "states"].indexOf(track.kind),
          track.place,
        ];
  const order = (a, b) =>
    place(a)
      .map((key, i) => key - place(b)[i])
      .find(Boolean) || 0;
  return [...process.tracks]
    .sort(order)
    .map((track) => ({ title: titleOf(track), kind: track.kind, series: track.series, track }));
}

// Of a process that was not traced, there is only what the host's samples tell, and the page has
// those only for the job's steady steps.
function sampledRows(neighbour, timeSeries) {
  return neighbour.measures.map(({ title, category, values, full, gaps }) => ({
    title: `${title}, sampled`,
    kind: "sampled",
    gaps: [[-Infinity, timeSeries.span[0]], ...gaps, [timeSeries.span[1], Infinity]],
    series: [
      {
        category,
        start: timeSeries.span[0],
        width: timeSeries.window_ns,
        shares: values.map((value) => value / full),
      },
    ],
  }));
}

function groupsFor(answer) {
  const culprits = answer.findings.flatMap((finding) => finding.culprits);
  const untraced = answer.timeSeries ? answer.timeSeries.neighbours.filter(({ id }) => !id) : [];
  const groups = [
    ...recording.processes.map((who) => ({ who, rows: rowsOf(who) })),
    ...untraced.map((who) => ({ who, rows: sampledRows(who, answer.timeSeries) })),
  ].filter(({ rows }) => rows.length);
  const several = new Set(recording.processes.map(({ host }) => host)).size > 1;
  for (const group of groups) {
    const { who } = group;
    for (const row of answer.timeSeries ? group.rows : []) {
      row.idle =
        !row.gaps && row.series.every((series) => !meanOf(series, ...answer.timeSeries.span));
    }
    const blame = culprits.findIndex((culprit) => isSameProcess(culprit, who));
    group.priority =
      who.id === answer.job.id ? -1 : (blame + culprits.length + 1) % (culprits.length + 1);
    group.folded =
      groups.length > MOST_UNFOLDED && group.priority === culprits.length && Boolean(who.id);
    const [name, pid] = nameWords(who, 80);
    group.name = name;
    group.details = [
      pid,
      several && who.host && `on ${who.host}`,
      !who.id && "· not traced",
      who.tracks_left_out && `· ${who.tracks_left_out} more rows are left out`,
    ]
      .filter(Boolean)
      .join(" ");
  }
  return groups.sort(
    (a, b) =>
      a.priority - b.priority || (a.who.rank || 0) - (b.who.rank || 0) || a.who.pid - b.who.pid,
  );
}

// Gives the rows that show, each with its top and height. A folded process keeps its busiest.
// `titleHeight` is the room for a title above each track.
function layOut(groups, titleHeight) {
  let top = 0;
  const placed = (source, row, height) => ({
    ...row,
    source,
    top: (top += height) - height,
    height,
  });
  return groups.flatMap((group) => [
    placed(group, { group }, HEADING_HEIGHT),
    ...group.rows
      .filter(({ track }) => !group.folded || track === group.who.tracks[0])
      .map((row) =>
        placed(row, row, titleHeight + (row.idle ? IDLE_HEIGHT : ROW_HEIGHTS[row.kind]) + 3),
      ),
  ]);
}
