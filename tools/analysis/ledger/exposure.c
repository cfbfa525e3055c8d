#include "tools/analysis/ledger/exposure.h"

void gpui_exposure_add(struct gpui_exposure *exposure, const struct gpui_profile *profile,
                       const struct gpui_segment *segment) {
    const struct gpui_work *work = &segment->work;
    // The driver stages pageable memory inside the call, before the GPU starts.
    bool staging = segment->kind == GPUI_SEGMENT_HOST && segment->submitting &&
                   segment->work_kind == GPUI_WORK_COPY;
    if (segment->kind != GPUI_SEGMENT_COPY && !staging) {
        return;
    }
    double length_ns = (double)(segment->end_ns - segment->start_ns);
    if (gpui_fills_link(work) && gpui_is_pageable(work->source, work->destination)) {
        struct gpui_flow *flow = &exposure->pageable[gpui_direction_of(work)];
        flow->time_ns += length_ns;
        flow->bytes +=
            staging ? 0 : (double)work->bytes * length_ns / (double)work->span.duration_ns;
    }
    int peer_flow = gpui_peer_flow_of(&profile->transfers.staging, segment->buffer);
    if (peer_flow >= 0) {
        exposure->peer_flow_ns[peer_flow] += length_ns;
    }
}

static void add(struct gpui_migrated *sum, const struct gpui_migration *burst, uint64_t time_ns) {
    sum->time_ns += (double)time_ns;
    sum->faults += (double)burst->faults;
    sum->bytes += (double)burst->bytes;
}

struct gpui_migration_reader gpui_migrations_open(struct gpui_process *process) {
    struct gpui_cursor *cursor = gpui_cursor_open(process, 1 << GPUI_MIGRATION, 0);
    return (struct gpui_migration_reader){.cursor = cursor, .next = gpui_cursor_next(cursor)};
}

void gpui_migrations_read(struct gpui_migration_reader *reader, uint64_t until_ns,
                          struct gpui_migrated *migrated) {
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
        add(&reader->all[burst->type], burst, new_ns);
        if (migrated) {
            add(&migrated[burst->type], burst, new_ns);
        }
    }
}
