// The ledger of a step, alone and shared, as stacked bars on one scale.
/* global element, timeWords, BUCKET_COLOURS, textColourOn, swatch, percent, table, fill */
/* exported showLedger */
"use strict";

// Of the longer step: a bucket with less gets no row, or no words on its bar.
const LEAST_SHARE_LISTED = 0.002;
const LEAST_SHARE_LABELLED = 0.08;

function piece(kind, text, ns, scaleNs) {
  const made = element(kind, ns / scaleNs >= LEAST_SHARE_LABELLED && element("span", text));
  made.style.width = `${(100 * ns) / scaleNs}%`;
  made.title = `${text}: ${timeWords(ns)}`;
  return made;
}

function stackedBar(ledger, scaleNs) {
  const pieces = ledger.buckets.map((bucket) => {
    const made = piece("div", bucket.title, bucket.ns, scaleNs);
    const colour = BUCKET_COLOURS[bucket.key] || BUCKET_COLOURS.unsampled;
    Object.assign(made.style, { background: colour, color: textColourOn(colour) });
    return made;
  });
  return element("div.bar", pieces, element("b", timeWords(ledger.step_ns)));
}

function bucketTable(job, baseline, scaleNs) {
  const timeIn = (ledger, key) =>
    (ledger.buckets.find((bucket) => bucket.key === key) || { ns: 0 }).ns;
  const all = [...job.buckets, ...(baseline ? baseline.buckets : [])]
    .filter((bucket) => bucket.ns >= LEAST_SHARE_LISTED * scaleNs)
    .sort((a, b) => a.order - b.order);
  const rows = Array.from(new Map(all.map(({ key, title }) => [key, title])), ([key, title]) => {
    const name = [swatch(BUCKET_COLOURS[key] || BUCKET_COLOURS.unsampled), title];
    const ns = timeIn(job, key);
    if (!baseline) {
      return [name, timeWords(ns), percent(ns / job.step_ns)];
    }
    const change = ns - timeIn(baseline, key);
    return [
      name,
      timeWords(timeIn(baseline, key)),
      timeWords(ns),
      element(
        change >= LEAST_SHARE_LABELLED * scaleNs ? "b.loss" : "span.quiet",
        `${change < 0 ? "−" : "+"}${timeWords(Math.abs(change))}`,
      ),
    ];
  });
  return table(
    [`in one ${job.unit}`, ...(baseline ? ["#alone", "#shared", "#change"] : ["#time", "#share"])],
    rows,
  );
}

function showLedger({ job, baseline: lone, report }) {
  if (!job.steady_steps) {
    fill("ledger", []);
    return;
  }
  const baseline = lone && lone.steady_steps ? lone : null;
  const scaleNs = Math.max(job.step_ns, baseline ? baseline.step_ns : 0);
  const estimateNs = report ? report.undisturbed_ns : 0;
  const bars = element("div.bars");
  if (baseline) {
    bars.append(element("span", "alone"), stackedBar(baseline, scaleNs));
  } else if (estimateNs > 0 && estimateNs < job.step_ns) {
    bars.append(
      element("span", "undisturbed"),
      element(
        "div.bar",
        piece("div.estimate", "estimated", estimateNs, scaleNs),
        element("b", `≈ ${timeWords(estimateNs)}`),
      ),
    );
  }
  bars.append(element("span", baseline ? "shared" : "this run"), stackedBar(job, scaleNs));
  fill("ledger", [bars, bucketTable(job, baseline, scaleNs)]);
}
