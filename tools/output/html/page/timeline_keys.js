// What the keys do to the timeline. Those with Ctrl, Alt or Meta are left to the browser.
/* global byId, select, timeline, showSpan, eventAt, move, firstEndingAfter, toggleFold, zoom,
   clearSelection */
/* exported listenToKeys */
"use strict";

const PAN_SHARE = 0.2;

// Selects, and brings the row and the event into view.
function reveal(row, event) {
  const box = byId("rows");
  select(row, event);
  box.scrollTop = Math.min(
    row.top,
    Math.max(box.scrollTop, row.top + row.height - box.clientHeight),
  );
  if (event) {
    const { from, to } = timeline.view;
    const start = event.track.starts[event.index];
    if (start >= to || event.track.ends[event.index] <= from) {
      showSpan(start - (to - from) / 2, start + (to - from) / 2);
    }
  }
}

// The start of the selected event if that is in view, or else the middle of the view.
function selectedTime() {
  const {
    view,
    chosen: [event],
  } = timeline;
  const start = event ? event.track.starts[event.index] : NaN;
  return start >= view.from && start <= view.to ? start : (view.from + view.to) / 2;
}

function selectedRow() {
  return timeline.rows.find(({ source }) => source === timeline.row);
}

// Selects its nearest event in view. With no row selected, the first that is not a heading.
function stepRow(direction) {
  const { rows, view } = timeline;
  const at = rows.indexOf(selectedRow());
  const row = at < 0 ? rows.find(({ group }) => !group) : rows[at + direction];
  if (row) {
    reveal(row, row.track && eventAt(row.track, selectedTime(), (view.to - view.from) / 2));
  }
}

function stepEvent(direction) {
  const row = selectedRow();
  const [event] = timeline.chosen;
  if (!row || !row.track) {
    move(direction * PAN_SHARE);
    return;
  }
  const index = event
    ? event.index + direction
    : firstEndingAfter(row.track, selectedTime()) - (direction < 0);
  if (index >= 0 && index < row.track.starts.length) {
    reveal(row, { track: row.track, index });
  }
}

function activateRow() {
  const row = selectedRow();
  if (row && row.group) {
    toggleFold(row.group);
  }
  stepRow(0);
}

function listenToKeys(showWholeRun) {
  const isPlain = (press) => !press.ctrlKey && !press.altKey && !press.metaKey;
  const zoomBy = (factor) => () => zoom(factor, selectedTime());
  const sideways =
    (direction) =>
    ({ shiftKey }) =>
      shiftKey ? move(direction * PAN_SHARE) : stepEvent(direction);
  const actions = new Map([
    ["+", zoomBy(1 / 2)],
    ["=", zoomBy(1 / 2)],
    ["w", zoomBy(1 / 2)],
    ["-", zoomBy(2)],
    ["s", zoomBy(2)],
    ["a", () => move(-PAN_SHARE)],
    ["d", () => move(PAN_SHARE)],
    ["ArrowLeft", sideways(-1)],
    ["ArrowRight", sideways(1)],
    ["ArrowUp", () => stepRow(-1)],
    ["ArrowDown", () => stepRow(1)],
    ["Enter", activateRow],
    [" ", activateRow],
    ["Home", showWholeRun],
  ]);
  byId("tracks").addEventListener("keydown", (press) => {
    if (isPlain(press) && actions.has(press.key)) {
      press.preventDefault();
      actions.get(press.key)(press);
    }
  });
  document.addEventListener("keydown", (press) => {
    if (isPlain(press) && press.key === "Escape") {
      getSelection().removeAllRanges();
      clearSelection();
    }
  });
}
