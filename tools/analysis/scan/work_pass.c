#include "tools/analysis/scan/work_pass.h"

struct submission {
    struct gpui_join_key key;
    uint64_t end_ns;
    uint64_t object;
};

void gpui_note_device(struct gpui_profile *profile, uint64_t device) {
    for (size_t i = 0; i < profile->devices.count; i++) {
        if (profile->devices.items[i] == device) {
            return;
        }
    }
    if (device && gpui_device_of(&profile->process->names, device)) {
        *GPUI_APPEND(profile->devices) = device;
    }
}

static inline void note_device(struct gpui_work_pass *pass, uint64_t device) {
    if (device && device != pass->noted_device) {
        gpui_note_device(pass->profile, device);
        pass->noted_device = device;
    }
}

// A thread that only polls or waits has other work in mind. Just one backlog that it ended early
// would be the fastest for good.
static bool concerns_backlog(struct gpui_work_pass *pass, enum gpui_op op,
                             const struct gpui_call *call) {
    if (call->tid != pass->tid || !pass->submitted_by_tid) {
        pass->tid = call->tid;
        pass->submitted_by_tid = GPUI_MAP_AT(pass->submitted, call->tid, 0, 0);
    }
    if (gpui_call_submits(op, call)) {
        pass->most_submitted = gpui_max(pass->most_submitted, ++*pass->submitted_by_tid);
        pass->submitter = call->tid;
        return true;
    }
    return call->tid == pass->submitter ||
           (double)*pass->submitted_by_tid >=
               GPUI_MIN_SUBMITTER_SHARE * (double)pass->most_submitted;
}

void gpui_time_backlog(struct gpui_work_pass *pass, enum gpui_op op, const struct gpui_call *call) {
    if (!concerns_backlog(pass, op, call)) {
        return;
    }
    if (gpui_backlog_ends_before(&pass->backlog, call)) {
        gpui_fastest_add_backlog(&pass->profile->fastest, &pass->backlog);
    }
    gpui_backlog_add(&pass->backlog, op, call);
    if (pass->backlog.awaited) {
        gpui_fastest_add_backlog(&pass->profile->fastest, &pass->backlog);
    }
}

void gpui_work_pass_add_call(struct gpui_work_pass *pass, enum gpui_op op,
                             const struct gpui_call *call) {
    struct gpui_profile *profile = pass->profile;
    if (gpui_is_memory_call(op) && !call->result) {
        gpui_fastest_add_call(&profile->fastest, call);
    }
    if (!pass->is_all_timed) {
        gpui_time_backlog(pass, op, call);
    }
    if (gpui_call_submits(op, call)) {
        note_device(pass, call->device);
        note_device(pass, call->destination_device);
        struct submission *entry =
            gpui_join_table_add(&pass->submissions, sizeof *entry, op, call->correlation);
        entry->end_ns = gpui_span_end(call->span);
        entry->object = call->object;
    }
}

void gpui_work_pass_add_work(struct gpui_work_pass *pass, enum gpui_kind kind,
                             const struct gpui_work *work) {
    struct gpui_profile *profile = pass->profile;
    const struct submission *call =
        gpui_join_table_find(&pass->submissions, sizeof *call, kind, work->correlation);
    profile->joined_work += call != NULL;
    gpui_count_turns(&pass->turns, work->span, call ? call->end_ns : 0);
    if (kind != GPUI_WORK_KERNEL) {
        gpui_fastest_add_work(&profile->fastest, kind, work, call ? call->object : 0);
    }
    note_device(pass, work->device);
}

void gpui_work_pass_finish(struct gpui_work_pass *pass) {
    gpui_join_table_free(&pass->submissions);
    GPUI_MAP_FREE(pass->submitted);
    pass->profile->turns = gpui_measure_turns(&pass->turns);
}
