#include "tools/analysis/diagnosis.h"

#include <math.h>
#include <string.h>

#include "tools/analysis/causes/cause.h"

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

static bool is_same_job(const struct gpui_process *a, const struct gpui_process *b, bool exactly) {
    const struct gpui_header *x = &a->header;
    const struct gpui_header *y = &b->header;
    return x->rank == y->rank && strcmp(x->label, y->label) == 0 && gpui_same_program(a, b) &&
           (!exactly || strcmp(x->command, y->command) == 0);
}

// For each neighbour, the one that it was in the baseline. Those with equal commands choose first.
static gpui_processes match_neighbours(const gpui_processes *now, const gpui_processes *before) {
    gpui_processes matches = {0};
    for (size_t i = 0; i < now->count; i++) {
        (void)GPUI_APPEND(matches);
    }
    bool *taken = gpui_allocate(before->count, sizeof *taken);
    for (int exactly = 1; exactly >= 0; exactly--) {
        for (size_t i = 0; i < matches.count; i++) {
            for (size_t j = 0; !matches.items[i] && j < before->count; j++) {
                if (!taken[j] && is_same_job(now->items[i], before->items[j], exactly)) {
                    matches.items[i] = before->items[j];
                    taken[j] = true;
                }
            }
        }
    }
    free(taken);
    return matches;
}

const struct gpui_process *gpui_in_baseline(const struct gpui_case *inquiry,
                                            const struct gpui_process *neighbour) {
    for (size_t i = 0; i < inquiry->old_neighbours.count; i++) {
        if (inquiry->ledger->neighbours.items[i] == neighbour) {
            return inquiry->old_neighbours.items[i];
        }
    }
    return NULL;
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

// Shares are of `whole_ns`, and each cause's time is multiplied by `scale`.
static gpui_findings assess_causes(struct gpui_case *inquiry, double whole_ns, double scale,
                                   double noise_ns) {
    gpui_findings findings = {0};
    double least_ns = fmax(GPUI_MIN_FINDING_SHARE * gpui_step_ns(inquiry->ledger), noise_ns);
    for (size_t i = 0; whole_ns > least_ns && i < GPUI_COUNT_OF(causes); i++) {
        struct gpui_finding finding = {.cause = causes[i].name};
        causes[i].assess(inquiry, &finding);
        finding.ns_per_step *= scale;
        finding.share = fmin(1, finding.ns_per_step / whole_ns);
        if (finding.ns_per_step > least_ns) {
            *GPUI_APPEND(findings) = finding;
        } else {
            gpui_finding_free(&finding);
        }
    }
    GPUI_SORT(findings, by_time_falling);
    return findings;
}

gpui_findings gpui_diagnose(const struct gpui_ledger *ledger, gpui_notes *notes) {
    struct gpui_case inquiry = {.ledger = ledger, .notes = notes};
    return assess_causes(&inquiry, gpui_step_ns(ledger), 1, 0);
}

gpui_findings gpui_diagnose_against(const struct gpui_ledger *ledger,
                                    const struct gpui_ledger *baseline, double stretch_ns,
                                    gpui_notes *notes) {
    struct gpui_case inquiry = {.ledger = ledger,
                                .baseline = baseline,
                                .notes = notes,
                                .old_neighbours =
                                    match_neighbours(&ledger->neighbours, &baseline->neighbours)};
    double lost_ns = gpui_step_ns(ledger) - gpui_step_ns(baseline);
    // One wait can hide another: host work that was on the path alone gets done while the GPU is
    // taken. What shrank is set against what grew, so that the findings add up to the loss.
    double scale = gpui_ratio(lost_ns, fill_pools(&inquiry));
    inquiry.unclaimed_ns[GPUI_POOL_KERNEL] =
        fmin(inquiry.unclaimed_ns[GPUI_POOL_KERNEL], stretch_ns);
    // As between two runs like the baseline. A cause has evidence of its own, so neither a pause
    // there nor a neighbour that comes and goes here may hide it.
    double noise_ns =
        GPUI_SIGNIFICANT_ERRORS * M_SQRT2 * baseline->steps.noise.usual * gpui_step_ns(baseline);
    gpui_findings findings = assess_causes(&inquiry, lost_ns, scale, noise_ns);
    free(inquiry.old_neighbours.items);
    return findings;
}
