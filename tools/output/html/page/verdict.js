// The answer in a sentence, and the list of processes to choose from.
/* global recording, lostShare, element, byId, fill, table, meter, percent, timeWords, nameOf,
   briefNameOf, clip */
/* exported showVerdict, showJobs, causeWords */
"use strict";

// Each follows "because".
const CAUSE_WORDS = {
  "gpu-time-slice": "it takes turns on the GPU",
  "gpu-sharing": "its kernels share the GPU",
  "gpu-throttle": "the GPU's clock fell",
  "copy-contention": "its copies share the link",
  "driver-lock": "its calls wait inside the driver",
  "cpu-wait": "it waits for a core",
  "cpu-quota": "a CPU quota stops it",
  "narrow-affinity": "it is bound to too few cores",
  "disk-wait": "it waits for storage",
  "network-wait": "it waits for the network",
  "memory-pressure": "memory is short",
  "memory-bandwidth": "its host work runs slower",
  "peer-wait": "it waits for a later rank",
  "exchange": "it exchanges data with other ranks",
  "more-work": "it does more work",
  "unsplit-work": "part of its work is not split among the ranks",
  "remote-numa": "its memory is far from its GPU",
  "no-peer-access": "its GPUs copy through the host",
  "mapped-memory": "its kernels use the host's memory",
  "managed-memory": "its managed memory migrates",
  "pageable-copy": "it copies pageable memory",
};

// Clocks and caches move kernel times by this much between two runs of one job.
const UNCHANGED_SHARE = 0.03;

function causeWords(cause) {
  return CAUSE_WORDS[cause] || `of ${cause}`;
}

function reasonOf({ findings, job, baseline }) {
  if (!findings.length) {
    return [];
  }
  const { cause, share, culprits } = findings[0];
  const whole = baseline ? 1 : findings.reduce((sum, finding) => sum + finding.share, 0);
  const qualifier = share > whole / 2 ? ", mostly" : ", in part";
  const others = culprits.filter((culprit) => culprit.id !== job.id);
  const parts = [
    findings.length > 1 || (baseline && share < 0.9) ? qualifier : ",",
    " because ",
    element("b", causeWords(cause)),
  ];
  if (others.length) {
    parts.push(
      others[0].suspected ? "; the suspect is " : "; that time goes to ",
      element("b", briefNameOf(others[0])),
      others.length > 1 && ` and ${others.length - 1} more`,
    );
  }
  return parts;
}

function comparedVerdict(answer) {
  const { job, baseline, scaling, slowdown } = answer;
  const times = (ratio) => `${ratio.toFixed(2)}×`;
  if (!answer.verdict) {
    const run = baseline.steady_steps ? "shared" : "lone";
    return [` cannot be compared: the ${run} run did too little GPU work`];
  }
  if (scaling) {
    return [
      " scales with ",
      element(answer.findings.length ? "b.loss" : "b", `${percent(scaling.efficiency)} efficiency`),
      ` from ${scaling.baseline_gpus} to ${scaling.gpus} `,
      scaling.gpus === scaling.ranks ? "ranks" : "GPUs",
      ...reasonOf(answer),
    ];
  }
  return {
    same: [" is ", element("b.good", "as fast as alone"), ` (${times(slowdown)})`],
    faster: [" is ", element("b.good", `${times(1 / slowdown)} faster`), " than alone"],
    noisy: [
      " ",
      element("b", "may be as fast as alone"),
      `: it takes ${times(slowdown)} as long, but its`,
      ` ${job.unit} time varies so much that this may be off by ${answer.noise.toFixed(2)}`,
    ],
    slower: [
      " is ",
      element("b.loss", `${times(slowdown)} slower`),
      " than alone",
      ...(answer.findings.length ? reasonOf(answer) : [", for no cause that was found"]),
    ],
  }[answer.verdict];
}

function reportedVerdict(answer) {
  const { job } = answer;
  if (!job.steady_steps) {
    return [" did too little GPU work to have steps"];
  }
  if (!answer.findings.length) {
    const pace = ` takes ${timeWords(job.step_ns)} a ${job.unit}`;
    const note = answer.notes.find(({ cause }) => cause in CAUSE_WORDS);
    return note
      ? [
          pace,
          "; ",
          element("b", causeWords(note.cause)),
          ", at a cost that this run does not tell",
        ]
      : [pace, ", and ", element("b.good", "is not seen to lose time")];
  }
  return [
    " loses ",
    element("b.loss", `${percent(lostShare(answer))} of each ${job.unit}`),
    ...reasonOf(answer),
  ];
}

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
  if (!job.steady_steps || (baseline && !answer.verdict)) {
    return [];
  }
  const count = job.steady_steps.toLocaleString("en");
  const tail = job.tail_ns > 0 && ` The 99th percentile is ${timeWords(job.tail_ns)}.`;
  const idle = job.unit === "request" && " Waiting for requests is left out.";
  if (!baseline) {
    return [
      `A ${job.unit} takes ${timeWords(job.step_ns)}, in the mean of ${count} steady ones`,
      answer.alone_ns > 0 &&
        answer.alone_ns < job.step_ns &&
        `; alone, about ${timeWords(answer.alone_ns)}`,
      ".",
      tail,
      idle,
      " Some losses show only against a run alone, with ",
      element("code", "gpuinterpose compare"),
      ".",
    ];
  }
  const overall = answer.worst_slowdown.toFixed(2);
  return [
    `A ${job.unit} takes ${timeWords(baseline.step_ns)} alone, and ${timeWords(job.step_ns)} here.`,
    tail,
    idle,
    answer.worst_slowdown > answer.slowdown &&
      ` With its evaluations and other odd steps, it is ${overall}× slower.`,
    change !== null && kernelWords(change, answer.findings),
    answer.lost_ns > 0 && ` Of the lost time, ${percent(answer.unexplained)} is unexplained.`,
  ];
}

function showVerdict(answer) {
  if (!answer) {
    byId("verdict").textContent =
      "These are samples of a host alone; give the traces of its jobs with them.";
    return;
  }
  const { job, baseline } = answer;
  const sentence = element(
    "span",
    element("b", briefNameOf(job)),
    baseline ? comparedVerdict(answer) : reportedVerdict(answer),
    ".",
  );
  byId("verdict").replaceChildren(sentence);
  byId("summary").replaceChildren(element("span", summaryOf(answer), linksOf(answer)));
  byId("origin").textContent = [
    `gpuinterpose ${baseline ? "compare" : "report"}`,
    job.host,
    `${job.level} level`,
    baseline && `against pid ${baseline.pid}`,
    clip(job.command || "", 90),
  ]
    .filter(Boolean)
    .join(" · ");
  document.title = sentence.textContent;
}

function showJobs(chosen, choose) {
  const { answers } = recording;
  const compared = Boolean(chosen && chosen.baseline);
  const rows = answers.map((answer) => [
    nameOf(answer.job, 70),
    answer.job.steady_steps
      ? `${timeWords(answer.job.step_ns)} a ${answer.job.unit}`
      : "too little work",
    compared ? answer.slowdown && `${answer.slowdown.toFixed(2)}×` : percent(lostShare(answer)),
    meter(lostShare(answer)),
    element("span.word", answer.findings.length ? answer.findings[0].cause : ""),
  ]);
  const list = table(
    ["process", "#time", compared ? "#against alone" : "#lost", "#", "largest cause"],
    rows,
  );
  answers.forEach((answer, i) => {
    const row = list.tBodies[0].rows[i];
    row.className = answer === chosen ? "chosen" : "clickable";
    row.tabIndex = 0;
    row.onclick = () => choose(answer);
    row.onkeydown = (event) => event.key === "Enter" && choose(answer);
  });
  fill("jobs", [answers.length > 1 && list]);
}
