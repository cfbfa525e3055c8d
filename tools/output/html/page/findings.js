// Who took how much from whom, the findings with their advice, and the notes.
/* global recording, causeWords, element, fill, table, meter, prose, percent, timeWords,
   briefNameOf */
/* exported showLosses, showFindings, showNotes */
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
      element("span.word", loss.finding.cause),
    ]),
  );
  losses.forEach(({ answer, finding }, i) => {
    list.tBodies[0].rows[i].className = "clickable";
    list.tBodies[0].rows[i].onclick = () => jump(answer, finding);
  });
  fill("losses", [losses.length && list]);
}

function explanationOf({ evidence, advice }) {
  return [
    element("p", prose(evidence)),
    advice && element("p", element("b", "What to do: "), prose(advice)),
  ];
}

function showFindings(answer, jump) {
  fill(
    "findings",
    answer.findings.map((finding) => {
      const whole = answer.baseline ? "the lost time" : `the ${answer.job.unit}`;
      const card = element(
        "article.clickable",
        finding.worst && element("button", "Worst instance ↓"),
        element(
          "h3",
          element("b", finding.cause),
          " · ",
          element("b.loss", `${timeWords(finding.ns)} a ${answer.job.unit}`),
          `, ${percent(finding.share)} of ${whole}, because ${causeWords(finding.cause)}`,
        ),
        explanationOf(finding),
      );
      // Whoever selects a command to copy it wants to stay here.
      card.onclick = () => getSelection().isCollapsed && jump(answer, finding);
      return card;
    }),
  );
}

function showNotes({ notes }) {
  fill(
    "notes",
    notes.map((note) =>
      element("article", element("h3", element("b", note.cause)), explanationOf(note)),
    ),
  );
}
