#include "tests/thinning/thin_file.h"

#include <math.h>
#include <string.h>

#include "tests/thinning/thinner.h"
#include "tools/analysis/steps/steps.h"
#include "tools/trace/cursor.h"
#include "tools/trace/inputs.h"
#include "tools/trace/merged_file.h"

#define SHORTEST_WINDOW_NS (60.0 * GPUI_MS)
#define WINDOW_STEPS 2.2

struct schedule {
    struct thinner thinner;
    struct gpui_coverage open;
    uint64_t change_ns; // the next switch follows the first wait from then on,
    uint64_t step_ns;   // or comes this much later
    uint64_t period_ns;
    uint64_t windows_left;
    uint64_t windows;
    uint64_t call_cost_ns;
    bool is_after_wait;
};

static void copy_names(struct gpui_process *from, struct gpui_process *to) {
    for (size_t i = 0; i < from->chunks.count; i++) {
        struct gpui_chunk_entry *entry = &from->chunks.items[i];
        if (entry->header.holds_names) {
            while (to->records.count + GPUI_CHUNK_BYTES > to->records.capacity) {
                to->records.items = gpui_enlarge(to->records.items, &to->records.capacity, 1);
            }
            gpui_process_add_chunk(to, &(struct gpui_chunk_entry){.header = entry->header,
                                                                  .offset = to->records.count});
            to->records.count +=
                gpui_process_read_chunk(from, entry, to->records.items + to->records.count).size;
        }
    }
}

static struct schedule plan(struct gpui_process *process, struct thinning how) {
    struct gpui_profile *profile = gpui_scan(process, NULL);
    struct gpui_steps steps = gpui_measure_steps(profile, gpui_find_period(profile, NULL));
    struct gpui_interval span = steps.steady_count
                                    ? gpui_steady_span(&steps)
                                    : (struct gpui_interval){process->end_ns, process->end_ns};
    struct schedule schedule = {
        .open.span.start_ns = gpui_process_shown_from_ns(process),
        .step_ns = (uint64_t)gpui_ratio((double)steps.steady_ns, (double)steps.steady_count),
        .period_ns = (uint64_t)((1 - how.opening) * gpui_length_ns(span)) / (how.windows + 1),
        .windows_left = how.windows,
        .call_cost_ns = how.opening_call_ns};
    schedule.change_ns = how.windows ? span.start_ns + schedule.period_ns : UINT64_MAX;
    if (how.opening > 0) {
        schedule.open.detail = GPUI_DETAIL_ALL;
        schedule.open.window = schedule.windows = 1;
        schedule.open.time_source = process->work_end_ns ? GPUI_TIMES_CUPTI : GPUI_TIMES_NONE;
        schedule.change_ns = span.start_ns + (uint64_t)(how.opening * gpui_length_ns(span));
    }
    gpui_steps_free(&steps);
    gpui_profile_free(profile);
    return schedule;
}

static void switch_detail(struct schedule *schedule, uint64_t now_ns) {
    struct gpui_coverage *open = &schedule->open;
    struct gpui_header *header = &schedule->thinner.out.process->header;
    open->span.duration_ns = gpui_between(open->span.start_ns, now_ns);
    gpui_memory_trace_add(&schedule->thinner.out, GPUI_COVERAGE,
                          &(union gpui_fields){.coverage = *open});
    if (open->detail == GPUI_DETAIL_ALL) {
        header->counted_from_ns = header->counted_from_ns ? header->counted_from_ns : now_ns;
        *open = (struct gpui_coverage){.span.start_ns = now_ns};
        schedule->change_ns = schedule->windows_left ? now_ns + schedule->period_ns : UINT64_MAX;
        return;
    }
    stop_thinning(&schedule->thinner, open->span);
    *open = (struct gpui_coverage){.span.start_ns = now_ns,
                                   .detail = GPUI_DETAIL_ALL,
                                   .window = ++schedule->windows,
                                   .reason = GPUI_WINDOW_RANDOM};
    schedule->windows_left--;
    schedule->change_ns =
        now_ns + (uint64_t)fmax(SHORTEST_WINDOW_NS, WINDOW_STEPS * (double)schedule->step_ns);
}

// Returns whether the work of this call keeps its GPU times.
static bool add_call(struct schedule *schedule, const struct gpui_event *event) {
    const struct gpui_call *call = &event->fields.call;
    if (call->span.start_ns >= schedule->change_ns &&
        (schedule->is_after_wait ||
         call->span.start_ns > schedule->change_ns + schedule->step_ns)) {
        switch_detail(schedule, call->span.start_ns);
    }
    schedule->is_after_wait =
        gpui_call_waits(gpui_op_of(schedule->thinner.out.process, call), call);
    schedule->open.calls++;
    uint64_t cost_ns = schedule->open.time_source == GPUI_TIMES_CUPTI ? schedule->call_cost_ns : 0;
    schedule->open.own_ns += cost_ns;
    schedule->thinner.out.process->header.cost_ns += cost_ns;
    if (schedule->open.detail == GPUI_DETAIL_ALL) {
        gpui_memory_trace_add(&schedule->thinner.out, event->kind, &event->fields);
    } else {
        thin_call(&schedule->thinner, event->kind, call);
    }
    return schedule->open.time_source == GPUI_TIMES_CUPTI;
}

// It shares its names with `process`.
static struct gpui_process *thin(struct gpui_process *process, struct thinning how) {
    struct gpui_process *thinned = gpui_allocate(1, sizeof *thinned);
    *thinned = *process;
    memset(&thinned->chunks, 0, sizeof thinned->chunks);
    thinned->header.level = GPUI_LEVEL_AUTO;
    thinned->header.counted_from_ns = how.opening > 0 ? 0 : process->header.anchor_ns;
    copy_names(process, thinned);
    struct schedule schedule = plan(process, how);
    schedule.thinner.out.process = thinned;
    uint64_t last_timed = 0;
    struct gpui_cursor *cursor = gpui_cursor_open(process, ~0U, 0);
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor));) {
        const union gpui_fields *fields = &event->fields;
        bool is_of_cupti = event->kind == GPUI_MIGRATION ||
                           (event->kind == GPUI_SIGNAL && fields->signal.type == GPUI_SIGNAL_TURNS);
        if (gpui_kind_in(event->kind, GPUI_CALL_MASK)) {
            last_timed =
                gpui_max(last_timed, add_call(&schedule, event) ? fields->call.correlation : 0);
        } else if (gpui_kind_in(event->kind, GPUI_WORK_MASK)
                       ? last_timed && fields->work.correlation <= last_timed
                       : !is_of_cupti || !thinned->header.counted_from_ns) {
            gpui_memory_trace_add(&schedule.thinner.out, event->kind, fields);
        }
    }
    gpui_cursor_close(cursor);
    switch_detail(&schedule, process->end_ns);
    gpui_memory_trace_finish(&schedule.thinner.out);
    return thinned;
}

bool thin_file(char *input, const char *output, struct thinning how) {
    gpui_processes processes = {0};
    if (!gpui_open_inputs(&input, 1, &processes)) {
        return false;
    }
    gpui_processes thinned = {0};
    for (size_t i = 0; i < processes.count; i++) {
        *GPUI_APPEND(thinned) = thin(processes.items[i], how);
    }
    FILE *out = fopen(output, "wbe");
    bool written = out && gpui_write_merged_file(out, &thinned);
    written = out && fclose(out) == 0 && written;
    for (size_t i = 0; i < thinned.count; i++) {
        processes.items[i]->names = thinned.items[i]->names; // writing has added symbols
        free(thinned.items[i]->chunks.items);
        free(thinned.items[i]->records.items);
        free(thinned.items[i]);
    }
    free((void *)thinned.items);
    gpui_close_inputs(&processes);
    return written;
}
