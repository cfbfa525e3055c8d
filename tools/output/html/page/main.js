// Shows one answer at a time, at first that of the process that lost most.
/* global resetCharts, showSpan, timeline, showVerdict, showSummary, markChosenProcess, showLedger,
   showFindings, showTimeline, showNotes, showTables, showCharts, showInstance, byId, chartSpan,
   zoomCharts, arrange, waitersFor, lostShare, recording, showLosses, showProcessList,
   listenToPointer, listenToKeys */
"use strict";

let chosenAnswer = null;

// The charts and the timeline zoom in together, and so go back together.
function showWholeRun() {
  resetCharts();
  showSpan(timeline.whole.from, timeline.whole.to);
}

const CHART_ACTIONS = { onZoom: showSpan, onReset: showWholeRun };

function choose(answer) {
  chosenAnswer = answer;
  showVerdict(answer);
  showSummary(answer);
  markChosenProcess(answer);
  showLedger(answer);
  showFindings(answer, jumpTo);
  showTimeline(answer);
  showNotes(answer);
  showTables(answer);
  showCharts(answer, CHART_ACTIONS);
}

function jumpTo(answer, { cause, worst }) {
  if (answer !== chosenAnswer) {
    choose(answer);
  }
  if (worst) {
    showInstance(`Worst ${cause}`, worst, answer.job.unit);
    byId("tracks").focus({ preventScroll: true });
  }
}

function redraw() {
  const span = chartSpan();
  showCharts(chosenAnswer, CHART_ACTIONS);
  if (span) {
    zoomCharts(span);
  }
  arrange();
}

// A rank that is late says more than those that wait for it, and any job more than a launcher.
function priorityOf(answer) {
  const waits = answer.findings.length > 0 && answer.findings[0].cause === "peer-wait";
  const caused = waitersFor(answer).map(({ ns, job }) => ns / job.step_ns);
  return Math.max(lostShare(answer) / (waits ? 2 : 1), ...caused) - !answer.job.steady_steps;
}

// In a report, jobs' verdicts come first, the costliest at the top.
function orderOfText({ report: a }, { report: b }) {
  return a && (b.speaks_for_job - a.speaks_for_job || a.speaks_for_job * (b.weight - a.weight));
}

function start() {
  const {
    answers,
    answers_left_out: answersLeftOut,
    processes_left_out: processesLeftOut,
  } = recording;
  byId("left-out").textContent = [
    answersLeftOut && `The answers of ${answersLeftOut} more processes did not fit.`,
    processesLeftOut && `The timeline lacks ${processesLeftOut} processes.`,
    (answersLeftOut || processesLeftOut) && "--pid chooses others.",
  ]
    .filter(Boolean)
    .join(" ");
  if (!answers.length) {
    showVerdict(null);
    return;
  }
  showLosses(jumpTo);
  const priorities = new Map(answers.map((answer) => [answer, priorityOf(answer)]));
  answers.sort((a, b) => orderOfText(a, b) || priorities.get(b) - priorities.get(a));
  showProcessList(choose);
  choose(answers[0]);
  listenToPointer();
  listenToKeys(showWholeRun);
  byId("zoom-all").onclick = byId("charts-all").onclick = showWholeRun;
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
}

start();
