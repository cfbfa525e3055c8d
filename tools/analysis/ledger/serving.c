#include "tools/analysis/ledger/serving.h"

#include <math.h>

// A loop that keeps to a fixed rate sleeps less when its work takes longer, by at least this share
// of the work.
#define MIN_PACING_SHARE 0.1

bool gpui_is_server(const struct gpui_ledger *ledger) {
    double idle_ns = ledger->sums.bucket_ns[GPUI_BUCKET_IDLE];
    // A rank that sleeps unevenly holds the others up.
    bool is_rank = ledger->profile->process->header.world_size > 1;
    return (gpui_has_requests(ledger->steps) && !gpui_waits_for_loader(ledger)) ||
           (idle_ns > GPUI_MIN_IDLE_SHARE * ledger->sums.time_ns &&
            (ledger->sums.request_ns > idle_ns / 2 ||
             (ledger->steps->pause_variation > GPUI_MIN_VARIATION && !is_rank)));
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
    if (gpui_is_server(alone) || gpui_is_server(shared) || paced) {
        gpui_set_idle_time_aside(alone);
        gpui_set_idle_time_aside(shared);
    }
}
