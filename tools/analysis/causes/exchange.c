// exchange: it spends more time moving data between ranks than the baseline did.
#include "tools/analysis/causes/cause.h"
#include "tools/analysis/phrases.h"

static double staged_ns(const struct gpui_ledger *ledger) {
    const struct gpui_staging *staging = &ledger->profile->transfers.staging;
    double sum_ns = 0;
    for (size_t i = 0; i < staging->passages.count; i++) {
        sum_ns += ledger->sums.exposure.passage_ns[i];
    }
    return gpui_per_step(ledger, sum_ns);
}

void gpui_cause_exchange(struct gpui_excess *excess, struct gpui_finding *finding) {

    double transfer_ns =
        gpui_claim(excess, GPUI_POOL_EXCHANGE, GPUI_NOW(excess, bucket_ns[GPUI_BUCKET_EXCHANGE]));
    double copies_ns =
        gpui_claim(excess, GPUI_POOL_COPY,
                   staged_ns(excess->ledger) - staged_ns(excess->baseline) - excess->staging_ns);
    finding->ns_per_step = transfer_ns + copies_ns;
    if (transfer_ns > 0) {
        gpui_say(
            &finding->evidence,
            "Its exchanges with other ranks take %s a step that no kernel hides, against %s in "
            "the baseline.",
            gpui_time_phrase(GPUI_NOW(excess, bucket_ns[GPUI_BUCKET_EXCHANGE])).text,
            gpui_time_phrase(GPUI_BEFORE(excess, bucket_ns[GPUI_BUCKET_EXCHANGE])).text);
    }
    if (copies_ns > 0) {
        gpui_say(&finding->evidence, "Copies of the data for other GPUs take %s more.",
                 gpui_time_phrase(copies_ns).text);
    }
    gpui_say(&finding->advice, "Exchange less or less often, as with more work for each rank in a "
                               "step, or overlap the exchange with kernels.");
}
