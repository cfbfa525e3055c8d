// unsplit-work: more ranks share the same work, but a rank's part of it did not shrink in step.
#include "tools/analysis/causes/findings.h"

static void claim(struct gpui_excess *excess, struct gpui_finding *finding) {
    if (excess->baseline->split <= 1) {
        return;
    }
    // At most what the baseline really took; more than that has another cause.
    double more = excess->baseline->split - 1;
    const double *ideal_ns = excess->baseline->sums.bucket_ns;
    double scale = gpui_per_step(excess->baseline, more);
    double gpu_ns = gpui_claim_stretch(excess, scale * ideal_ns[GPUI_BUCKET_KERNEL]) +
                    gpui_claim(excess, GPUI_POOL_COPY, scale * ideal_ns[GPUI_BUCKET_COPY]) +
                    gpui_claim(excess, GPUI_POOL_QUEUED, scale * ideal_ns[GPUI_BUCKET_QUEUED]) +
                    gpui_claim(excess, GPUI_POOL_GPU_WAIT, scale * ideal_ns[GPUI_BUCKET_GPU_WAIT]);
    double host_ns = gpui_claim_on_core(excess, scale * (ideal_ns[GPUI_BUCKET_ON_CORE] +
                                                         ideal_ns[GPUI_BUCKET_IN_CALL])) +
                     gpui_claim(excess, GPUI_POOL_LOADER, scale * ideal_ns[GPUI_BUCKET_LOADER]);
    finding->ns_per_step = gpu_ns + host_ns;
    finding->part = gpui_ratio(host_ns, finding->ns_per_step);
}

const struct gpui_cause gpui_cause_unsplit_work = {
    .name = "unsplit-work", .origin = GPUI_FROM_PROGRAM, .claim = claim};
