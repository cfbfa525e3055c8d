// pageable-copy: large copies from or to memory that is not pinned, which the driver has to stage.
#include <math.h>

#include "tools/analysis/causes/cause.h"
#include "tools/analysis/causes/copy_advice.h"
#include "tools/analysis/host/topology.h"
#include "tools/analysis/phrases.h"

// Copies that take less of the time than this are not worth the change.
#define MIN_NOTABLE_SHARE 0.1

// Against a baseline, pinned copies must have become pageable: this much more of them.
#define MIN_SHARE_CHANGE 0.25

static const char advice[] =
    "Use pinned memory, from cudaMallocHost or cudaHostRegister, which also lets cudaMemcpyAsync "
    "run beside kernels (in PyTorch, pin_memory=True and non_blocking=True). " GPUI_ASYNC_COPY_RULE;

static double pinned_rate(const struct gpui_ledger *ledger, enum gpui_direction way) {
    return ledger ? gpui_bytes_per_ns(gpui_pinned_flow(&ledger->profile->transfers.routes, way))
                  : 0;
}

static double pageable_share(const struct gpui_ledger *ledger, enum gpui_direction way) {
    const gpui_routes *routes = &ledger->profile->transfers.routes;
    double pageable = 0;
    for (size_t i = 0; i < routes->count; i++) {
        pageable += routes->items[i].direction == way ? routes->items[i].pageable.bytes : 0;
    }
    return gpui_ratio(pageable, pageable + gpui_pinned_flow(routes, way).bytes);
}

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

// The whole copy may have come out from behind the kernels that hid it in the baseline.
static double claim(struct gpui_excess *excess, enum gpui_direction way) {
    double most_ns = GPUI_GROWTH(excess, exposure.pageable[way].time_ns);
    if (pageable_share(excess->ledger, way) <
            pageable_share(excess->baseline, way) + MIN_SHARE_CHANGE ||
        pinned_rate(excess->baseline, way) <= 0) {
        return 0;
    }
    double claimed_ns = gpui_claim(excess, GPUI_POOL_COPY, most_ns);
    double in_calls_ns = GPUI_GROWTH(excess, bucket_ns[GPUI_BUCKET_IN_CALL]);
    return claimed_ns + gpui_claim_on_core(excess, fmin(in_calls_ns, most_ns - claimed_ns));
}

static void add(const struct gpui_ledger *ledger, enum gpui_direction way, double pinned,
                double lost_ns, struct gpui_finding *finding) {
    if (pinned > 0 && lost_ns > 0 && ledger->sums.exposure.pageable[way].bytes > 0) {
        finding->ns_per_step += lost_ns;
        finding->alone_ns += lost_ns;
        describe(ledger, way, pinned, &finding->evidence);
    }
}

void gpui_cause_pageable_copy(struct gpui_excess *excess, struct gpui_finding *finding) {
    for (enum gpui_direction way = GPUI_UPLOAD; way <= GPUI_DOWNLOAD; way++) {
        double pinned = fmax(pinned_rate(excess->ledger, way), pinned_rate(excess->baseline, way));
        add(excess->ledger, way, pinned, claim(excess, way), finding);
    }
    gpui_say(&finding->advice, "%s", advice);
}

void gpui_cost_pageable_copy(const struct gpui_ledger *ledger, struct gpui_finding *finding) {
    for (enum gpui_direction way = GPUI_UPLOAD; way <= GPUI_DOWNLOAD; way++) {
        struct gpui_flow flow = ledger->sums.exposure.pageable[way];
        double pinned = pinned_rate(ledger, way);
        add(ledger, way, pinned,
            gpui_per_step(ledger, flow.time_ns - gpui_ratio(flow.bytes, pinned)), finding);
    }
    gpui_say(&finding->advice, "%s", advice);
}

// With no GPU times or no steps: a call may also wait for earlier work, so each counts at the rate
// of the fastest.
static void describe_by_calls(const struct gpui_profile *profile, char **evidence) {
    struct gpui_flow flow = {0};
    for (size_t i = 0; i < profile->transfers.routes.count; i++) {
        const struct gpui_route *route = &profile->transfers.routes.items[i];
        flow.bytes += (double)route->pageable_bytes;
        flow.time_ns +=
            gpui_ratio((double)route->pageable_bytes, route->best_pageable_bytes_per_ns);
    }
    if (flow.time_ns > MIN_NOTABLE_SHARE * gpui_working_ns(profile)) {
        gpui_say(evidence, "It spends at least %s copying %s from or to pageable memory.",
                 gpui_time_phrase(flow.time_ns).text, gpui_size_phrase(flow.bytes).text);
    }
}

void gpui_hazard_pageable_copy(const struct gpui_ledger *ledger, const struct gpui_ledger *baseline,
                               struct gpui_note *note) {
    const struct gpui_flow *flows = ledger->sums.exposure.pageable;
    const struct gpui_profile *profile = ledger->profile;
    if (ledger->coarse || !gpui_has_period(ledger->steps)) {
        describe_by_calls(profile, &note->evidence);
    } else if (flows[GPUI_UPLOAD].time_ns + flows[GPUI_DOWNLOAD].time_ns >
               MIN_NOTABLE_SHARE * ledger->sums.time_ns) {
        for (enum gpui_direction way = GPUI_UPLOAD; way <= GPUI_DOWNLOAD; way++) {
            if (flows[way].bytes > 0) {
                describe(ledger, way, fmax(pinned_rate(ledger, way), pinned_rate(baseline, way)),
                         &note->evidence);
            }
        }
    }
    const struct gpui_device *device =
        profile->devices.count ? gpui_device_of(&profile->process->names, profile->devices.items[0])
                               : NULL;
    double link = gpui_pcie_bytes_per_ns(gpui_topology_of(ledger->rows->machine, device));
    if (note->evidence && link > 0) {
        gpui_say(&note->evidence, "The link can carry %.0f GB/s.", link);
    }
    gpui_say(&note->advice, "%s", advice);
}
