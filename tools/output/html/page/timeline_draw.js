// Draws the timeline. An event that is wide enough is a box; all else is a column for each pixel,
// as high as that pixel's time was full. So a frame costs the same however long the run was.
/* global byId, themeColour, CATEGORY, recording, firstEndingAfter, CATEGORIES, functionWords,
   textColourOn, meanOf, hatch, clip, clockWords, paintEpisodes */
/* exported TITLE_HEIGHT, OVERVIEW_HEIGHT, gutterWidth, sharesOfSample, paintRows, paintRuler */
"use strict";

const GUTTER_WIDTH = 190;
// A narrower timeline has no gutter, and gives each track a line of this height for its title.
const LEAST_WIDTH_WITH_GUTTER = 600;
const TITLE_HEIGHT = 14;
const OVERVIEW_HEIGHT = 16;
const RULER_HEIGHT = 40;
const LEAST_BOX_PIXELS = 2;
const LEAST_LABEL_PIXELS = 30;
const LETTER_PIXELS = 6;
const LEAST_NAME_LETTERS = 12;
const TICK_PIXELS = 110;
const SUMMARY_OPACITY = 0.7;
const MARK_COLOUR = "#e5484d";

function gutterWidth() {
  return byId("rows").offsetWidth < LEAST_WIDTH_WITH_GUTTER ? 0 : GUTTER_WIDTH;
}

// Gives what painting needs: the context, the colours, and the scale from time to pixels.
function prepare(canvas, width, height, view) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  context.font = "11px system-ui, sans-serif";
  const gutter = gutterWidth();
  const pixels = Math.max(1, width - gutter);
  const pixelNs = (view.to - view.from) / pixels;
  const theme = Object.fromEntries(
    ["ink", "quiet", "line", "wash", "card", "link"].map((name) => [name, themeColour(name)]),
  );
  const x = (time) => gutter + Math.min(pixels + 1, Math.max(0, (time - view.from) / pixelNs));
  return {
    context,
    width,
    height,
    gutter,
    pixels,
    pixelNs,
    theme,
    x,
    from: view.from,
    to: view.to,
  };
}

function ticksOf({ from, to, pixelNs }) {
  const least = Math.max(1, TICK_PIXELS * pixelNs);
  const power = 10 ** Math.floor(Math.log10(least));
  const gap = power * [1, 2, 5, 10].find((factor) => power * factor >= least);
  const first = Math.ceil(from / gap);
  return {
    gap,
    times: Array.from({ length: Math.floor(to / gap) - first + 1 }, (_, i) => (first + i) * gap),
  };
}

function sharesOfSample(track, i) {
  const running = Math.floor(track.extras[i] / 101) / 100;
  const runnable = (track.extras[i] % 101) / 100;
  return [
    [CATEGORY.running, running],
    [CATEGORY.runnable, runnable],
    [recording.labels[track.labels[i]].category, 1 - running - runnable],
  ];
}

function spread(frame, columns, category, start, end, share) {
  const column = columns[category] || (columns[category] = new Float32Array(frame.pixels));
  const left = Math.max(0, (start - frame.from) / frame.pixelNs);
  const right = Math.min(frame.pixels, (end - frame.from) / frame.pixelNs);
  for (let pixel = Math.floor(left); pixel < right; pixel++) {
    column[pixel] += share * (Math.min(right, pixel + 1) - Math.max(left, pixel));
  }
}

// For each pixel, whether its events are at hand, and show more than the bins do.
function detailedPixels(frame, track) {
  const detailed = new Uint8Array(frame.pixels);
  const { excerpts, bin_ns: binNs } = track ? track.process : { excerpts: [] };
  for (let i = 0; i < excerpts.length && binNs > frame.pixelNs; i += 2) {
    detailed.fill(
      1,
      Math.round(frame.x(excerpts[i]) - frame.gutter),
      Math.round(frame.x(excerpts[i + 1]) - frame.gutter),
    );
  }
  return detailed;
}

// Adds the narrow events to the columns, and gives the indexes of the wide ones.
function sortEvents(frame, track, columns, withNarrow) {
  const wide = [];
  for (
    let i = firstEndingAfter(track, frame.from);
    i < track.starts.length && track.starts[i] < frame.to;
    i++
  ) {
    const start = track.starts[i];
    const end = track.ends[i];
    if (track.kind === "states") {
      for (const [category, share] of withNarrow ? sharesOfSample(track, i) : []) {
        spread(frame, columns, category, start, end, share);
      }
    } else if (end - start >= LEAST_BOX_PIXELS * frame.pixelNs && end > frame.from) {
      wide.push(i);
    } else if (withNarrow) {
      spread(frame, columns, recording.labels[track.labels[i]].category, start, end, 1);
    }
  }
  return wide;
}

// Like columns in a row are drawn as one, which a summary mostly consists of.
function paintColumns({ context, gutter, pixels }, columns, detailed, top, height) {
  const filled = new Uint8Array(pixels + 1);
  columns.forEach((column, category) => {
    const rises = filled.map((level, pixel) =>
      column[pixel] > 0 && category !== CATEGORY.asleep
        ? Math.min(height - level, Math.max(1, Math.round(column[pixel] * height)))
        : 0,
    );
    context.fillStyle = CATEGORIES[category].colour;
    for (let left = 0, right = 1; right <= pixels; right++) {
      if (
        rises[right] !== rises[left] ||
        filled[right] !== filled[left] ||
        detailed[right] !== detailed[left]
      ) {
        context.globalAlpha = detailed[left] ? 1 : SUMMARY_OPACITY;
        context.fillRect(gutter + left, top + height - filled[left], right - left, -rises[left]);
        left = right;
      }
    }
    rises.forEach((rise, pixel) => (filled[pixel] += rise));
  });
  context.globalAlpha = 1;
}

function shortened(text, letters) {
  return text.length > letters ? `${text.slice(0, letters - 1)}…` : text;
}

function paintBox({ context, x }, track, i, top, height) {
  const label = recording.labels[track.labels[i]];
  const left = x(track.starts[i]);
  const width = x(track.ends[i]) - left;
  context.fillStyle = CATEGORIES[label.category].colour;
  context.fillRect(left, top, width - (width > 3 ? 0.7 : 0), height);
  if (width >= LEAST_LABEL_PIXELS) {
    label.brief =
      label.brief || (track.kind === "stream" ? functionWords(label.title) : label.title);
    context.fillStyle = textColourOn(CATEGORIES[label.category].colour);
    context.fillText(
      shortened(label.brief, (width - 8) / LETTER_PIXELS),
      left + 4,
      top + height / 2 + 0.5,
      width - 8,
    );
  }
}

// Also of an event that is too narrow for a box.
function outlineEvent({ context, x, theme, from, to }, { track, index }, top, height) {
  if (track.ends[index] >= from && track.starts[index] <= to) {
    const left = x(track.starts[index]);
    context.strokeStyle = theme.ink;
    context.lineWidth = 2;
    context.strokeRect(left, top, Math.max(2, x(track.ends[index]) - left), height);
  }
}

function paintTrack(frame, row, rowTop, chosen) {
  const { context, gutter, theme } = frame;
  const titleHeight = gutter ? 0 : TITLE_HEIGHT;
  const top = rowTop + titleHeight + 2;
  const height = row.height - titleHeight - 3;
  const detailed = detailedPixels(frame, row.track);
  const columns = [];
  const wide = row.track ? sortEvents(frame, row.track, columns, detailed.includes(1)) : [];
  for (const series of row.series) {
    const column =
      columns[series.category] || (columns[series.category] = new Float32Array(frame.pixels));
    for (let pixel = 0; pixel < frame.pixels; pixel++) {
      const from = frame.from + pixel * frame.pixelNs;
      column[pixel] = detailed[pixel] ? column[pixel] : meanOf(series, from, from + frame.pixelNs);
    }
  }
  paintColumns(frame, columns, detailed, top, height);
  wide.forEach((i) => paintBox(frame, row.track, i, top, height));
  for (const [left, right] of (row.gaps || []).map((gap) => gap.map(frame.x))) {
    hatch(context, CATEGORIES[row.series[0].category].colour, {
      left,
      top,
      width: right - left,
      height,
    });
  }
  context.fillStyle = theme.wash;
  context.fillRect(gutter, top + height, frame.pixels, 1);
  chosen
    .filter(({ track }) => track === row.track)
    .forEach((event) => outlineEvent(frame, event, top, height));
  context.fillStyle = theme.quiet;
  context.fillText(
    shortened(row.title, 34),
    14,
    rowTop + (titleHeight || row.height) / 2 + 1,
    (gutter || frame.width) - 20,
  );
}

// The name gives up its room first, since the pid and the rank tell like commands apart.
function paintHeading({ context, width, theme }, { group, height }, top) {
  context.fillStyle = theme.wash;
  context.fillRect(0, top + 2, width, height - 3);
  context.save();
  context.font = "600 12px system-ui, sans-serif";
  context.fillStyle = theme.ink;
  const title = (letters) =>
    `${group.folded ? "▸" : "▾"} ${clip(group.name, letters)} ${group.details}`;
  let letters = group.name.length;
  while (letters > LEAST_NAME_LETTERS && context.measureText(title(letters)).width > width - 12) {
    letters -= 4;
  }
  context.fillText(title(letters), 8, top + height / 2 + 1, width - 12);
  context.restore();
}

// Its tint lies under the events, and its edges over them.
function paintMark({ context, x, from, to }, mark, top, height, tint) {
  if (mark && mark[1] > from && mark[0] < to) {
    const [left, right] = mark.map(x);
    context.fillStyle = MARK_COLOUR + tint;
    context.fillRect(left, top, right - left, height);
    context.fillStyle = MARK_COLOUR;
    context.fillRect(left - 1, top, 1, height);
    context.fillRect(right, top, 1, height);
  }
}

function paintRows(canvas, width, height, { view, rows, mark, chosen, row: selected }, scrolled) {
  const frame = prepare(canvas, width, height, view);
  paintMark(frame, mark, 0, height, "22");
  frame.context.fillStyle = frame.theme.line;
  ticksOf(frame).times.forEach((time) =>
    frame.context.fillRect(Math.round(frame.x(time)), 0, 1, height),
  );
  for (const row of rows.filter(
    ({ top, height: own }) => top + own > scrolled && top < scrolled + height,
  )) {
    (row.group ? paintHeading : paintTrack)(frame, row, row.top - scrolled, chosen);
    if (row.source === selected) {
      frame.context.fillStyle = frame.theme.link;
      frame.context.fillRect(2, row.top - scrolled + 2, 3, row.height - 3);
    }
  }
  paintMark(frame, mark, 0, height, "00");
}

// Above the times of the view is the whole run, with the view and the job's stretches of detail.
function paintRuler(canvas, width, { view, whole, job: { excerpts }, mark, episodes }) {
  const frame = prepare(canvas, width, RULER_HEIGHT, view);
  const { context, theme } = frame;
  const x = (time) =>
    frame.gutter + ((frame.pixels - 2) * Math.max(0, time - whole.from)) / (whole.to - whole.from);
  const stretch = (from, to, colour, top, height) => {
    context.fillStyle = colour;
    context.fillRect(x(from), top, x(to) - x(from) + 2, height);
  };
  stretch(whole.from, whole.to, theme.wash, 0, OVERVIEW_HEIGHT);
  stretch(view.from, view.to, `${theme.link}77`, 0, OVERVIEW_HEIGHT - 4);
  for (let i = 0; i < excerpts.length; i += 2) {
    stretch(excerpts[i], excerpts[i + 1], theme.quiet, OVERVIEW_HEIGHT - 3, 3);
  }
  paintEpisodes(context, episodes, x, { top: 0, height: OVERVIEW_HEIGHT - 4 });
  paintEpisodes(context, episodes, frame.x, {
    top: OVERVIEW_HEIGHT + 3,
    height: RULER_HEIGHT - OVERVIEW_HEIGHT - 3,
  });
  context.fillStyle = theme.quiet;
  if (frame.gutter) {
    context.fillText("whole run", 14, OVERVIEW_HEIGHT / 2);
  }
  const { gap, times } = ticksOf(frame);
  for (const time of times) {
    context.fillRect(Math.round(frame.x(time)), RULER_HEIGHT - 14, 1, 14);
    const words = clockWords(time, gap);
    if (frame.x(time) + 5 + context.measureText(words).width <= width) {
      context.fillText(words, frame.x(time) + 5, RULER_HEIGHT - 9);
    }
  }
  paintMark(frame, mark, RULER_HEIGHT - 18, 18, "22");
}
