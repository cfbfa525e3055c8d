#include "tools/analysis/rivalry/driver.h"

#include <math.h>

#include "tools/analysis/calls.h"

// A process that only launches and spins in syncs spends far less of a core than this in the
// kernel.
#define MIN_SYSTEM_SHARE 0.1

static void extract_locking_calls(struct gpui_process *process) {
    struct gpui_cursor *cursor =
        gpui_cursor_open(process, 1 << GPUI_CALL_ALLOC | 1 << GPUI_CALL_OTHER, 0);
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor));) {
        const struct gpui_call *call = &event->fields.call;
        enum gpui_op op = gpui_op_of(process, call);
        if (event->kind == GPUI_CALL_ALLOC || op == GPUI_OP_SETUP || op == GPUI_OP_LOAD ||
            op == GPUI_OP_UNLOAD) {
            gpui_span_log_add(
                gpui_extracted_log(process, 0),
                (struct gpui_logged_span){call->span.start_ns, gpui_span_end(call->span), 0});
        }
    }
    gpui_cursor_close(cursor);
}

struct gpui_driver_rivalry gpui_driver_rivalry_start(const struct gpui_summary *summary,
                                                     uint64_t from_ns) {
    struct gpui_driver_rivalry rivalry = {
        .summary = summary,
        .cursor = gpui_cursor_open(summary->process, 1 << GPUI_CALL_ALLOC, from_ns)};
    rivalry.next = gpui_cursor_next(rivalry.cursor);
    return rivalry;
}

// Most jobs allocate nothing in their steady steps, and never come here.
static void find_rivals(struct gpui_driver_rivalry *rivalry, const struct gpui_cast *cast) {
    gpui_extract_from_neighbours(cast, extract_locking_calls);
    for (size_t i = 0; i < cast->witnesses.count; i++) {
        const struct gpui_witness *witness = &cast->witnesses.items[i];
        if (witness->actor != cast->job) {
            struct gpui_driver_rival *rival = GPUI_APPEND(rivalry->rivals);
            rival->actor = witness->actor;
            rival->calls.events.log = gpui_extract(witness->process, extract_locking_calls, 0);
        }
    }
}

// Returns the part of its excess that no traced process explains.
static double add_call(struct gpui_driver_rivalry *rivalry, const struct gpui_call *call) {
    double fastest_ns = (double)gpui_fastest_call_ns(rivalry->summary, call);
    double excess_ns = fmax(0, (double)call->span.duration_ns - fastest_ns);
    rivalry->calls++;
    rivalry->bytes += (double)call->bytes;
    rivalry->time_ns += (double)call->span.duration_ns;
    rivalry->fastest_ns += fastest_ns;
    double all_ns = 0;
    for (size_t i = 0; i < rivalry->rivals.count; i++) {
        struct gpui_driver_rival *rival = &rivalry->rivals.items[i];
        rival->latest_ns = gpui_overlap_during(&rival->calls, gpui_interval_of(call->span));
        all_ns += rival->latest_ns;
    }
    // Under constant contention even its fastest call had to wait, for about half of the overlap.
    double lost_ns =
        fmin(fmax(excess_ns, fmin(all_ns, (double)call->span.duration_ns) / 2), all_ns);
    for (size_t i = 0; lost_ns > 0 && i < rivalry->rivals.count; i++) {
        const struct gpui_driver_rival *rival = &rivalry->rivals.items[i];
        gpui_charge(rival->actor, GPUI_DRIVER, lost_ns * rival->latest_ns / all_ns, 0);
    }
    rivalry->overlapped_ns += lost_ns;
    return fmax(0, excess_ns - lost_ns);
}

static double suspect_system_ns(const struct gpui_scene *scene,
                                const struct gpui_sighting *sighting) {
    const struct gpui_process_sample *sample = &sighting->slice->fields.process;
    const struct gpui_actor *actor = sighting->actor;
    bool uses_driver = (sample->flags & GPUI_PROCESS_USES_DRIVER) ||
                       actor->activity.gpu_use_ns > 0 || actor->activity.other_gpu_use_ns > 0;
    for (size_t i = 0; !uses_driver && i < scene->signals.count; i++) {
        uses_driver = scene->signals.items[i].actor == actor;
    }
    bool busy = (double)sample->system_ns > MIN_SYSTEM_SHARE * (double)sample->span.duration_ns;
    return uses_driver && busy && !actor->traced && gpui_is_neighbour(scene->cast, actor)
               ? gpui_part(sighting, sample->system_ns)
               : 0;
}

void gpui_driver_rivalry_add(struct gpui_driver_rivalry *rivalry, const struct gpui_scene *scene) {
    double left_ns = 0;
    for (; rivalry->next && rivalry->next->fields.span.start_ns < scene->window.end_ns;
         rivalry->next = gpui_cursor_next(rivalry->cursor)) {
        if (rivalry->next->fields.span.start_ns >= scene->window.start_ns) {
            if (!rivalry->rivals.count) {
                find_rivals(rivalry, scene->cast);
            }
            left_ns += add_call(rivalry, &rivalry->next->fields.call);
        }
    }
    double system_ns = 0;
    for (size_t i = 0; left_ns > 0 && i < scene->processes.count; i++) {
        system_ns += suspect_system_ns(scene, &scene->processes.items[i]);
    }
    double lost_ns = fmin(left_ns, system_ns);
    for (size_t i = 0; lost_ns > 0 && i < scene->processes.count; i++) {
        const struct gpui_sighting *sighting = &scene->processes.items[i];
        gpui_charge(sighting->actor, GPUI_DRIVER,
                    lost_ns * suspect_system_ns(scene, sighting) / system_ns, 1);
    }
    rivalry->suspected_ns += lost_ns;
}

void gpui_driver_rivalry_finish(struct gpui_driver_rivalry *rivalry) {
    free(rivalry->rivals.items);
    rivalry->rivals.items = NULL;
    rivalry->rivals.count = 0;
    gpui_cursor_close(rivalry->cursor);
}
