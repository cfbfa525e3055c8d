// The sentences of gpu-sharing.
#include <string.h>

#include "tools/output/advice/gpus.h"
#include "tools/output/advice/pids.h"
#include "tools/output/sentences/wording.h"

static void explain(const struct gpui_finding *finding, struct gpui_explanation *words) {
    const struct gpui_ledger *ledger = finding->ledger;
    bool under_mps = strcmp(ledger->rows->gpu.side_by_side, "MPS") == 0;
    double beside_ns = ledger->sums.gpu.loss.bound_ns + ledger->sums.gpu.loss.waited_ns;
    gpui_say_shared_gpu(
        finding,
        under_mps
            ? " under MPS, where kernels run side by side and share the multiprocessors and memory."
            : " under MIG, whose instances share the card's power and link.",
        &words->evidence);
    gpui_say(&words->evidence, "For %.0f%% of the time, its work was under way beside theirs.",
             gpui_percent_of_run(ledger, beside_ns));
    if (!gpui_advise_spare_gpu(ledger, &words->advice)) {
        gpui_say(
            &words->advice, "%s",
            under_mps
                ? "Limit the neighbour's part: start it with "
                  "`CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=25`, or run the jobs one after the other."
                : "Ask for a whole GPU, or run the jobs one after the other.");
    }
    gpui_advise_pause(finding, words);
}

const struct gpui_wording gpui_wording_gpu_sharing = {"its kernels share the GPU", GPUI_SLOW_KERNEL,
                                                      explain};
