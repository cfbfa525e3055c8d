// The baseline that other rows of the same job give, once their work is matched.
#include <math.h>

#include "tools/analysis/baseline/baseline.h"

// Launches whose mean sizes differ by less than this are the same work.
#define SIZE_TOLERANCE 0.1

// How far the same work's time differs: on the GPU, and on the host between runs.
#define GPU_VARIATION 0.03
#define HOST_VARIATION_BETWEEN_RUNS 0.25

// A launch measures uneven work only to this share, and where its size is other too, to this.
#define UNEVEN_ERROR 0.12
#define OTHER_WORK_ERROR 0.4

// A rival on the GPU can go unseen for some seconds, and then rows only seem quiet.
#define SURELY_QUIET_NS (5.0 * GPUI_SECOND)

static double work_of(const struct gpui_ledger *ledger) {
    return ledger->sums.launches > 0 ? ledger->sums.launches : ledger->units;
}

static double gpu_work_ns(const struct gpui_ledger *ledger) {
    const double *bucket_ns = ledger->sums.bucket_ns;
    return bucket_ns[GPUI_BUCKET_KERNEL] + bucket_ns[GPUI_BUCKET_COPY] +
           bucket_ns[GPUI_BUCKET_GPU_WAIT];
}

static bool has_same_sizes(const struct gpui_ledger *a, const struct gpui_ledger *b) {
    double a_size = gpui_ratio(a->sums.launched_threads, work_of(a));
    double b_size = gpui_ratio(b->sums.launched_threads, work_of(b));
    return fabs(a_size - b_size) <= SIZE_TOLERANCE * b_size;
}

// With no GPU times, the replay guesses what rivals took of the waits. NVML may have seen far less.
static bool rests_on_guess(const struct gpui_ledger *ledger, double saved_ns) {
    double guessed_ns = ledger->sums.gpu.wait_lost_ns;
    double seen_ns = 0;
    for (size_t i = 0; i < ledger->uses.list.count; i++) {
        const struct gpui_process_use *entry = &ledger->uses.list.items[i];
        seen_ns +=
            entry->process != ledger->process_table->job ? entry->use.activity.gpu_use_ns : 0;
    }
    return seen_ns > 0 && 2 * seen_ns < guessed_ns && 2 * guessed_ns > saved_ns;
}

struct estimate {
    double step_ns;
    double error_ns;
};

static struct estimate match(const struct gpui_ledger *own, const struct gpui_ledger *reference,
                             enum gpui_baseline_source source, bool same_sizes) {
    double scale = gpui_per_step(own, gpui_ratio(work_of(own), work_of(reference)));
    double gpu_ns = scale * gpu_work_ns(reference);
    double host_ns = fmax(0, scale * gpui_busy_ns(reference) - gpu_ns);
    bool is_even = own->steps->period.length && same_sizes;
    double error_ns =
        (source == GPUI_QUIET_ROWS ? GPUI_HOST_VARIATION : HOST_VARIATION_BETWEEN_RUNS) * host_ns;
    if (!is_even && !own->coarse) { // its own kernels are the best measure of their work
        gpu_ns = gpui_per_step(own, gpu_work_ns(own));
        error_ns += (same_sizes ? UNEVEN_ERROR : OTHER_WORK_ERROR) * host_ns;
    } else if (!is_even) {
        error_ns += (same_sizes ? UNEVEN_ERROR : OTHER_WORK_ERROR) * (host_ns + gpu_ns);
    }
    return (struct estimate){gpu_ns + host_ns, error_ns + GPU_VARIATION * gpu_ns};
}

struct gpui_baseline gpui_matched_baseline(const struct gpui_ledger *ledger,
                                           const struct gpui_ledger *reference,
                                           enum gpui_baseline_source source) {
    struct gpui_baseline replay = gpui_replay_baseline(ledger);
    struct gpui_baseline baseline = gpui_replay_baseline(reference);
    baseline.source = source;
    baseline.same_work = has_same_sizes(ledger, reference);
    double doubt = gpui_ratio(baseline.most_ns - gpui_step_ns(&baseline.ledger),
                              gpui_step_ns(&baseline.ledger));
    struct estimate matched = match(&replay.ledger, &baseline.ledger, source, baseline.same_work);
    matched.error_ns += doubt * matched.step_ns;
    double replayed_ns = gpui_step_ns(&replay.ledger);
    bool sees_more = matched.step_ns + matched.error_ns < replayed_ns;
    bool is_surer =
        2 * matched.error_ns < replay.most_ns - replay.least_ns && matched.step_ns < replay.most_ns;
    bool refutes = source == GPUI_QUIET_ROWS && baseline.same_work &&
                   gpui_busy_ns(reference) > SURELY_QUIET_NS && matched.step_ns > replayed_ns &&
                   rests_on_guess(ledger, gpui_busy_ns(ledger) - gpui_busy_ns(&replay.ledger));
    if (matched.step_ns <= 0 || !(sees_more || is_surer || refutes)) {
        bool agrees = fabs(matched.step_ns - replayed_ns) <= matched.error_ns;
        replay.source = agrees ? source : GPUI_REPLAY;
        return replay;
    }
    baseline.ledger.units = gpui_busy_ns(&baseline.ledger) / matched.step_ns;
    baseline.least_ns = matched.step_ns - matched.error_ns;
    baseline.most_ns =
        fmin(matched.step_ns + matched.error_ns, refutes ? INFINITY : replay.most_ns);
    baseline.kernels.stretch_ns =
        gpui_per_step(ledger, ledger->sums.bucket_ns[GPUI_BUCKET_KERNEL]) -
        gpui_per_step(&baseline.ledger, baseline.ledger.sums.bucket_ns[GPUI_BUCKET_KERNEL]);
    return baseline;
}
