#include "tools/analysis/host/gpu_contexts.h"

// A call names the device of its context. Each log has one span, which starts with the first such
// call.
static void extract_contexts(struct gpui_process *process) {
    size_t count = process->names.devices.count;
    bool *found = gpui_allocate(count + 1, sizeof *found);
    bool lacks_start = process->header.overwritten_until_ns || process->window.from_ns;
    struct gpui_cursor *cursor = gpui_cursor_open(process, GPUI_CALL_MASK, 0);
    size_t known = 1; // devices are numbered from 1
    for (const struct gpui_event *event; known < count && (event = gpui_cursor_next(cursor));) {
        const struct gpui_call *call = &event->fields.call;
        if (call->device && call->device < count && !found[call->device]) {
            found[call->device] = true;
            known++;
            uint64_t start_ns = lacks_start ? process->header.anchor_ns : call->span.start_ns;
            gpui_span_log_add(gpui_extracted_log(process->extracts, call->device),
                              (struct gpui_logged_span){start_ns, process->end_ns, 0});
        }
    }
    gpui_cursor_close(cursor);
    free(found);
}

bool gpui_has_context(struct gpui_process *process, const char *uuid, struct gpui_interval window) {
    uint64_t device = gpui_device_with(&process->names, uuid);
    const struct gpui_span_log *log =
        device ? gpui_extract(process->extracts, extract_contexts, device) : NULL;
    return log && log->last_start_ns < window.end_ns && process->end_ns > window.start_ns;
}
