#include "tools/output/tracing_cost.h"

#include <stdio.h>

// The recorder's total is of the whole run. A part of a run is taken to have cost the same in each
// second; a whole one, in each call.
static double share_of_whole(const struct gpui_ledger *ledger) {
    const struct gpui_process *process = ledger->profile->process;
    const struct gpui_header *header = &process->header;
    if (gpui_is_narrowed(process)) {
        return gpui_ratio((double)header->cost_ns,
                          (double)gpui_between(header->anchor_ns, header->alive_ns));
    }
    double kept = gpui_ratio((double)ledger->profile->call_log.length,
                             (double)(ledger->profile->call_log.length +
                                      header->dropped[ledger->profile->call_log.unit]));
    double steady = gpui_ratio(ledger->steps->mean_length * (double)ledger->steps->steady_count,
                               (double)ledger->profile->call_log.length);
    return gpui_ratio((double)header->cost_ns * kept * fmin(1, steady), gpui_busy_ns(ledger));
}

double gpui_tracing_share(const struct gpui_ledger *ledger) {
    const struct gpui_profile *profile = ledger->profile;
    const struct gpui_header *header = &profile->process->header;
    const struct gpui_sums *sums = &ledger->sums;
    if (ledger->units <= 0 || gpui_sees_from_outside(ledger) || !header->cost_ns) {
        return NAN;
    }
    // A host that waits for the GPU is ahead of it, and has that much time to spare.
    double on_path = 1 - fmin(1, gpui_ratio(sums->sync_ns, gpui_busy_ns(ledger)));
    if (!gpui_takes_cost_out(profile)) {
        double graphs_ns = (double)header->graph_cost_ns * (double)profile->launches.graphs;
        return fmin(1, on_path * share_of_whole(ledger) +
                           gpui_ratio(graphs_ns, gpui_working_ns(profile)));
    }
    double counting_ns = profile->windows.counting_cost_ns *
                         fmin(1, gpui_ratio(sums->time_ns, gpui_working_ns(profile)));
    return fmin(1, gpui_ratio(sums->tracing_ns + on_path * counting_ns,
                              gpui_busy_ns(ledger) + sums->tracing_ns));
}

bool gpui_takes_cost_out(const struct gpui_profile *profile) {
    return gpui_has_summaries(profile->process) || profile->windows.parts.count;
}

void gpui_print_tracing_cost(const struct gpui_ledger *ledger) {
    const struct gpui_profile *profile = ledger->profile;
    double percent = 100 * gpui_tracing_share(ledger);
    if (isnan(percent)) {
        puts("What tracing cost was not measured in this trace.");
        return;
    }
    const char *remark = "";
    if (gpui_takes_cost_out(profile)) {
        remark = ledger->sums.tracing_ns > 0 ? "; its windows' part is left out above" : "";
    } else if (profile->has_gpu_times) {
        remark = profile->process->header.level == GPUI_LEVEL_AUTO
                     ? ", of which CUPTI's part is an estimate"
                     : ", and CUPTI more, which only the level auto measures";
    }
    printf("Tracing itself cost %s%.*f%% of the time%s.\n", percent < 0.1 ? "under " : "",
           percent < 1, fmax(percent, 0.1), remark);
}
