// The table of who took how much from whom.
/* global briefNameOf, element, recording, table, timeWords, meter, percent, button, fill */
/* exported showLosses */
"use strict";

// What the named culprits leave of a finding gets a row if it is this much.
const LEAST_SHARE_UNNAMED = 0.1;

function lossesOf(answer) {
  return answer.findings.flatMap((finding) => {
    const rest = finding.culprits.reduce((left, { share }) => left - share, 1);
    const takers = finding.culprits.map((culprit) => ({
      share: culprit.share,
      name: [briefNameOf(culprit), culprit.suspected && element("span.badge", "suspected")],
    }));
    if (rest >= LEAST_SHARE_UNNAMED) {
      takers.push({
        share: rest,
        name: element("span.quiet", takers.length ? "others" : finding.otherwise),
      });
    }
    const { job, report } = answer;
    const [ns, wholeNs, whole] = finding.lost_ns
      ? [finding.lost_ns, report.time_ns, report.is_whole ? "its time" : "its episodes"]
      : [finding.ns, job.step_ns, `a ${job.unit}`];
    return takers.map(({ share, name }) => ({
      answer,
      finding,
      name,
      whole,
      ns: share * ns,
      share: (share * ns) / wholeNs,
    }));
  });
}

function showLosses(jump) {
  const losses = recording.answers.flatMap(lossesOf).sort((a, b) => b.share - a.share);
  const list = table(
    ["who", "#took", "#", "#", "from", "through"],
    losses.map((loss) => [
      loss.name,
      element("b", timeWords(loss.ns)),
      meter(loss.share),
      `${percent(loss.share)} of ${loss.whole}`,
      briefNameOf(loss.answer.job),
      button("button.link.word", () => jump(loss.answer, loss.finding), loss.finding.cause),
    ]),
  );
  fill("losses", [losses.length && list]);
}
