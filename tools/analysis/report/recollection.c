#include "tools/analysis/report/recollection.h"

#include "tools/trace/cursor.h"

bool gpui_is_recalled_descendant(const struct gpui_recollection *recollection, uint64_t pid) {
    bool found = false;
    for (size_t i = 0; i < recollection->descendant_count; i++) {
        found |= recollection->descendants[i] == pid;
    }
    return found;
}

static void note_company(struct gpui_recollection *recollection, const struct gpui_event *event) {
    const union gpui_fields *fields = &event->fields;
    if (event->kind == GPUI_CALL_LAUNCH && fields->call.device < 64) {
        recollection->devices |= UINT64_C(1) << fields->call.device;
    } else if (event->kind == GPUI_THREAD_SAMPLE && fields->thread.pid &&
               recollection->descendant_count < GPUI_RECALLED_DESCENDANTS &&
               !gpui_is_recalled_descendant(recollection, fields->thread.pid)) {
        recollection->descendants[recollection->descendant_count++] = fields->thread.pid;
    }
}

const struct gpui_recollection *gpui_recollect(struct gpui_process *process) {
    if (process->recollection) {
        return process->recollection;
    }
    struct gpui_recollection *recollection = gpui_allocate(1, sizeof *recollection);
    struct gpui_history *history = &recollection->history;
    const struct gpui_history *stored = gpui_stored_history(&process->names);
    if (stored && stored->start_ns == process->header.anchor_ns &&
        stored->epoch_ns >= GPUI_FIRST_EPOCH_NS && stored->epoch_ns <= GPUI_LONGEST_EPOCH_NS) {
        *history = *stored;
    } else {
        gpui_history_start(history, process->header.anchor_ns, process->header.pid);
    }
    struct gpui_cursor *cursor = gpui_cursor_open(process, ~0U, 0);
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor));) {
        gpui_history_add(history, event->kind, &event->fields);
        note_company(recollection, event);
    }
    gpui_cursor_close(cursor);
    process->recollection = recollection;
    return recollection;
}
