// gpu-sharing: under MPS or MIG, the job's kernels ran beside another process's, and stretched.
#include <string.h>

#include "tools/analysis/causes/blame.h"

static void claim(struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    const struct gpui_gpu_sums *gpu = &ledger->sums.gpu;
    if (!ledger->rows->gpu.side_by_side) {
        return;
    }
    bool under_mps = strcmp(ledger->rows->gpu.side_by_side, "MPS") == 0;
    double beside_ns = gpu->loss.bound_ns + gpu->loss.waited_ns;
    finding->ns_per_step = gpui_claim_gpu_loss(excess);
    gpui_blame(excess, finding, GPUI_GPU, 1, under_mps ? GPUI_BLAME_OTHERS : GPUI_BLAME_SUSPECTS);
    finding->is_seen = beside_ns > GPUI_NOTABLE_SHARE * ledger->sums.time_ns;
}

const struct gpui_cause gpui_cause_gpu_sharing = {
    .name = "gpu-sharing", .origin = GPUI_FROM_OUTSIDE, .claim = claim};
