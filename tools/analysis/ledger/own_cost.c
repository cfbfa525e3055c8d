// Takes the cost of the level auto's windows out of a ledger, so that they look like any other
// time.
#include "tools/analysis/ledger/window.h"

// The buckets in which that time was booked, the likeliest first. The last are those of a switch.
static const enum gpui_bucket buckets[] = {GPUI_BUCKET_IN_CALL, GPUI_BUCKET_ON_CORE,
                                           GPUI_BUCKET_UNSAMPLED, GPUI_BUCKET_ASLEEP,
                                           GPUI_BUCKET_GPU_WAIT};

// A row keeps some of its time, to divide by.
#define MOST_SHARE 0.9

// For each launch of any kind.
static double graph_cost_ns(const struct gpui_rows *rows) {
    const struct gpui_profile *profile = rows->profile;
    return rows->graph_cost_ns *
           gpui_ratio((double)profile->launches.graphs,
                      (double)(profile->launches.graphs + profile->launches.kernels));
}

void gpui_take_out_windows(struct gpui_open_window *window) {
    struct gpui_sums *sums = &window->sums;
    double on_path = 1 - fmin(1, gpui_ratio(sums->sync_ns, sums->time_ns));
    double cost_ns = gpui_windows_cost_ns(&window->rows->profile->windows, window->samples.window) +
                     on_path * sums->launches * window->rows->launch_cost_ns;
    if (window->rows->launch_cost_ns > 0) {
        cost_ns += sums->launches * graph_cost_ns(window->rows);
    }
    cost_ns = fmin(cost_ns, MOST_SHARE * sums->time_ns);
    for (size_t i = 0; i < GPUI_COUNT_OF(buckets); i++) {
        sums->tracing_ns += gpui_take(&sums->bucket_ns[buckets[i]], cost_ns - sums->tracing_ns);
    }
    sums->time_ns -= sums->tracing_ns;
    gpui_take(&sums->steady_ns, sums->tracing_ns);
}

double gpui_whole_cost_ns(const struct gpui_profile *profile) {
    const struct gpui_process *process = profile->process;
    if (gpui_has_summaries(process) || profile->windows.parts.count || gpui_is_narrowed(process)) {
        return 0;
    }
    return gpui_ratio(
        (double)process->header.cost_ns,
        (double)gpui_process_count(process, 1 << GPUI_CALL_LAUNCH | 1 << GPUI_CALL_COPY));
}

double gpui_whole_graph_cost_ns(const struct gpui_profile *profile,
                                const struct gpui_profile *other) {
    const struct gpui_header *theirs = &other->process->header;
    uint64_t assumed_ns = profile->process->header.graph_cost_ns;
    bool is_measured = other->launches.graphs && theirs->flags & GPUI_GRAPH_NODES;
    return (double)(assumed_ns && is_measured ? theirs->graph_cost_ns : assumed_ns);
}
