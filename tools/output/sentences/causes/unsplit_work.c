// The sentences of unsplit-work.
#include "tools/analysis/causes/unsplit_work.h"
#include "tools/output/sentences/wording.h"

static void explain(const struct gpui_finding *finding, struct gpui_explanation *words) {
    const struct gpui_unsplit_work *work = finding->facts;
    gpui_say(&words->evidence,
             "With %.3g times the GPUs, a step's work on the GPU takes %s more than its share of "
             "the baseline's, and that on the host %s more.",
             finding->baseline->split, gpui_time_phrase(work->gpu_ns).text,
             gpui_time_phrase(work->host_ns).text);
    gpui_say(&words->advice, "Use a larger problem, or fewer ranks for each job. Every rank "
                             "repeats that part, or its kernels no longer fill the GPU.");
}

const struct gpui_wording gpui_wording_unsplit_work = {
    "part of its work is not split among the ranks", explain};
