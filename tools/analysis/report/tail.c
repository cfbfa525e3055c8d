#include "tools/analysis/report/tail.h"

struct gpui_assessment gpui_assess_tail(const struct gpui_ledger *ledger,
                                        const struct gpui_episodes *episodes) {
    const struct gpui_steps *steps = ledger->steps;
    struct gpui_selection slowest = {GPUI_WHOLE_RUN.when,
                                     (unsigned)ledger->serves << GPUI_TAIL_ROW};
    struct gpui_assessment tail = gpui_assess(
        ledger->rows, slowest, true, episodes->source == GPUI_REPLAY ? NULL : &episodes->reference,
        episodes->source, NULL);
    double mean_ns = 0;
    for (size_t i = 0; i < steps->slowest.count; i++) {
        mean_ns += gpui_length_ns(steps->slowest.items[i]) / (double)steps->slowest.count;
    }
    // Where requests overlap, these rows hold others too, which lose the same share.
    for (size_t i = 0; i < tail.findings.count; i++) {
        tail.findings.items[i].ns_per_step *= gpui_ratio(mean_ns, gpui_step_ns(&tail.ledger));
    }
    return tail;
}
