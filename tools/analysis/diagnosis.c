#include "tools/analysis/diagnosis.h"

#include <math.h>

#include "tools/analysis/causes/cause.h"

// Less than this of a step is not worth anyone's time, and two runs differ by about as much.
#define MIN_FINDING_SHARE 0.03

// Two standard errors of the difference of two runs as noisy as the baseline. The other run's own
// spread is not used: a neighbour that comes and goes would hide behind it.
#define NOISE_MULTIPLE (2 * M_SQRT2)

static const struct {
    gpui_cause *assess;
    const char *name;
} causes[] = {
#define GPUI_CAUSE(function, name) {function, name},
#include "tools/analysis/causes/causes.def"
};

static const enum gpui_pool pools[GPUI_BUCKETS] = {
    [GPUI_BUCKET_KERNEL] = GPUI_POOL_KERNEL,       [GPUI_BUCKET_COPY] = GPUI_POOL_COPY,
    [GPUI_BUCKET_QUEUED] = GPUI_POOL_QUEUED,       [GPUI_BUCKET_GPU_WAIT] = GPUI_POOL_GPU_WAIT,
    [GPUI_BUCKET_IN_CALL] = GPUI_POOL_AWAKE,       [GPUI_BUCKET_ON_CORE] = GPUI_POOL_AWAKE,
    [GPUI_BUCKET_RUNNABLE] = GPUI_POOL_AWAKE,      [GPUI_BUCKET_ASLEEP] = GPUI_POOL_ASLEEP,
    [GPUI_BUCKET_UNSAMPLED] = GPUI_POOL_UNSAMPLED,
};

double gpui_claim(struct gpui_case *inquiry, enum gpui_pool pool, double most_ns) {
    double claimed_ns = fmax(0, fmin(most_ns, inquiry->unclaimed_ns[pool]));
    inquiry->unclaimed_ns[pool] -= claimed_ns;
    return claimed_ns;
}

double gpui_noticeable_ns(const struct gpui_ledger *ledger, const struct gpui_ledger *baseline) {
    double noise_ns = baseline ? baseline->steps.noise * gpui_step_ns(baseline) : 0;
    return fmax(MIN_FINDING_SHARE * gpui_step_ns(ledger), NOISE_MULTIPLE * noise_ns);
}

// Returns the sum of the pools that grew.
static double fill_pools(struct gpui_case *inquiry) {
    for (int bucket = 0; bucket < GPUI_BUCKETS; bucket++) {
        inquiry->unclaimed_ns[pools[bucket]] +=
            gpui_per_step(inquiry->ledger, inquiry->ledger->bucket_ns[bucket]) -
            gpui_per_step(inquiry->baseline, inquiry->baseline->bucket_ns[bucket]);
    }
    double grown_ns = 0;
    for (int pool = 0; pool < GPUI_POOLS; pool++) {
        grown_ns += fmax(0, inquiry->unclaimed_ns[pool]);
    }
    return grown_ns;
}

static int by_time_falling(const void *left, const void *right) {
    return GPUI_ORDER(((const struct gpui_finding *)right)->ns_per_step,
                      ((const struct gpui_finding *)left)->ns_per_step);
}

gpui_findings gpui_diagnose(const struct gpui_ledger *ledger, const struct gpui_ledger *baseline,
                            gpui_notes *notes) {
    gpui_findings findings = {0};
    struct gpui_case inquiry = {.ledger = ledger, .baseline = baseline, .notes = notes};
    double whole_ns = gpui_step_ns(ledger) - (baseline ? gpui_step_ns(baseline) : 0);
    double noticeable_ns = gpui_noticeable_ns(ledger, baseline);
    if (whole_ns <= noticeable_ns) {
        return findings;
    }
    // One wait can hide another: host work that was on the path alone gets done while the GPU is
    // taken. What shrank is set against what grew, so that the findings add up to the loss.
    double scale = baseline ? gpui_ratio(whole_ns, fill_pools(&inquiry)) : 1;
    for (size_t i = 0; i < GPUI_COUNT_OF(causes); i++) {
        struct gpui_finding finding = {.cause = causes[i].name};
        causes[i].assess(&inquiry, &finding);
        finding.ns_per_step *= scale;
        finding.share = fmin(1, finding.ns_per_step / whole_ns);
        if (finding.ns_per_step > noticeable_ns) {
            *GPUI_APPEND(findings) = finding;
        } else {
            gpui_finding_free(&finding);
        }
    }
    GPUI_SORT(findings, by_time_falling);
    return findings;
}
