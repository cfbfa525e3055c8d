// The sentences of unsplit-work.
#include "tools/output/sentences/wording.h"

static void explain(const struct gpui_finding *finding, struct gpui_explanation *words) {
    double host_ns = finding->part * finding->ns_per_step;
    gpui_say(&words->evidence,
             "With %.3g times the GPUs, a step's work on the GPU takes %s more than its share of "
             "the baseline's, and that on the host %s more.",
             finding->baseline->split, gpui_time_phrase(finding->ns_per_step - host_ns).text,
             gpui_time_phrase(host_ns).text);
    gpui_say(&words->advice, "Use a larger problem, or fewer ranks for each job. Every rank "
                             "repeats that part, or its kernels no longer fill the GPU.");
}

const struct gpui_wording gpui_wording_unsplit_work = {
    "part of its work is not split among the ranks", GPUI_SLOW_STEP, explain};
