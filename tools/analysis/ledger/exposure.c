#include "tools/analysis/ledger/exposure.h"

void gpui_exposure_add(struct gpui_open_window *window, const struct gpui_segment *segment) {
    const struct gpui_work *work = &segment->work;
    // The driver stages pageable memory inside the call, before the GPU starts.
    bool staging = segment->kind == GPUI_SEGMENT_HOST && segment->submitting &&
                   segment->work_kind == GPUI_WORK_COPY;
    if (segment->kind != GPUI_SEGMENT_COPY && !staging) {
        return;
    }
    double length_ns = (double)(segment->end_ns - segment->start_ns);
    if (gpui_fills_link(work) && gpui_is_pageable(work->source, work->destination)) {
        struct gpui_flow *flow = &window->sums.exposure.pageable[gpui_direction_of(work)];
        flow->time_ns += length_ns;
        flow->bytes +=
            staging ? 0 : (double)work->bytes * length_ns / (double)work->span.duration_ns;
    }
    int peer_flow = gpui_peer_flow_of(&window->rows->profile->transfers.staging, segment->buffer);
    if (peer_flow >= 0) {
        window->sums.exposure.peer_flow_ns[peer_flow] += length_ns;
    }
}

void gpui_migrations_read(struct gpui_migration_reader *reader, struct gpui_open_window *window,
                          uint64_t until_ns) {
    if (!reader->cursor) {
        reader->cursor = gpui_cursor_open(window->rows->profile->process, 1 << GPUI_MIGRATION, 0);
        reader->next = gpui_cursor_next(reader->cursor);
    }
    for (; reader->next && reader->next->fields.span.start_ns < until_ns;
         reader->next = gpui_cursor_next(reader->cursor)) {
        const struct gpui_migration *burst = &reader->next->fields.migration;
        if (burst->type >= GPUI_MIGRATION_TYPES) {
            continue;
        }
        uint64_t *counted_ns = &reader->until_ns[burst->type];
        uint64_t new_ns =
            gpui_between(gpui_max(burst->span.start_ns, *counted_ns), gpui_span_end(burst->span));
        *counted_ns = gpui_max(*counted_ns, gpui_span_end(burst->span));
        struct gpui_migrated part = {(double)new_ns, (double)burst->faults, (double)burst->bytes};
        gpui_add_fields(&window->rows->ever_migrated[burst->type], &part, sizeof part);
        gpui_add_fields(&window->sums.exposure.migrated[burst->type], &part, sizeof part);
    }
}
