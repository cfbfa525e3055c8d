#include "tools/analysis/ledger/contention/gpu_turns.h"

#include <math.h>

// An interruption is no shorter than this share of the usual ones.
#define MIN_AWAY_SHARE 0.3

enum {
    MIN_STARTS = 4 // that a share of starts needs
};

double gpui_presence_share(const struct gpui_presence *presence) {
    return presence->starts >= MIN_STARTS ? presence->delays / presence->starts : -1;
}

// Its grid does not tell all of a kernel's work: cuBLAS gives products of any size the same one.
double gpui_interrupted_ns(const struct gpui_turns *turns, double duration_ns, double fastest_ns,
                           double rivals) {
    double excess_ns = fastest_ns > 0 ? duration_ns - fastest_ns : 0;
    if (excess_ns < fmax(turns->switch_ns, MIN_AWAY_SHARE * turns->short_away_ns)) {
        return 0;
    }
    double most = ceil(duration_ns / (turns->turn_ns + turns->short_away_ns));
    double fitting = fmax(1, round(excess_ns / turns->short_away_ns));
    double long_away_ns =
        turns->long_away_ns > 0 ? turns->long_away_ns : gpui_away_ns(turns, rivals);
    return fmin(excess_ns, fmin(most, fitting) * long_away_ns);
}

// The job's own time on the GPU in `span_ns`, which begin with `first_wait_ns` for a turn.
static double own_time_ns(double span_ns, double first_wait_ns, double turn_ns, double away_ns) {
    double left_ns = fmax(0, span_ns - first_wait_ns);
    double rounds = floor(left_ns / (away_ns + turn_ns));
    return rounds * turn_ns + fmin(turn_ns, left_ns - rounds * (away_ns + turn_ns));
}

double gpui_lost_in_wait_ns(const struct gpui_profile *profile, const struct gpui_segment *wait,
                            uint64_t from_ns, double rivals) {
    const struct gpui_backlog *backlog = &wait->backlog;
    if (!backlog->since_ns) {
        return 0;
    }
    uint64_t start_ns = gpui_max(from_ns, backlog->since_ns);
    double span_ns = (double)gpui_between(start_ns, wait->end_ns);
    double turn_ns = profile->turns.turn_ns;
    double away_ns = gpui_away_ns(&profile->turns, rivals);
    // The rivals got the GPU when the job ran out of work. Long after, it comes at any moment.
    double idle_ns = (double)gpui_between(from_ns, start_ns);
    double own_ns =
        own_time_ns(span_ns, idle_ns < away_ns ? away_ns - idle_ns : away_ns / 2, turn_ns, away_ns);
    struct gpui_fastest_time fastest = gpui_fastest_backlog(&profile->fastest, backlog);
    if (backlog->awaited && fastest.count && start_ns == backlog->since_ns) {
        // The same work, done in less than a rival's turn, waited for a switch at most.
        double fastest_ns = (double)fastest.time_ns;
        bool ran_alone = fastest.count >= GPUI_MIN_RUNS && fastest_ns + idle_ns < turn_ns;
        // One rival can only double it. Beside several, the fastest run may have met some.
        ran_alone |= rivals <= 1 && gpui_has_run_alone(fastest);
        own_ns = ran_alone ? fastest_ns : fmin(own_ns, fastest_ns);
    }
    return fmax(0, span_ns - fmax(own_ns, (double)gpui_between(start_ns, wait->start_ns)));
}
