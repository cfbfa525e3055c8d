#include "tools/analysis/scan/coverage.h"

#include <math.h>

#include "tools/trace/cursor.h"

// A slower launch was held up by a full queue, so the host had time to spare.
#define LONGEST_USUAL_LAUNCH_NS (10 * GPUI_US)
// No queue holds more work than this, so no later wait makes up for a cost.
#define LONGEST_BACKLOG_NS GPUI_SECOND
// Costs that are closer than this are kept as one.
#define COST_RESOLUTION_NS GPUI_MS

static void add_part(struct gpui_windows_seen *seen, const struct gpui_process *process,
                     const struct gpui_coverage *part, uint64_t *last_window) {
    struct gpui_interval when = gpui_interval_of(part->span);
    double shown_ns = (double)gpui_common_ns(
        when, (struct gpui_interval){process->window.from_ns, process->window.to_ns});
    double cost_ns = fmin((double)part->own_ns + (double)part->driver_ns, gpui_length_ns(when));
    if (part->detail == GPUI_DETAIL_COUNTS) {
        seen->counting_cost_ns += cost_ns * gpui_ratio(shown_ns, gpui_length_ns(when));
        return;
    }
    if (seen->parts.count && when.start_ns < seen->parts.items[seen->parts.count - 1].when.end_ns) {
        return; // only in a damaged trace
    }
    bool is_open = part->detail == GPUI_DETAIL_ALL;
    bool is_first = is_open && part->window != *last_window;
    *GPUI_APPEND(seen->parts) = (struct gpui_detailed_time){
        when, is_open ? gpui_ratio(cost_ns, (double)part->calls) : cost_ns, !is_open, is_first,
        (enum gpui_time_source)part->time_source};
    *last_window = is_open ? part->window : *last_window;
    seen->windows += is_first;
    seen->detailed_ns += is_open ? shown_ns : 0;
    seen->cost_is_assumed |= (part->flags & GPUI_DRIVER_COST_ASSUMED) != 0;
}

struct gpui_windows_seen gpui_read_coverage(struct gpui_process *process) {
    struct gpui_windows_seen seen = {.graph_cost_ns = (double)process->header.graph_cost_ns};
    uint64_t last_window = 0;
    struct gpui_cursor *cursor =
        gpui_cursor_open(process, 1 << GPUI_COVERAGE | 1 << GPUI_SUMMARY, 0);
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor));) {
        if (event->kind == GPUI_COVERAGE) {
            add_part(&seen, process, &event->fields.coverage, &last_window);
            continue;
        }
        const struct gpui_summary *summary = &event->fields.summary;
        seen.summarised[GPUI_CALL_LAUNCH] += summary->launches;
        seen.summarised[GPUI_CALL_COPY] += summary->copies;
        seen.summarised[GPUI_CALL_SYNC] += summary->waits;
        seen.summarised[GPUI_CALL_ALLOC] += summary->allocations;
        seen.summarised[GPUI_CALL_OTHER] += summary->others;
    }
    gpui_cursor_close(cursor);
    return seen;
}

void gpui_windows_seen_free(struct gpui_windows_seen *seen) {
    free(seen->parts.items);
    free(seen->costs.items);
}

bool gpui_is_all_timed(const struct gpui_process *process, const struct gpui_windows_seen *seen) {
    bool by_cupti = seen->parts.count && !process->header.light_reason[0];
    for (size_t i = 0; i < seen->parts.count; i++) {
        by_cupti &= seen->parts.items[i].source == GPUI_TIMES_CUPTI;
    }
    return !gpui_has_summaries(process) && (by_cupti || gpui_is_in_full_detail(&process->header));
}

static void add_cost(struct gpui_windows_seen *seen, struct gpui_interval when, double cost_ns) {
    if (cost_ns <= 0) {
        return;
    }
    size_t count = seen->costs.count;
    struct gpui_cost_total last =
        count ? seen->costs.items[count - 1] : (struct gpui_cost_total){0};
    if (count && when.end_ns < seen->costs.items[count - 2].time_ns + COST_RESOLUTION_NS) {
        seen->costs.count--;
    } else {
        last.time_ns = gpui_max(last.time_ns, when.start_ns);
        *GPUI_APPEND(seen->costs) = last;
    }
    *GPUI_APPEND(seen->costs) =
        (struct gpui_cost_total){gpui_max(last.time_ns, when.end_ns), last.total_ns + cost_ns};
}

static void settle(struct gpui_cost_pass *pass) {
    add_cost(pass->seen, pass->pending, pass->pending_ns + pass->graphs_ns);
    pass->pending = (struct gpui_interval){0};
    pass->pending_ns = 0;
    pass->graphs_ns = 0;
}

// Returns the part that this time is in, or NULL.
static const struct gpui_detailed_time *advance(struct gpui_cost_pass *pass, uint64_t time_ns) {
    for (; pass->part < pass->seen->parts.count; pass->part++) {
        const struct gpui_detailed_time *part = &pass->seen->parts.items[pass->part];
        if (time_ns < part->when.end_ns) {
            return time_ns >= part->when.start_ns ? part : NULL;
        }
        if (part->is_switching) {
            settle(pass);
            add_cost(pass->seen, part->when, part->cost_ns);
        }
    }
    return NULL;
}

// A host that then waits for the GPU would have waited that much longer.
bool gpui_cost_pass_add(struct gpui_cost_pass *pass, enum gpui_op op,
                        const struct gpui_call *call) {
    const struct gpui_detailed_time *part = advance(pass, call->span.start_ns);
    bool is_detailed = part && !part->is_switching;
    if (call->span.start_ns > pass->pending.start_ns + LONGEST_BACKLOG_NS) {
        settle(pass);
    }
    if (is_detailed) {
        pass->pending.start_ns =
            pass->pending.end_ns ? pass->pending.start_ns : call->span.start_ns;
        pass->pending.end_ns = call->span.start_ns + 1;
        pass->pending_ns += part->cost_ns;
        pass->graphs_ns +=
            op == GPUI_OP_GRAPH && part->source == GPUI_TIMES_CUPTI ? pass->seen->graph_cost_ns : 0;
    }
    bool waits = gpui_call_waits(op, call);
    if (waits || gpui_call_submits(op, call)) {
        double spare_ns = (double)gpui_between(LONGEST_USUAL_LAUNCH_NS, call->span.duration_ns);
        pass->pending_ns = fmax(0, pass->pending_ns - spare_ns);
    }
    if (waits) {
        pass->pending.end_ns =
            pass->graphs_ns > 0 ? gpui_span_end(call->span) : pass->pending.end_ns;
        settle(pass);
    }
    return is_detailed;
}

void gpui_cost_pass_finish(struct gpui_cost_pass *pass) {
    advance(pass, UINT64_MAX);
    settle(pass);
}

static double total_at(const struct gpui_windows_seen *seen, uint64_t at_ns) {
    size_t next = GPUI_FIRST_AFTER(seen->costs, time_ns, at_ns);
    if (!next) {
        return 0;
    }
    const struct gpui_cost_total *before = &seen->costs.items[next - 1];
    return next == seen->costs.count
               ? before->total_ns
               : before->total_ns + (before[1].total_ns - before->total_ns) *
                                        (double)(at_ns - before->time_ns) /
                                        (double)(before[1].time_ns - before->time_ns);
}

double gpui_windows_cost_ns(const struct gpui_windows_seen *seen, struct gpui_interval when) {
    double cost_ns = total_at(seen, when.end_ns) - total_at(seen, when.start_ns);
    return fmax(0, fmin(cost_ns, gpui_length_ns(when)));
}

uint64_t gpui_count_within(const struct gpui_process *process, struct gpui_span span,
                           uint64_t count) {
    uint64_t inside_ns =
        gpui_common_ns(gpui_interval_of(span),
                       (struct gpui_interval){process->window.from_ns, process->window.to_ns});
    return inside_ns == span.duration_ns
               ? count
               : (uint64_t)((double)gpui_min(count, INT64_MAX) * (double)inside_ns /
                                (double)span.duration_ns +
                            0.5);
}
