// Reads calls as a sequence of signatures, with running totals, for finding and marking steps.
#ifndef GPUI_ANALYSIS_STEPS_SEQUENCE_H
#define GPUI_ANALYSIS_STEPS_SEQUENCE_H

#include "tools/analysis/scan/profile.h"

enum {
    // No other call adds to a sequence.
    GPUI_SEQUENCE_MASK = 1 << GPUI_CALL_LAUNCH | 1 << GPUI_CALL_COPY | 1 << GPUI_CALL_SYNC
};

// Totals up to and including a call. The difference of two describes the stretch between them.
struct gpui_position {
    uint64_t length;  // launches; copies too, in a program that hardly launches
    uint64_t content; // the sum of their signatures
    uint64_t copies;
    uint64_t waits;
    uint64_t blocked_ns;
    uint64_t time_ns;
};

struct gpui_sequence {
    const struct gpui_profile *profile;
    uint64_t only_tid; // 0: every thread
    struct gpui_known_kernel {
        uint64_t signature;
        uint64_t device; // of its last launch
    } * kernels;         // by name
    struct gpui_position position;
};

struct gpui_sequence gpui_sequence_start(const struct gpui_profile *profile, bool busiest_thread);

// Counts the call in, and returns its signature, which is the same in every run of the program;
// 0 for a call that cannot mark a step.
uint64_t gpui_sequence_add(struct gpui_sequence *sequence, const struct gpui_call *call);

// Whether calls of this kind count toward a position's length.
bool gpui_sequence_counts(const struct gpui_sequence *sequence, enum gpui_op op);

uint64_t gpui_launch_signature(const char *kernel_name);

void gpui_sequence_end(struct gpui_sequence *sequence);

#endif
