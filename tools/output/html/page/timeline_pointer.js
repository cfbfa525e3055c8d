// What the mouse and touch do to the timeline.
/* global timeline, byId, gutterWidth, eventAt, tipFor, element, toggleFold, select, showSpan,
   OVERVIEW_HEIGHT, zoom, move, repaint, episodeAt, showEpisode */
/* exported listenToPointer */
"use strict";

const CLICK_PIXELS = 3;

function pointedAt(pointer, { from, to } = timeline.view) {
  const { left, top, width } = byId("tracks").getBoundingClientRect();
  const y = pointer.clientY - top + byId("rows").scrollTop;
  const pixelNs = (to - from) / (width - gutterWidth());
  const time = from + (pointer.clientX - left - gutterWidth()) * pixelNs;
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
    toggleFold(row.group);
  } else if (event) {
    select(row, event);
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
      if (moved) {
        drag(pointer);
      }
    };
    canvas.onpointerup = canvas.onpointercancel = (up) => {
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      if (!moved && up.type === "pointerup") {
        click(up);
      }
    };
  };
}

function listenToPointer() {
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
      const episode = episodeAt(timeline.episodes, pointedAt(up).time);
      if (up.offsetY <= OVERVIEW_HEIGHT) {
        showSpan(inWhole(up) - half, inWhole(up) + half);
      } else if (episode) {
        showEpisode(episode);
      }
    },
  );
  tracks.addEventListener("pointermove", showTip);
  tracks.addEventListener("pointerleave", () => (byId("tip").hidden = true));
  tracks.ondblclick = (pointer) => {
    const { row, time } = pointedAt(pointer);
    if (!row || !row.group) {
      zoom(1 / 4, time);
    }
  };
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
  byId("zoom-in").onclick = () => zoom(1 / 2);
  byId("zoom-out").onclick = () => zoom(2);
  byId("rows").onscroll = repaint;
}
