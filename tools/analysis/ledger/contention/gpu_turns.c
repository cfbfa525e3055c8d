#include "tools/analysis/ledger/contention/gpu_turns.h"

#include <math.h>

// The job's own time on the GPU in `span_ns`, which begin with `first_wait_ns` for a turn.
static double own_time_ns(double span_ns, double first_wait_ns, double away_ns) {
    double left_ns = fmax(0, span_ns - first_wait_ns);
    double rounds = floor(left_ns / (away_ns + GPUI_TURN_NS));
    return rounds * GPUI_TURN_NS + fmin(GPUI_TURN_NS, left_ns - rounds * (away_ns + GPUI_TURN_NS));
}

double gpui_lost_in_wait_ns(const struct gpui_profile *profile, const struct gpui_segment *wait,
                            uint64_t from_ns, double rivals) {
    const struct gpui_backlog *backlog = &wait->backlog;
    if (!backlog->since_ns) {
        return 0;
    }
    uint64_t start_ns = gpui_max(from_ns, backlog->since_ns);
    double span_ns = (double)gpui_between(start_ns, wait->end_ns);
    double away_ns = rivals * GPUI_TURN_NS + (rivals + 1) * GPUI_SWITCH_NS;
    // The rivals got the GPU when the job ran out of work. Long after, it comes at any moment.
    double idle_ns = (double)gpui_between(from_ns, start_ns);
    double own_ns =
        own_time_ns(span_ns, idle_ns < away_ns ? away_ns - idle_ns : away_ns / 2, away_ns);
    // The same work, done in less than a rival's turn, waited for a switch at most.
    double fastest_ns = backlog->awaited ? (double)gpui_fastest_backlog_ns(profile, backlog) : 0;
    if (fastest_ns > 0 && start_ns == backlog->since_ns) {
        own_ns = fastest_ns + idle_ns < GPUI_TURN_NS ? fastest_ns : fmin(own_ns, fastest_ns);
    }
    return fmax(0, span_ns - fmax(own_ns, (double)gpui_between(start_ns, wait->start_ns)));
}
