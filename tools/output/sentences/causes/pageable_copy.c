// The sentences of pageable-copy.
#include "tools/analysis/causes/pageable_copy.h"
#include "tools/output/links.h"
#include "tools/output/sentences/wording.h"

static void describe(const struct gpui_ledger *ledger, enum gpui_direction way, double pinned,
                     char **evidence) {
    struct gpui_flow flow = ledger->sums.exposure.pageable[way];
    gpui_say(evidence, "In a step it waits %s for %s copied %s pageable memory, at %.1f GB/s.",
             gpui_time_phrase(gpui_per_step(ledger, flow.time_ns)).text,
             gpui_size_phrase(gpui_per_step(ledger, flow.bytes)).text,
             way == GPUI_UPLOAD ? "from" : "to", gpui_bytes_per_ns(flow));
    if (pinned > 0) {
        gpui_say(evidence, "Pinned memory gave %.1f GB/s.", pinned);
    }
}

static void explain(const struct gpui_finding *finding, struct gpui_explanation *words) {
    const struct gpui_ledger *ledger = finding->ledger;
    const struct gpui_pageable_copies *facts = finding->facts;
    if (facts->by_calls.time_ns > 0) {
        gpui_say(&words->evidence, "It spends at least %s copying %s from or to pageable memory.",
                 gpui_time_phrase(facts->by_calls.time_ns).text,
                 gpui_size_phrase(facts->by_calls.bytes).text);
    }
    for (enum gpui_direction way = GPUI_UPLOAD; way <= GPUI_DOWNLOAD; way++) {
        if (facts->counts[way]) {
            describe(ledger, way, facts->pinned_rate[way], &words->evidence);
        }
    }
    const struct gpui_profile *profile = ledger->profile;
    const struct gpui_device *device =
        profile->devices.count ? gpui_device_of(&profile->process->names, profile->devices.items[0])
                               : NULL;
    double link = gpui_pcie_bytes_per_ns(gpui_topology_of(ledger->rows->machine, device));
    if (finding->ns_per_step <= 0 && link > 0) {
        gpui_say(&words->evidence, "The link can carry %.0f GB/s.", link);
    }
    gpui_say(&words->advice, "Use pinned memory, from cudaMallocHost or cudaHostRegister, which "
                             "also lets cudaMemcpyAsync "
                             "run beside kernels (in PyTorch, pin_memory=True and "
                             "non_blocking=True). " GPUI_ASYNC_COPY_RULE);
}

const struct gpui_wording gpui_wording_pageable_copy = {"it copies pageable memory",
                                                        GPUI_PAGEABLE_COPY, explain};
