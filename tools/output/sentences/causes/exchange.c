// The sentences of exchange.
#include "tools/output/sentences/wording.h"

static void explain(const struct gpui_finding *finding, struct gpui_explanation *words) {
    double copies_ns = finding->part * finding->ns_per_step;
    if (finding->part < 1) {
        gpui_say(
            &words->evidence,
            "Its exchanges with other ranks take %s a step that no kernel hides, against %s in "
            "the baseline.",
            gpui_time_phrase(GPUI_NOW(finding, bucket_ns[GPUI_BUCKET_EXCHANGE])).text,
            gpui_time_phrase(GPUI_BEFORE(finding, bucket_ns[GPUI_BUCKET_EXCHANGE])).text);
    }
    if (copies_ns > 0) {
        gpui_say(&words->evidence, "Copies of the data for other GPUs take %s more.",
                 gpui_time_phrase(copies_ns).text);
    }
    gpui_say(&words->advice, "Exchange less or less often, as with more work for each rank in a "
                             "step, or overlap the exchange with kernels.");
}

const struct gpui_wording gpui_wording_exchange = {"it exchanges data with other ranks",
                                                   GPUI_LONG_EXCHANGE, explain};
