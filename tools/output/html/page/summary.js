// The lines under the headline: the step times, what is estimated, and what was not recorded.
/* global element, prose, timeWords, percent, byId */
/* exported showSummary */
"use strict";

// Clocks and caches move kernel times by this much between two runs of one job.
const UNCHANGED_SHARE = 0.03;

function kernelWords(change, findings) {
  const signed = `${change < 0 ? "−" : "+"}${Math.abs(100 * change).toFixed(1)}%`;
  if (Math.abs(change) < UNCHANGED_SHARE) {
    return ` Kernel times are unchanged (${signed}).`;
  }
  const takesTurns = change > 0 && findings.some(({ cause }) => cause === "gpu-time-slice");
  const remark = takesTurns ? ", which counts any turn that another took in the middle" : "";
  return ` Kernel times changed by ${signed}${remark}.`;
}

// These may qualify the verdict, and are far below it.
function linksOf({ notes, failed_calls: failures = [] }) {
  const link = (href, text) => [" ", Object.assign(element("a", text), { href })];
  const kinds = [...new Set(notes.map(({ cause }) => cause))];
  return [
    ...(failures.length ? link("#failures", "Some of its calls failed.") : []),
    ...(notes.length ? link("#notes", `Notes: ${kinds.join(", ")}`) : []),
  ];
}

function summaryOf(answer) {
  const { job, baseline, kernel_change: change } = answer;
  if (!baseline) {
    return [answer.report.figures];
  }
  if (!job.steady_steps || !answer.verdict) {
    return [];
  }
  const tail = job.tail_ns > 0 && ` The 99th percentile is ${timeWords(job.tail_ns)}.`;
  const idle = job.unit === "request" && " Waiting for requests is left out.";
  const overall = answer.worst_slowdown.toFixed(2);
  return [
    `A ${job.unit} takes ${timeWords(baseline.step_ns)} alone, and ${timeWords(job.step_ns)} here.`,
    tail,
    idle,
    answer.worst_slowdown > answer.slowdown &&
      ` With its evaluations and other odd steps, it is ${overall}× slower.`,
    change !== null && kernelWords(change, answer.findings),
    answer.lost_ns > 0 && ` Of the lost time, ${percent(answer.unexplained)} is unexplained`,
    answer.lost_ns > 0 && (answer.unexplained >= 0.005 ? `, spent ${answer.unexplained_in}.` : "."),
  ];
}

function estimateWords({ findings }) {
  return findings.length
    ? ["The times of both runs are measured; the share of each cause and culprit is estimated."]
    : [];
}

function lightLevelWords({ job, baseline }) {
  const which =
    job.level === "light" ? "This" : baseline.level === "light" && "The run alone";
  return which
    ? [
        ` ${which} is a light recording: it lacks the times of kernels and copies, so a wait for`,
        " its own work cannot be told from a wait for another's. ",
        element("code", "--level full"),
        " records them.",
      ]
    : [];
}

function showSummary(answer) {
  byId("summary").replaceChildren(element("span", summaryOf(answer), linksOf(answer)));
  const limits = answer.baseline
    ? [...estimateWords(answer), ...lightLevelWords(answer)]
    : prose(answer.report.basis);
  byId("limits").replaceChildren(element("span", limits));
}
