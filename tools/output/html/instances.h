// Single moments of a run that show what a ledger only sums up, each with the call that it held up.
#ifndef GPUI_OUTPUT_HTML_INSTANCES_H
#define GPUI_OUTPUT_HTML_INSTANCES_H

#include "tools/analysis/causes/findings.h"
#include "tools/analysis/ledger/ledger.h"

struct gpui_instance {
    struct gpui_interval when; // empty: there is none
    const char *what;          // a constant, such as "Its work was ready, and did not run"
    uint64_t steps;            // if it is a stretch of steps, how many
    uint64_t tid;              // the thread that it held up; 0: any that submits work
    uint64_t correlation;      // of the GPU work that it is about; 0: none
};

struct gpui_instance_call {
    enum gpui_kind kind;
    union gpui_fields fields;
    const char *relation; // a constant; NULL: no call was found
    uint64_t stack;       // 0: none was recorded
    bool borrowed_stack;  // it is that of a like call, since few fast calls have their own
};

// One for each finding, in a new array, from the steady steps.
struct gpui_instance *gpui_worst_instances(const struct gpui_ledger *ledger,
                                           const gpui_findings *findings);

struct gpui_instance gpui_slowest_step(const struct gpui_ledger *ledger);
struct gpui_instance gpui_typical_step(const struct gpui_ledger *ledger);

// The call that filled most of the instance, or else the next one.
struct gpui_instance_call gpui_call_of_instance(const struct gpui_profile *profile,
                                                const struct gpui_instance *instance);

// Of a block of a ledger's steps. A server's leaves out its wait for the request.
static inline double gpui_block_step_ns(const struct gpui_ledger *ledger, struct gpui_block block) {
    block.time_ns = gpui_between(ledger->serves ? block.pause_ns : 0, block.time_ns);
    return gpui_mean_step_ns(block);
}

#endif
