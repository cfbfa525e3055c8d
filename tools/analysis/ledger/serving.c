#include "tools/analysis/ledger/serving.h"

#include <math.h>

// A loop that keeps to a fixed rate sleeps less when its work takes longer, by at least this share
// of the work.
#define MIN_PACING_SHARE 0.1

// Idle times that differ by less than this factor are alike.
#define LIKE_LOAD_RATIO 1.25

static bool is_server(const struct gpui_ledger *ledger) {
    double idle_ns = ledger->sums.bucket_ns[GPUI_BUCKET_IDLE];
    // A rank that sleeps unevenly holds the others up.
    bool is_rank = ledger->profile->process->header.world_size > 1;
    return (gpui_has_requests(ledger->steps) && !gpui_waits_for_loader(ledger)) ||
           (idle_ns > GPUI_MIN_IDLE_SHARE * ledger->sums.time_ns &&
            (ledger->sums.request_ns > idle_ns / 2 ||
             (ledger->steps->pause_variation > GPUI_MIN_VARIATION && !is_rank)));
}

void gpui_recognise_server(struct gpui_ledger *ledger) {
    if (is_server(ledger)) {
        gpui_set_idle_time_aside(ledger);
    }
}

void gpui_recognise_servers(struct gpui_ledger *alone, struct gpui_ledger *shared) {
    double idle_before_ns = gpui_per_step(alone, alone->sums.bucket_ns[GPUI_BUCKET_IDLE]);
    double idle_ns = gpui_per_step(shared, shared->sums.bucket_ns[GPUI_BUCKET_IDLE]);
    double work_before_ns = gpui_step_ns(alone) - idle_before_ns;
    double work_growth_ns = gpui_step_ns(shared) - idle_ns - work_before_ns;
    double least_ns = MIN_PACING_SHARE * work_before_ns;
    bool paced =
        idle_before_ns - idle_ns > fmax(least_ns, fmin(idle_before_ns, work_growth_ns) / 2) &&
        work_growth_ns > least_ns;
    if (is_server(alone) || is_server(shared) || paced) {
        gpui_set_idle_time_aside(alone);
        gpui_set_idle_time_aside(shared);
    }
}

bool gpui_has_lighter_load(const struct gpui_ledger *ledger, const struct gpui_ledger *baseline) {
    return gpui_per_step(ledger, ledger->idle_ns) >
           LIKE_LOAD_RATIO * gpui_per_step(baseline, baseline->idle_ns);
}

double gpui_tail_ns(const struct gpui_ledger *ledger) {
    const struct gpui_durations *services = &ledger->steps->services;
    if (!ledger->serves || !gpui_has_period(ledger->steps) || !services->count) {
        return 0;
    }
    // Host work before a request's first call lies in the gap, and is put back at its mean.
    double uncounted_ns = fmax(0, gpui_step_ns(ledger) - gpui_durations_mean_ns(services));
    return gpui_durations_percentile_ns(services, 0.99) + uncounted_ns;
}
