// The profiler's tables, in brief, and a call stack as a list.
/* global element, clip, functionWords, framesOf, timeWords, table, textOf, fill */
/* exported longName, stackList, showTables */
"use strict";

function longName(name, length) {
  const made = element("bdi", clip(name.length > length ? functionWords(name) : name, length));
  made.title = name;
  return made;
}

function stackList(stack) {
  return element(
    "ol.stack",
    framesOf(stack).map(({ name, place }) =>
      element("li", longName(name || "?", 100), " ", element("bdi.quiet", place)),
    ),
  );
}

function kernelTable({ kernels, baseline }) {
  const mean = (ns) => (ns === null ? "–" : timeWords(ns));
  return table(
    ["kernel", "#count", ...(baseline ? ["#mean alone", "#mean shared"] : ["#mean", "#total"])],
    kernels.map((kernel) => [
      Object.assign(element("bdi", clip(textOf(kernel.name).replace(/^void /, ""), 110)), {
        title: textOf(kernel.name),
      }),
      kernel.count.toLocaleString("en"),
      ...(baseline
        ? [mean(kernel.baseline_ns), mean(kernel.mean_ns)]
        : [mean(kernel.mean_ns), mean(kernel.mean_ns && kernel.mean_ns * kernel.count)]),
    ]),
  );
}

function siteTable(sites, heading, valueOf) {
  return table(
    ["call", "#count", heading],
    sites.map((site) => {
      const [first] = framesOf(site.stack);
      const title = [
        textOf(site.name),
        first && [" in ", longName(first.name || "?", 70), " ", element("bdi.quiet", first.place)],
        site.ranges > 0 && [
          site.ranges > 1 ? ", most of all in the range " : ", in the range ",
          longName(textOf(site.range), 50),
        ],
      ]
        .flat()
        .filter(Boolean);
      return [
        first ? element("details", element("summary", title), stackList(site.stack)) : title,
        site.count.toLocaleString("en"),
        valueOf(site),
      ];
    }),
  );
}

function showTables(answer) {
  const { call_sites: sites = [], failed_calls: failures = [] } = answer;
  fill("kernels", [answer.kernels.some(({ count }) => count) && kernelTable(answer)]);
  fill("sites", [sites.length && siteTable(sites, "#total", (site) => timeWords(site.total_ns))]);
  fill("failures", [
    failures.length && siteTable(failures, "#error", (site) => site.result_name || site.result),
  ]);
}
