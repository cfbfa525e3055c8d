// export --format folded: the microseconds that threads waited in calls, by range and stack.
#include <inttypes.h>
#include <string.h>

#include "tools/analysis/call_sites.h"
#include "tools/analysis/calls.h"
#include "tools/analysis/cxx_names.h"
#include "tools/output/export/export.h"
#include "tools/output/export/walk.h"

enum {
    TITLE_BYTES = 200, // of a command, which every line repeats
    MAX_RANGES = 64,   // around one call; deeper ones come of pushes that were never popped
};

// Ranges inside each other. Number 0 is none, and any other is at its number - 1.
struct nest {
    uint64_t outer;
    uint64_t name;
};

struct open_range {
    uint64_t end_ns;
    uint64_t nest;
};

struct waiter {
    GPUI_ARRAY(struct open_range) ranges;
    uint64_t counted_until_ns; // MPI may make CUDA calls, whose time is already in its own
};

struct wait {
    struct place {
        uint64_t nest;
        uint64_t stack;
        uint64_t api;
    } place;
    uint64_t total_ns;
};

struct tally {
    struct gpui_process *process;
    GPUI_ARRAY(struct nest) nests;
    GPUI_ARRAY(struct waiter) waiters;
    GPUI_ARRAY(struct wait) waits;
    struct gpui_intern nest_index, waiter_index, wait_index;
};

static uint64_t nest_at(struct waiter *waiter, uint64_t time_ns) {
    while (waiter->ranges.count &&
           waiter->ranges.items[waiter->ranges.count - 1].end_ns <= time_ns) {
        waiter->ranges.count--;
    }
    return waiter->ranges.count ? waiter->ranges.items[waiter->ranges.count - 1].nest : 0;
}

static void add_range(struct tally *tally, struct waiter *waiter, const struct gpui_range *range) {
    struct nest nest = {nest_at(waiter, range->span.start_ns), range->name};
    if (range->depth && waiter->ranges.count < MAX_RANGES) {
        struct nest *kept = GPUI_KEYED(tally->nests, tally->nest_index, &nest, sizeof nest);
        *kept = nest;
        *GPUI_APPEND(waiter->ranges) = (struct open_range){
            gpui_span_end(range->span), (uint64_t)(kept - tally->nests.items) + 1};
    }
}

static void add_call(struct tally *tally, struct waiter *waiter, const struct gpui_call *call) {
    enum gpui_op op = gpui_op_of(tally->process, call);
    bool is_slow = call->span.duration_ns >= GPUI_STALLED_CALL_NS;
    bool waits = gpui_call_waits(op, call) || (op >= GPUI_OP_COLLECTIVE && op <= GPUI_OP_AWAIT);
    // A fast call has a stack only now and then, and then stands for those with none.
    if (!(is_slow || (waits && call->stack)) || call->span.start_ns < waiter->counted_until_ns) {
        return;
    }
    struct place place = {nest_at(waiter, call->span.start_ns), call->stack, call->api};
    struct wait *wait = GPUI_KEYED(tally->waits, tally->wait_index, &place, sizeof place);
    wait->place = place;
    wait->total_ns += call->span.duration_ns *
                      (call->flags & GPUI_STACK_SAMPLED ? GPUI_STACK_SAMPLE_INTERVAL : 1);
    waiter->counted_until_ns = gpui_span_end(call->span);
}

static bool add_row(void *state, const struct gpui_export_row *row) {
    struct tally *tally = state;
    const union gpui_fields *fields = &row->event->fields;
    uint64_t tid = row->cells[GPUI_COLUMN_TID].number;
    struct waiter *waiter = GPUI_KEYED(tally->waiters, tally->waiter_index, &tid, sizeof tid);
    if (row->event->kind == GPUI_RANGE) {
        add_range(tally, waiter, &fields->range);
    } else if (row->event->kind == GPUI_EXCHANGE) {
        add_call(tally, waiter,
                 &(struct gpui_call){.span = fields->span,
                                     .api = fields->exchange.api,
                                     .stack = fields->exchange.stack});
    } else if (gpui_kind_in(row->event->kind, GPUI_CALL_MASK)) {
        add_call(tally, waiter, &fields->call);
    }
    return true;
}

// Takes over `name`. The format has no quoting, so a semicolon is escaped as a control character
// is.
static void put_before(char **line, char *name) {
    char *safe = gpui_printable(name);
    char *frame = gpui_allocate(strlen(safe) * 4 + 1, 1);
    char *out = frame;
    for (const char *at = safe; *at; at++) {
        out = *at == ';' ? mempcpy(out, "\\x3b", 4) : mempcpy(out, at, 1);
    }
    char *longer = gpui_format("%s%s%s", frame, *line ? ";" : "", *line ? *line : "");
    free(*line);
    *line = longer;
    free(frame);
    free(safe);
    free(name);
}

static char *line_of(const struct tally *tally, struct place place) {
    struct gpui_process *process = tally->process;
    struct gpui_call_site site = gpui_resolve_site(process, place.api, place.stack);
    char *line = NULL;
    put_before(&line, site.api->runtime_name[0]
                          ? gpui_format("%s (%s)", site.api->name, site.api->runtime_name)
                          : gpui_format("%s", site.api->name));
    for (size_t i = 0; i < site.frames.count; i++) {
        const struct gpui_frame *frame = &site.frames.items[i];
        put_before(&line, frame->symbol.function[0] ? gpui_function_name(frame->symbol.function)
                                                    : gpui_frame_place(frame));
    }
    for (uint64_t nest = place.nest; nest; nest = tally->nests.items[nest - 1].outer) {
        put_before(&line, gpui_format("[%s]", gpui_text(&process->names,
                                                        tally->nests.items[nest - 1].name)));
    }
    char *title = gpui_process_title(process);
    put_before(&line, gpui_format("pid %u: %.*s", process->header.pid, TITLE_BYTES, title));
    free(title);
    free(site.frames.items);
    return line;
}

// Stacks that differ only in their lines of code make one line here.
static void write_lines(FILE *out, const struct tally *tally) {
    struct gpui_intern totals = {0};
    for (size_t i = 0; i < tally->waits.count; i++) {
        char *line = line_of(tally, tally->waits.items[i].place);
        *gpui_lookup(&totals, line, strlen(line)) += tally->waits.items[i].total_ns;
        free(line);
    }
    for (size_t i = 0; i < totals.count; i++) {
        fprintf(out, "%s %" PRIu64 "\n", totals.entries[i].key,
                gpui_max(1, (totals.entries[i].value + GPUI_US / 2) / GPUI_US));
    }
    gpui_intern_free(&totals);
}

bool gpui_stream_folded(FILE *out, const void *export) {
    const gpui_processes *run = ((const struct gpui_export *)export)->processes;
    for (size_t i = 0; i < run->count; i++) {
        struct tally tally = {.process = run->items[i]};
        gpui_walk(run, tally.process, &(struct gpui_visitor){.row = add_row}, &tally);
        write_lines(out, &tally);
        for (size_t j = 0; j < tally.waiters.count; j++) {
            free(tally.waiters.items[j].ranges.items);
        }
        free(tally.nests.items);
        free(tally.waiters.items);
        free(tally.waits.items);
        gpui_intern_free(&tally.nest_index);
        gpui_intern_free(&tally.waiter_index);
        gpui_intern_free(&tally.wait_index);
    }
    return true;
}
