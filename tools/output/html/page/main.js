// Shows one answer at a time, at first that of the process that lost most.
/* global recording, lostShare, showVerdict, showJobs, showLedger, showCharts, showLosses,
   showFindings, showNotes, showTables, showTimeline, showSpan, showInstance, repaint, byId */
"use strict";

let chosenAnswer = null;

function choose(answer) {
  const list = byId("jobs").querySelector(".body");
  const scrolled = list.scrollTop;
  chosenAnswer = answer;
  showVerdict(answer);
  showJobs(answer, choose);
  list.scrollTop = scrolled;
  showLedger(answer);
  showFindings(answer, jumpTo);
  showTimeline(answer);
  showNotes(answer);
  showTables(answer);
  showCharts(answer, showSpan);
}

function jumpTo(answer, { cause, worst }) {
  if (answer !== chosenAnswer) {
    choose(answer);
  }
  if (worst) {
    showInstance(`Worst ${cause}`, worst, answer.job.unit);
  }
}

function redraw() {
  showCharts(chosenAnswer, showSpan);
  repaint();
}

// A rank that is late says more than those that wait for it, and any job more than a launcher.
function priorityOf(answer) {
  const waits = answer.findings.length > 0 && answer.findings[0].cause === "peer-wait";
  return lostShare(answer) / (waits ? 2 : 1) - !answer.job.steady_steps;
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
  choose(answers.sort((a, b) => priorityOf(b) - priorityOf(a))[0]);
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
}

start();
