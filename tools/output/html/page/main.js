// Shows one answer at a time, at first that of the process that lost most.
/* global recording, lostShare, showVerdict, showJobs, showLedger, showCourse, showTakings,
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
  showCourse(answer, showSpan);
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
  showCourse(chosenAnswer, showSpan);
  repaint();
}

function start() {
  const { answers, answers_left_out: answersLeftOut, processes_left_out: processesLeftOut } = recording;
  byId("left-out").textContent = [
    answersLeftOut && `The answers of ${answersLeftOut} more processes did not fit.`,
    processesLeftOut && `The timeline lacks ${processesLeftOut} processes.`,
    (answersLeftOut || processesLeftOut) && "--pid chooses others.",
  ].filter(Boolean).join(" ");
  if (!answers.length) {
    showVerdict(null);
    return;
  }
  // Where nobody lost anything, one with steps says more than a launcher that has none.
  const claim = (answer) => lostShare(answer) - !answer.job.steady_steps;
  showTakings(jumpTo);
  choose(answers.reduce((worst, answer) => (claim(answer) > claim(worst) ? answer : worst)));
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
}

start();
