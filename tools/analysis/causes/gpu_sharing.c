// gpu-sharing: under MPS or MIG, the job's kernels ran beside another process's, and stretched.
#include <string.h>

#include "tools/analysis/causes/blame.h"
#include "tools/analysis/causes/cause.h"
#include "tools/analysis/causes/gpu_loss.h"
#include "tools/analysis/causes/pid_advice.h"

// Kernels that overlap a neighbour's for this much of the run are worth a note.
#define MIN_NOTABLE_SHARE 0.1

void gpui_cause_gpu_sharing(struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    const struct gpui_gpu_sums *gpu = &ledger->sums.gpu;
    if (!ledger->rows->gpu.side_by_side) {
        return;
    }
    bool under_mps = strcmp(ledger->rows->gpu.side_by_side, "MPS") == 0;
    double beside_ns = gpu->loss.bound_ns + gpu->loss.waited_ns;
    finding->ns_per_step = gpui_take_gpu_loss(excess);
    gpui_blame(excess, finding, GPUI_GPU, 1, under_mps ? GPUI_BLAME_OTHERS : GPUI_BLAME_SUSPECTS);
    gpui_finding_rank_culprits(finding);
    gpui_name_shared_gpu(
        ledger, ledger->rows->gpu.device, finding,
        under_mps
            ? " under MPS, where kernels run side by side and share the multiprocessors and memory."
            : " under MIG, whose instances share the card's power and link.");
    gpui_say(&finding->evidence, "For %.0f%% of the run, its work was under way beside theirs.",
             gpui_percent_of_run(ledger, beside_ns));
    if (!gpui_advise_spare_gpu(ledger, &finding->advice)) {
        gpui_say(
            &finding->advice, "%s",
            under_mps
                ? "Bound the neighbour's part: start it with "
                  "`CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=25`, or run the jobs one after the other."
                : "Ask for a whole GPU, or run the jobs one after the other.");
    }
    gpui_advise_pause(excess, finding);
    finding->unpriced =
        beside_ns > MIN_NOTABLE_SHARE * ledger->sums.time_ns ? finding->cause : NULL;
}
