#include "tools/analysis/ledger/contention/driver.h"

#include <math.h>

#include "tools/analysis/host/overlap.h"

// A process that only launches and spins in syncs spends far less of a core than this in the
// kernel.
#define MIN_SYSTEM_SHARE 0.1

struct gpui_driver_rival {
    struct gpui_host_process *host_process;
    struct gpui_overlap calls;
    double latest_ns;
};

static void extract_locking_calls(struct gpui_process *process) {
    struct gpui_cursor *cursor =
        gpui_cursor_open(process, 1 << GPUI_CALL_ALLOC | 1 << GPUI_CALL_OTHER, 0);
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor));) {
        const struct gpui_call *call = &event->fields.call;
        enum gpui_op op = gpui_op_of(process, call);
        if (event->kind == GPUI_CALL_ALLOC || op == GPUI_OP_SETUP || op == GPUI_OP_LOAD ||
            op == GPUI_OP_UNLOAD) {
            gpui_span_log_add(
                gpui_extracted_log(process->extracts, 0),
                (struct gpui_logged_span){call->span.start_ns, gpui_span_end(call->span), 0});
        }
    }
    gpui_cursor_close(cursor);
}

// Most jobs allocate nothing in their steady steps, and never come here.
static void find_rivals(struct gpui_driver_contention *contention,
                        const struct gpui_process_table *process_table) {
    gpui_extract_from_neighbours(process_table, extract_locking_calls);
    for (size_t i = 0; i < process_table->traces.count; i++) {
        const struct gpui_host_trace *trace = &process_table->traces.items[i];
        if (trace->host_process != process_table->job) {
            struct gpui_driver_rival *rival = GPUI_APPEND(contention->rivals);
            rival->host_process = trace->host_process;
            rival->calls.events.log =
                gpui_extract(trace->process->extracts, extract_locking_calls, 0);
        }
    }
}

// Returns the part of its excess that no traced process explains.
static double add_call(struct gpui_driver_contention *contention, struct gpui_open_window *window,
                       const struct gpui_call *call) {
    struct gpui_driver_sums *sums = &window->sums.driver;
    double fastest_ns = (double)gpui_fastest_call_ns(&window->rows->profile->fastest, call);
    double excess_ns = fmax(0, (double)call->span.duration_ns - fastest_ns);
    sums->calls++;
    sums->bytes += (double)call->bytes;
    sums->time_ns += (double)call->span.duration_ns;
    sums->fastest_ns += fastest_ns;
    double all_ns = 0;
    for (size_t i = 0; i < contention->rivals.count; i++) {
        struct gpui_driver_rival *rival = &contention->rivals.items[i];
        rival->latest_ns = gpui_overlap_during(&rival->calls, gpui_interval_of(call->span));
        all_ns += rival->latest_ns;
    }
    // Under constant contention even its fastest call had to wait, for about half of the overlap.
    double lost_ns =
        fmin(fmax(excess_ns, fmin(all_ns, (double)call->span.duration_ns) / 2), all_ns);
    for (size_t i = 0; lost_ns > 0 && i < contention->rivals.count; i++) {
        const struct gpui_driver_rival *rival = &contention->rivals.items[i];
        gpui_charge(&window->uses, rival->host_process, GPUI_DRIVER,
                    lost_ns * rival->latest_ns / all_ns, 0);
    }
    sums->overlapped_ns += lost_ns;
    return fmax(0, excess_ns - lost_ns);
}

// Of a sample, or past those, of an unseen run.
static double suspect_system_ns(const struct gpui_window_samples *samples, size_t at,
                                struct gpui_host_process **suspect) {
    if (at >= samples->processes.count) {
        const struct gpui_unseen_run *run =
            &samples->unseen_runs.items[at - samples->processes.count];
        *suspect = run->owner;
        return run->driver_load > MIN_SYSTEM_SHARE && !run->owner->traced
                   ? run->driver_load * gpui_run_ns(samples, run)
                   : 0;
    }
    const struct gpui_sample *sample = &samples->processes.items[at];
    *suspect = sample->host_process;
    const struct gpui_process_sample *record = &sample->slice->fields.process;
    const struct gpui_host_process *host_process = sample->host_process;
    bool uses_driver = (record->flags & GPUI_PROCESS_USES_DRIVER) || gpui_uses_driver(host_process);
    for (size_t i = 0; !uses_driver && i < samples->signals.count; i++) {
        uses_driver = samples->signals.items[i].host_process == host_process;
    }
    bool busy = (double)record->system_ns > MIN_SYSTEM_SHARE * (double)record->span.duration_ns;
    return uses_driver && busy && !host_process->traced &&
                   gpui_is_neighbour(samples->process_table, host_process)
               ? gpui_part(sample, record->system_ns)
               : 0;
}

void gpui_measure_driver(struct gpui_driver_contention *contention,
                         struct gpui_open_window *window) {
    const struct gpui_window_samples *samples = &window->samples;
    if (!contention->cursor) {
        contention->cursor = gpui_cursor_open(window->rows->profile->process, 1 << GPUI_CALL_ALLOC,
                                              samples->window.start_ns);
        contention->next = gpui_cursor_next(contention->cursor);
    }
    double left_ns = 0;
    for (; contention->next && contention->next->fields.span.start_ns < samples->window.end_ns;
         contention->next = gpui_cursor_next(contention->cursor)) {
        if (contention->next->fields.span.start_ns >= samples->window.start_ns) {
            if (!contention->rivals.count) {
                find_rivals(contention, samples->process_table);
            }
            left_ns += add_call(contention, window, &contention->next->fields.call);
        }
    }
    double system_ns = 0;
    size_t count = samples->processes.count + samples->unseen_runs.count;
    struct gpui_host_process *suspect;
    for (size_t i = 0; left_ns > 0 && i < count; i++) {
        system_ns += suspect_system_ns(samples, i, &suspect);
    }
    double lost_ns = fmin(left_ns, system_ns);
    for (size_t i = 0; lost_ns > 0 && i < count; i++) {
        double share = suspect_system_ns(samples, i, &suspect) / system_ns;
        gpui_charge(&window->uses, suspect, GPUI_DRIVER, lost_ns * share, 1);
    }
    window->sums.driver.suspected_ns = lost_ns;
}

void gpui_driver_contention_free(struct gpui_driver_contention *contention) {
    free(contention->rivals.items);
    gpui_cursor_close(contention->cursor);
}
