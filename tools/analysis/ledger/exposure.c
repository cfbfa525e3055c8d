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
    int passage = gpui_passage_of(&profile->transfers.staging, segment->buffer);
    if (passage >= 0) {
        exposure->passage_ns[passage] += length_ns;
    }
}

static void add(struct gpui_migrated *sum, const struct gpui_migration *burst, uint64_t time_ns) {
    sum->time_ns += (double)time_ns;
    sum->faults += (double)burst->faults;
    sum->bytes += (double)burst->bytes;
}

void gpui_exposure_add_migrations(struct gpui_exposure *exposure, struct gpui_process *process,
                                  const struct gpui_steps *steps) {
    uint64_t until_ns[GPUI_MIGRATION_TYPES] = {0}; // bursts of several GPUs or threads overlap
    size_t at = 0;
    struct gpui_cursor *cursor = gpui_cursor_open(process, 1 << GPUI_MIGRATION, 0);
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor));) {
        const struct gpui_migration *burst = &event->fields.migration;
        if (burst->type >= GPUI_MIGRATION_TYPES) {
            continue;
        }
        uint64_t start_ns = burst->span.start_ns;
        uint64_t new_ns =
            gpui_between(gpui_max(start_ns, until_ns[burst->type]), gpui_span_end(burst->span));
        until_ns[burst->type] = gpui_max(until_ns[burst->type], gpui_span_end(burst->span));
        add(&exposure->ever_migrated[burst->type], burst, new_ns);
        while (at < steps->steady.count && steps->steady.items[at].end_ns <= start_ns) {
            at++;
        }
        if (at < steps->steady.count && steps->steady.items[at].start_ns <= start_ns) {
            add(&exposure->migrated[burst->type], burst, new_ns);
        }
    }
    gpui_cursor_close(cursor);
}
