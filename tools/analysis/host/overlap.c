#include "tools/analysis/host/overlap.h"

void gpui_extract_from_neighbours(const struct gpui_process_table *process_table,
                                  gpui_extractor *extractor) {
    for (size_t i = 0; i < process_table->traces.count; i++) {
        if (process_table->traces.items[i].host_process != process_table->job) {
            gpui_extract_unless_busy(process_table->traces.items[i].process->extracts, extractor);
        }
    }
}

double gpui_overlap_during(struct gpui_overlap *overlap, struct gpui_interval stretch) {
    double sum_ns = 0;
    for (; overlap->next_start_ns < stretch.end_ns; overlap->events.next++) {
        const struct gpui_logged_span *event = gpui_span_peek(&overlap->events);
        overlap->next_start_ns = event ? event->start_ns : UINT64_MAX;
        if (!event || event->start_ns >= stretch.end_ns) {
            break;
        }
        if (event->start_ns > overlap->busy.end_ns) {
            sum_ns += (double)gpui_common_ns(overlap->busy, stretch);
            overlap->busy.start_ns = event->start_ns;
        }
        overlap->busy.end_ns = gpui_max(overlap->busy.end_ns, event->end_ns);
    }
    return sum_ns + (double)gpui_common_ns(overlap->busy, stretch);
}
