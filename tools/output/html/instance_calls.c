// The call, and so the place in the program, that an instance held up.
#include "tools/analysis/scan/calls.h"
#include "tools/output/html/instances.h"

enum {
    CALL_KINDS = GPUI_CALL_MASK | 1 << GPUI_EXCHANGE,
    // Enough to meet a sampled stack of any one kernel in a step of thousands.
    MAX_CALLS_SEARCHED = 1 << 20,
};

// A call that fills less of an instance is beside the point: the time went by between calls.
#define LEAST_SHARE_FILLED 0.25

static uint64_t thread_of(const struct gpui_event *event) {
    return event->kind == GPUI_EXCHANGE ? event->fields.exchange.tid : event->fields.call.tid;
}

static void take(struct gpui_instance_call *found, const struct gpui_event *event,
                 const char *relation) {
    *found = (struct gpui_instance_call){.kind = event->kind,
                                         .fields = event->fields,
                                         .relation = relation,
                                         .stack = event->kind == GPUI_EXCHANGE
                                                      ? event->fields.exchange.stack
                                                      : event->fields.call.stack};
}

static bool is_like(const struct gpui_instance_call *found, const struct gpui_event *event) {
    const struct gpui_call *call = &found->fields.call;
    if (event->kind != found->kind) {
        return false;
    }
    return event->kind == GPUI_EXCHANGE
               ? event->fields.exchange.api == found->fields.exchange.api
               : event->fields.call.api == call->api && event->fields.call.name == call->name &&
                     event->fields.call.bytes == call->bytes && event->fields.call.tid == call->tid;
}

static void borrow_stack(struct gpui_process *process, struct gpui_instance_call *found,
                         uint64_t from_ns) {
    struct gpui_cursor *cursor = gpui_cursor_open(process, 1U << found->kind, from_ns);
    const struct gpui_event *event = NULL;
    for (size_t i = 0;
         !found->stack && i < MAX_CALLS_SEARCHED && (event = gpui_cursor_next(cursor)); i++) {
        struct gpui_instance_call other;
        take(&other, event, NULL);
        found->stack = is_like(found, event) ? other.stack : 0;
        found->borrowed_stack = found->stack != 0;
    }
    gpui_cursor_close(cursor);
}

struct gpui_instance_call gpui_call_of_instance(const struct gpui_profile *profile,
                                                const struct gpui_instance *instance) {
    struct gpui_instance_call found = {0};
    struct gpui_interval when = instance->when;
    // Of a stretch of steps, any call may be the longest.
    double most_ns = instance->steps ? 0 : LEAST_SHARE_FILLED * gpui_length_ns(when);
    struct gpui_cursor *cursor = gpui_cursor_open(profile->process, CALL_KINDS, when.start_ns);
    bool is_over = false;
    for (const struct gpui_event *event; !is_over && (event = gpui_cursor_next(cursor));) {
        uint64_t tid = thread_of(event);
        bool counts = instance->tid ? tid == instance->tid : gpui_is_submitter(profile, tid);
        double inside_ns = (double)gpui_common_ns(gpui_interval_of(event->fields.span), when);
        bool ends_it = instance->correlation && event->kind != GPUI_EXCHANGE &&
                       event->fields.call.correlation == instance->correlation;
        bool is_later = event->fields.span.start_ns >= when.end_ns;
        if (counts && inside_ns > most_ns) {
            most_ns = inside_ns;
            take(&found, event, instance->steps ? "Its longest call was" : "Meanwhile it was in");
        } else if (!found.relation && ends_it) {
            take(&found, event, "Its next work came from");
        } else if (!found.relation && counts && is_later) {
            take(&found, event, "Its next call was");
        }
        is_over = is_later && found.relation;
    }
    gpui_cursor_close(cursor);
    if (found.relation && !found.stack) {
        borrow_stack(profile->process, &found, when.start_ns);
    }
    if (found.relation && !found.stack) {
        borrow_stack(profile->process, &found, 0);
    }
    return found;
}
