// The part of the scan that follows calls to their GPU work: which devices a process uses, the
// fastest time of each piece of work, and the length of its turns.
#ifndef GPUI_ANALYSIS_SCAN_WORK_PASS_H
#define GPUI_ANALYSIS_SCAN_WORK_PASS_H

#include "tools/analysis/scan/join_table.h"
#include "tools/analysis/scan/profile.h"

// Set the first two, and leave the rest zero.
struct gpui_work_pass {
    struct gpui_profile *profile;
    bool is_all_timed;
    uint64_t noted_device; // the latest
    struct gpui_join_table submissions;
    struct gpui_turn_counter turns;
    // With no GPU times:
    struct gpui_backlog backlog;
    GPUI_MAP(uint64_t) submitted; // by tid
    uint64_t most_submitted;
    uint64_t submitter; // the latest
    uint64_t tid;       // of the latest call
    uint64_t *submitted_by_tid;
};

void gpui_work_pass_add_call(struct gpui_work_pass *pass, enum gpui_op op,
                             const struct gpui_call *call);
void gpui_work_pass_add_work(struct gpui_work_pass *pass, enum gpui_kind kind,
                             const struct gpui_work *work);
void gpui_work_pass_finish(struct gpui_work_pass *pass);

// For calls that have no record.
void gpui_time_backlog(struct gpui_work_pass *pass, enum gpui_op op, const struct gpui_call *call);
void gpui_note_device(struct gpui_profile *profile, uint64_t device);

#endif
