// Estimates what untraced processes took of a GPU, from the marks that their turns leave in the
// job's own times.
#include <math.h>

#include "tools/analysis/ledger/contention/gpu.h"

// Work can also wait this long for an event or a module, so with no sign from NVML only longer
// waits count.
#define LONG_WAIT_NS (1000.0 * GPUI_US)

// Delays that add up to less of the run than this are not the marks of a rival.
#define MIN_MARKED_SHARE 0.005

// A job that never lets the GPU rest shows no delays. Then NVML must have seen this much of others.
#define MIN_USE_SHARE 0.2
#define RESTLESS_SHARE 0.9

// A fair share leaves out the switches, and is only a guess at how many take turns.
#define TURN_MARGIN 1.3

// A share of a few starts is rough, and a rival's burst tends to end before the job's next start.
#define PRESENCE_MARGIN 6
#define MAX_ALLOWANCE_NS (50.0 * GPUI_MS)

// What long kernels lost beyond their share is remembered up to the length of this many.
#define SURPLUS_KERNELS 4

// NVML's few samples of who runs are weighed against this much time of equal shares.
#define PRIOR_NS (2.0 * GPUI_SECOND)

static double count_rivals(const struct gpui_gpu_clients *clients) {
    return gpui_fmax(clients->unnamed + clients->working, 1);
}

static double fair_share(const struct gpui_gpu_clients *clients) {
    return count_rivals(clients) / (count_rivals(clients) + 1);
}

// Kernels that vary by themselves must not be put down to a rival who is seldom there.
static double limit_by_presence(struct gpui_gpu_contention *contention,
                                const struct gpui_gpu_clients *clients, double length_ns,
                                double lost_ns) {
    double presence = gpui_presence_share(&contention->presence);
    if (presence < 0) {
        return lost_ns;
    }
    double allowed_ns = gpui_fmin(contention->allowance_ns, MAX_ALLOWANCE_NS) +
                        PRESENCE_MARGIN * presence * fair_share(clients) * length_ns;
    contention->allowance_ns = gpui_fmax(0, allowed_ns - lost_ns);
    return gpui_fmin(lost_ns, allowed_ns);
}

static double likely_share(const struct gpui_gpu_contention *contention,
                           const struct gpui_gpu_clients *clients) {
    double away = gpui_away_share((double)clients->turns.held_ns, (double)clients->turns.away_ns);
    if (away >= 0) {
        return away;
    }
    double presence = gpui_presence_share(&contention->presence);
    if (presence >= 0) {
        return presence * fair_share(clients);
    }
    double own_ns = contention->window->rows->process_table->job->gpu_use_ns;
    double seen =
        (clients->use_ns + PRIOR_NS * fair_share(clients)) / (clients->use_ns + own_ns + PRIOR_NS);
    // The job's own idle time counts as theirs too, so their share is never above the fair one.
    return clients->use_ns > 0 ? fmin(seen, fair_share(clients)) : fair_share(clients);
}

static double lose_in_kernel(struct gpui_gpu_contention *contention,
                             const struct gpui_gpu_clients *clients,
                             const struct gpui_segment *segment, double traced_ns,
                             double traced_overlap_ns) {
    double length_ns = (double)(segment->end_ns - segment->start_ns);
    double duration_ns = (double)segment->work.span.duration_ns;
    double fastest_ns = (double)segment->fastest->time_ns;
    const struct gpui_turns *turns = &contention->profile->turns;
    double turn_ns = gpui_longest_turn_ns(turns);
    // The marks that a rival leaves say nothing of the time when only idle contexts are there.
    bool rival_is_away = contention->saw_untraced_use && clients->use_ns <= 0 &&
                         clients->unnamed <= 0 && !clients->turns.away_ns;
    double bound_ns =
        fastest_ns > 0 ? gpui_fmin(length_ns, duration_ns - fastest_ns) - traced_ns : 0;
    bound_ns = bound_ns >= turns->switch_ns && !rival_is_away ? bound_ns : 0;
    double lost_ns = bound_ns;
    if (!contention->sharing->side_by_side) {
        if (lost_ns > 0) {
            lost_ns = fmin(lost_ns, gpui_interrupted_ns(turns, duration_ns - traced_ns, fastest_ns,
                                                        count_rivals(clients)));
        }
        lost_ns = limit_by_presence(contention, clients, length_ns, lost_ns);
    }
    contention->sums->long_interruptions_ns +=
        lost_ns >= LONG_WAIT_NS && fastest_ns < turn_ns ? lost_ns : 0;
    if (contention->sharing->side_by_side) {
        bound_ns = length_ns - traced_overlap_ns;
    } else if (!rival_is_away && duration_ns > turn_ns &&
               (fastest_ns <= 0 || fastest_ns > turn_ns) &&
               !gpui_has_run_alone(*segment->fastest)) {
        // Beside a traced rival's long kernel, an untraced client shows only through NVML.
        double open_ns = length_ns - (clients->use_ns > 0 ? traced_ns : traced_overlap_ns);
        double shared_ns = open_ns * likely_share(contention, clients);
        // A rival that comes and goes takes more than that of one kernel, and none of the next.
        double surplus_ns = contention->surplus_ns + bound_ns - shared_ns;
        contention->surplus_ns = fmax(0, fmin(surplus_ns, SURPLUS_KERNELS * duration_ns));
        lost_ns = bound_ns + fmax(0, -surplus_ns);
        contention->sums->shared_out_ns += surplus_ns < 0 ? lost_ns : 0;
        bound_ns = fmin(open_ns, TURN_MARGIN * fmax(lost_ns, open_ns * fair_share(clients)));
    }
    contention->sums->to_untraced.stretched_ns += lost_ns;
    contention->sums->to_untraced.bound_ns += gpui_fmax(bound_ns, lost_ns);
    contention->sums->to_untraced.interruptions += lost_ns > 0;
    return contention->sharing->side_by_side ? bound_ns : lost_ns;
}

static double lose_in_wait(struct gpui_gpu_contention *contention,
                           const struct gpui_gpu_clients *clients,
                           const struct gpui_segment *segment, double traced_ns) {
    double lost_ns = (double)(segment->end_ns - segment->start_ns) - traced_ns;
    bool seen_at_work = clients->use_ns > 0 || clients->turns.away_ns;
    // Only a QUEUED segment is sure to be a wait for the GPU, and a large copy takes no turns.
    if (lost_ns < (seen_at_work ? contention->profile->turns.switch_ns : LONG_WAIT_NS) ||
        gpui_fills_link(&segment->work) ||
        (!seen_at_work && (segment->kind != GPUI_SEGMENT_QUEUED || traced_ns > 0))) {
        return 0;
    }
    gpui_count_delay(&contention->sums->to_untraced, segment->kind, lost_ns);
    return lost_ns;
}

double gpui_lose_to_untraced(struct gpui_gpu_contention *contention,
                             const struct gpui_gpu_clients *clients,
                             const struct gpui_segment *segment, double traced_ns,
                             double traced_overlap_ns) {
    // Without NVML's list there are only the marks, and kernels that run side by side leave none.
    if (!clients->named.count && clients->unnamed <= 0 &&
        (clients->listed || contention->sharing->side_by_side)) {
        return 0;
    }
    double lost_ns =
        segment->kind == GPUI_SEGMENT_KERNEL
            ? lose_in_kernel(contention, clients, segment, traced_ns, traced_overlap_ns)
            : lose_in_wait(contention, clients, segment, traced_ns);
    if (lost_ns > 0) {
        gpui_suspect_clients(clients, &contention->window->uses,
                             contention->window->rows->process_table, GPUI_GPU, lost_ns);
    }
    return lost_ns;
}

double gpui_settle_with_untraced(struct gpui_gpu_sums *sums, struct gpui_uses *uses,
                                 const struct gpui_process_table *process_table, bool side_by_side,
                                 double time_ns) {
    const struct gpui_gpu_loss *theirs = &sums->to_untraced;
    double least_ns = MIN_MARKED_SHARE * time_ns;
    bool restless = sums->kernel_ns > RESTLESS_SHARE * time_ns;
    bool marked = theirs->queued_ns + theirs->hidden_ns > least_ns ||
                  (sums->away_ns > least_ns && sums->loss.stretched_ns <= 0) ||
                  (sums->untraced_working_ns > 0 && sums->long_interruptions_ns > least_ns) ||
                  (restless && sums->untraced_working_ns > MIN_USE_SHARE * time_ns);
    if (!marked && !side_by_side && theirs->waited_ns <= 0) {
        double left_out_ns = theirs->queued_ns + theirs->stretched_ns;
        sums->to_untraced = (struct gpui_gpu_loss){0};
        sums->shared_out_ns = fmin(sums->shared_out_ns, sums->loss.stretched_ns);
        return left_out_ns;
    }
    gpui_add_fields(&sums->loss, theirs, sizeof *theirs);
    double in_kernels_ns = side_by_side ? theirs->bound_ns : theirs->stretched_ns;
    gpui_charge_untraced(uses, process_table, GPUI_GPU,
                         theirs->queued_ns + theirs->hidden_ns + in_kernels_ns + theirs->waited_ns,
                         marked && !side_by_side);
    return 0;
}
