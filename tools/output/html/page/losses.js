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
    return takers.map(({ share, name }) => ({ answer, finding, name, ns: share * finding.ns }));
  });
}

function showLosses(jump) {
  const shareOf = ({ ns, answer }) => ns / answer.job.step_ns;
  const losses = recording.answers.flatMap(lossesOf).sort((a, b) => shareOf(b) - shareOf(a));
  const list = table(
    ["who", "#took", "#", "#", "from", "through"],
    losses.map((loss) => [
      loss.name,
      element("b", timeWords(loss.ns)),
      meter(shareOf(loss)),
      `${percent(shareOf(loss))} of a ${loss.answer.job.unit}`,
      briefNameOf(loss.answer.job),
      button("button.link.word", () => jump(loss.answer, loss.finding), loss.finding.cause),
    ]),
  );
  fill("losses", [losses.length && list]);
}
