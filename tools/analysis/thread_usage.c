#include "tools/analysis/thread_usage.h"

#include <math.h>

struct gpui_thread_usage gpui_thread_usage_open(struct gpui_process *process, uint64_t from_ns) {
    struct gpui_thread_usage usage = {
        .cursor = gpui_cursor_open(process, 1 << GPUI_THREAD_SAMPLE, from_ns)};
    usage.next = gpui_cursor_next(usage.cursor);
    return usage;
}

static uint64_t part_of(uint64_t whole_ns, double share) {
    return (uint64_t)fmin((double)whole_ns * share, (double)INT64_MAX);
}

void gpui_thread_usage_read(struct gpui_thread_usage *usage, uint64_t start_ns, uint64_t end_ns) {
    for (; usage->next && usage->next->fields.span.start_ns < end_ns;
         usage->next = gpui_cursor_next(usage->cursor)) {
        *GPUI_APPEND(usage->open) = usage->next->fields.thread;
    }
    usage->window.count = 0;
    size_t kept = 0;
    for (size_t i = 0; i < usage->open.count; i++) {
        struct gpui_thread_sample sample = usage->open.items[i];
        if (gpui_span_end(sample.span) > end_ns) {
            usage->open.items[kept++] = sample;
        }
        uint64_t from_ns = gpui_max(sample.span.start_ns, start_ns);
        uint64_t inside_ns = gpui_between(from_ns, gpui_min(gpui_span_end(sample.span), end_ns));
        if (inside_ns) {
            double share = (double)inside_ns / (double)sample.span.duration_ns;
            sample.span = (struct gpui_span){from_ns, inside_ns};
            sample.on_core_ns = part_of(sample.on_core_ns, share);
            sample.runnable_ns = part_of(sample.runnable_ns, share);
            *GPUI_APPEND(usage->window) = sample;
        }
    }
    usage->open.count = kept;
}

void gpui_thread_usage_close(struct gpui_thread_usage *usage) {
    gpui_cursor_close(usage->cursor);
    free(usage->open.items);
    free(usage->window.items);
}
