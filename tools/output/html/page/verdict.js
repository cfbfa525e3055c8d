// The answer in a sentence: the headline of the page.
/* global element, briefNameOf, percent, waitersFor, timeWords, lostShare, byId, clip */
/* exported causeWords, showVerdict */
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

// Of the lost time: a cause with this much is named in the headline.
const LARGE_SHARE = 0.1;

function causeWords(cause) {
  return CAUSE_WORDS[cause] || `of ${cause}`;
}

function culpritWords({ culprits }, job) {
  const others = culprits.filter((culprit) => culprit.id !== job.id);
  return others.length
    ? [
        others[0].suspected ? ", the suspect being " : ", time that goes to ",
        element("b", briefNameOf(others[0])),
        others.length > 1 && ` and ${others.length - 1} more`,
      ]
    : [];
}

// A finding's share is of the lost time in a comparison, and of the step in a report.
function reasonOf({ findings, job, baseline }) {
  if (!findings.length) {
    return [];
  }
  const whole = baseline ? 1 : findings.reduce((sum, finding) => sum + finding.share, 0);
  const because = (finding) => [
    " because ",
    element("b", causeWords(finding.cause)),
    ...culpritWords(finding, job),
  ];
  const large = findings.filter(({ share }) => share >= LARGE_SHARE * whole);
  if (large.length > 1) {
    return large.flatMap((finding, i) => [
      i ? "; " : ": ",
      i === large.length - 1 && "and ",
      percent(finding.share),
      baseline && !i && " of the loss",
      ...because(finding),
    ]);
  }
  const { share } = findings[0];
  const qualifier = share > whole / 2 ? ", mostly" : ", in part";
  return [
    findings.length > 1 || (baseline && share < 0.9) ? qualifier : ",",
    ...because(findings[0]),
  ];
}

// A late rank may lose nothing itself, and still set the pace of all.
function latenessOf(answer) {
  const waiters = waitersFor(answer);
  if (!waiters.length) {
    return [];
  }
  const [{ job, ns }] = waiters;
  const one = Number.isInteger(job.rank) ? `rank ${job.rank}` : `pid ${job.pid}`;
  const who = waiters.length > 1 ? `${waiters.length} ranks lose up to` : `${one} loses`;
  return [" ", element("b.loss", "Others wait for it"), `: ${who} ${timeWords(ns)} a ${job.unit}.`];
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
  const { job, findings, notes } = answer;
  if (!job.steady_steps) {
    return [" did too little GPU work to have steps"];
  }
  // Beside findings, a note matters only if it leaves the time alone unknown.
  const note = notes.find(({ cause }) =>
    findings.length
      ? !answer.alone_ns && cause.startsWith("gpu-") && cause in CAUSE_WORDS
      : cause in CAUSE_WORDS,
  );
  const unknownCost = note
    ? [
        findings.length ? ". Also, " : "; ",
        element("b", causeWords(note.cause)),
        ", at a cost that this run does not tell",
      ]
    : [];
  if (findings.length) {
    return [
      " loses an estimated ",
      element("b.loss", `${percent(lostShare(answer))} of each ${job.unit}`),
      ...reasonOf(answer),
      ...unknownCost,
    ];
  }
  const isHealthy = !note && !waitersFor(answer).length;
  return [
    ` takes ${timeWords(job.step_ns)} a ${job.unit}`,
    ...(isHealthy ? [", and ", element("b.good", "is not seen to lose time")] : unknownCost),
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
    latenessOf(answer),
  );
  byId("verdict").replaceChildren(sentence);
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
