#include "tools/analysis/ledger/contention/driver.h"

#include <math.h>
#include <string.h>

#include "common/system/monitors.h"
#include "tools/analysis/host/overlap.h"
#include "tools/analysis/scan/calls.h"

// A process that only launches and spins in syncs spends far less of a core than this in the
// kernel.
#define MIN_SYSTEM_SHARE 0.1

// A known monitor does nothing else there, so far less tells of it.
#define MIN_MONITOR_SYSTEM_SHARE 0.02

// A suspect that sleeps with the driver's lock shows about this much of that time on a core. One
// that starts the driver, and ends, sleeps more.
#define SEEN_IN_DRIVER 0.5
#define SEEN_IN_SHORT_RUNS 0.5

// A parent's count of its dead children's time moves in ticks of twice this.
#define LEAST_RUN_NS (5.0 * GPUI_MS)

// Calls to allocate vary a good deal by themselves. Beside a mere suspect they must take this many
// times as long as at their fastest; or as at other times, if those are most of the run.
#define MIN_SLOWDOWN 2.0
#define MIN_CONTRAST 1.5

// A call that waits for nobody may take this much more than its fastest: caches are cold, and the
// size of a free is not known. Most turns of another process in the driver are longer.
#define PROMPT_RATIO 1.5
#define PROMPT_MARGIN_NS (250.0 * GPUI_US)

// Where fewer calls than this are prompt, those have mostly waited a little too.
#define MIN_PROMPT_SHARE 0.25

// Rare long calls add less than this to the mean of a job that runs alone.
#define MIN_OVER_USUAL 1.25

// A thread of the job that is in NVML this soon after another suspect may only be waiting too.
#define SUSPECT_LIFE_NS (2 * GPUI_SECOND)

enum {
    FRAMES_OF_STARTING = 2 // it may wait in a selector that subprocess called
};

struct gpui_driver_suspect {
    struct gpui_host_process *process;
    struct gpui_interval when;
    double held_ns; // about the most that it can have held the driver for
};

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
            rival->host_process = gpui_loop_of(trace->host_process);
            rival->host_process =
                rival->host_process->above_job || rival->host_process == process_table->job
                    ? trace->host_process
                    : rival->host_process;
            rival->calls.events.log =
                gpui_extract(trace->process->extracts, extract_locking_calls, 0);
        }
    }
}

static bool ends_beside_suspect(const struct gpui_driver_contention *contention,
                                const struct gpui_call *call) {
    uint64_t end_ns = gpui_span_end(call->span);
    for (size_t i = 0; i < contention->suspects.count; i++) {
        struct gpui_interval when = contention->suspects.items[i].when;
        if (end_ns >= when.start_ns && end_ns <= when.end_ns) {
            return true;
        }
    }
    return false;
}

// Returns the part of its excess that no traced process explains, and that a suspect may.
static double add_call(struct gpui_driver_contention *contention, struct gpui_open_window *window,
                       const struct gpui_call *call) {
    struct gpui_driver_sums *sums = &window->sums.driver;
    double fastest_ns = (double)gpui_fastest_call_ns(&window->rows->profile->fastest, call);
    double excess_ns = fmax(0, (double)call->span.duration_ns - fastest_ns);
    sums->calls++;
    sums->bytes += (double)call->bytes;
    sums->time_ns += (double)call->span.duration_ns;
    sums->fastest_ns += fastest_ns;
    if ((double)call->span.duration_ns < PROMPT_RATIO * fastest_ns + PROMPT_MARGIN_NS) {
        sums->prompt_ns += (double)call->span.duration_ns;
        sums->prompt_fastest_ns += fastest_ns;
    }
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
    if (!ends_beside_suspect(contention, call)) {
        return 0;
    }
    sums->beside_ns += (double)call->span.duration_ns;
    sums->beside_fastest_ns += fastest_ns;
    // The time to pin follows the size closely, and that to allocate or free hardly.
    const struct gpui_profile *profile = window->rows->profile;
    sums->beside_least_ns += gpui_op_of(profile->process, call) == GPUI_OP_PIN
                                 ? fastest_ns
                                 : (double)gpui_fastest_of_api_ns(&profile->fastest, call);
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
    double system_ns = (double)record->system_ns;
    if (host_process->traced ||
        system_ns <= MIN_MONITOR_SYSTEM_SHARE * (double)record->span.duration_ns) {
        return 0;
    }
    bool uses_driver = (record->flags & GPUI_PROCESS_USES_DRIVER) || gpui_uses_driver(host_process);
    for (size_t i = 0; !uses_driver && i < samples->signals.count; i++) {
        uses_driver = samples->signals.items[i].host_process == host_process;
    }
    double least_share =
        gpui_runs_one_of(host_process, GPUI_MONITORS) ? MIN_MONITOR_SYSTEM_SHARE : MIN_SYSTEM_SHARE;
    bool busy = system_ns > least_share * (double)record->span.duration_ns;
    return uses_driver && busy && gpui_is_neighbour(samples->process_table, host_process)
               ? gpui_part(sample, record->system_ns)
               : 0;
}

static void add_suspect(struct gpui_driver_contention *contention,
                        struct gpui_driver_suspect suspect) {
    if (suspect.held_ns > 0) {
        suspect.process = gpui_loop_of(suspect.process);
        *GPUI_APPEND(contention->suspects) = suspect;
    }
}

static bool is_in_file(const struct gpui_sample *sample, size_t most_frames, const char *file) {
    struct gpui_stack stack = gpui_stack_of(sample->names, sample->slice->fields.thread.stack);
    struct gpui_symbol frame;
    for (size_t i = 0; i < gpui_min(stack.count, most_frames); i++) {
        if (gpui_python_frame(sample->names, stack.frames[i], &frame) && strstr(frame.file, file)) {
            return true;
        }
    }
    return false;
}

// NULL unless it is a thread of the job that takes no part in its steps.
static struct gpui_host_process *side_thread_of(const struct gpui_open_window *window,
                                                const struct gpui_sample *sample) {
    const struct gpui_thread_sample *record = &sample->slice->fields.thread;
    return record->pid || gpui_takes_steps(window->rows->profile, record->tid)
               ? NULL
               : gpui_process_of_thread(window->rows->process_table, record->tid,
                                        gpui_text(sample->names, record->name));
}

// A logger's thread asks NVML itself, or starts a monitor and waits for it.
static double add_monitoring_threads(struct gpui_driver_contention *contention,
                                     const struct gpui_open_window *window) {
    const gpui_samples *own = &window->samples.own_threads;
    double present_ns = 0;
    for (size_t i = 0; i < own->count; i++) {
        const struct gpui_sample *at = &own->items[i];
        bool asks = window->samples.window.end_ns > contention->others_until_ns &&
                    at->slice->fields.thread.lock != GPUI_LOCK_GIL && is_in_file(at, 1, "/pynvml");
        bool starts = window->rows->process_table->job->starts &&
                      is_in_file(at, FRAMES_OF_STARTING, "/subprocess.py");
        struct gpui_host_process *thread = asks || starts ? side_thread_of(window, at) : NULL;
        if (thread && asks) {
            add_suspect(contention, (struct gpui_driver_suspect){
                                        thread, gpui_interval_of(at->slice->fields.span),
                                        at->slice->inside_ns});
            present_ns += at->slice->inside_ns;
        } else if (thread) {
            contention->starts_in_several |=
                contention->starting_thread && contention->starting_thread != thread;
            contention->starting_thread = thread;
        }
    }
    return present_ns;
}

// Returns for how much of the window there was any.
static double find_suspects(struct gpui_driver_contention *contention,
                            const struct gpui_open_window *window) {
    const struct gpui_window_samples *samples = &window->samples;
    contention->suspects.count = 0;
    for (size_t i = 0; i < samples->processes.count + samples->unseen_runs.count; i++) {
        struct gpui_driver_suspect suspect = {.when = {0, UINT64_MAX}};
        suspect.held_ns = suspect_system_ns(samples, i, &suspect.process);
        // The samples of its loop tell more exactly when it ran.
        if (suspect.held_ns > 0 && !gpui_loop_of(suspect.process)->starts) {
            add_suspect(contention, suspect);
        }
    }
    double present_ns = contention->suspects.count ? INFINITY : 0;
    for (size_t i = 0; i < samples->starters.count; i++) {
        const struct gpui_slice *slice = samples->starters.items[i].slice;
        double system_ns = fmax((double)slice->fields.signal.starter.system_ns, LEAST_RUN_NS);
        add_suspect(contention,
                    (struct gpui_driver_suspect){
                        samples->starters.items[i].host_process,
                        gpui_interval_of(slice->fields.span),
                        fmin(slice->inside_ns, slice->share * system_ns / SEEN_IN_SHORT_RUNS)});
        present_ns += slice->inside_ns;
    }
    if (contention->suspects.count) {
        contention->others_until_ns = samples->window.end_ns + SUSPECT_LIFE_NS;
    }
    present_ns += add_monitoring_threads(contention, window);
    return fmin(present_ns, gpui_length_ns(samples->window));
}

// To stop the job, or what started it, is no remedy. Their weights tell the sentences of them.
static void charge_suspects(const struct gpui_driver_contention *contention,
                            struct gpui_open_window *window, double left_ns) {
    const struct gpui_process_table *table = window->samples.process_table;
    double held_ns = 0;
    for (size_t i = 0; i < contention->suspects.count; i++) {
        held_ns += contention->suspects.items[i].held_ns;
    }
    double lost_ns = fmin(left_ns, held_ns);
    for (size_t i = 0; lost_ns > 0 && i < contention->suspects.count; i++) {
        struct gpui_host_process *process = contention->suspects.items[i].process;
        double part_ns = lost_ns * contention->suspects.items[i].held_ns / held_ns;
        bool is_spared = process->starts && (process->above_job || process == table->job);
        bool has_thread =
            process == table->job && contention->starting_thread && !contention->starts_in_several;
        struct gpui_host_process *stand_in =
            has_thread ? contention->starting_thread : table->unnamed;
        gpui_charge(&window->uses, is_spared ? stand_in : process, GPUI_DRIVER, part_ns, 1);
        if (is_spared) {
            gpui_add_use(&window->uses, process)->weights[GPUI_DRIVER] += part_ns;
        }
    }
    window->sums.driver.suspected_ns = lost_ns;
}

void gpui_measure_driver(struct gpui_driver_contention *contention,
                         struct gpui_open_window *window) {
    const struct gpui_window_samples *samples = &window->samples;
    const struct gpui_profile *profile = window->rows->profile;
    if (!contention->cursor) {
        unsigned asking = profile->allocations.told.count ? 1 << GPUI_CALL_OTHER : 0;
        contention->cursor = gpui_cursor_open(profile->process, 1 << GPUI_CALL_ALLOC | asking,
                                              samples->window.start_ns);
        contention->next = gpui_cursor_next(contention->cursor);
    }
    if (!contention->next) {
        return;
    }
    window->sums.driver.suspects_ns = find_suspects(contention, window);
    double left_ns = 0;
    for (; contention->next && contention->next->fields.span.start_ns < samples->window.end_ns;
         contention->next = gpui_cursor_next(contention->cursor)) {
        const struct gpui_call *call = &contention->next->fields.call;
        // With room on the GPU, the calls of a recovery would not be made at all.
        if (call->span.start_ns >= samples->window.start_ns &&
            gpui_is_memory_call(gpui_op_of(profile->process, call)) &&
            !gpui_is_recovering(&profile->allocations, call->span.start_ns)) {
            if (!contention->rivals.count) {
                find_rivals(contention, samples->process_table);
            }
            left_ns += add_call(contention, window, call);
        }
    }
    charge_suspects(contention, window, left_ns);
}

// How many times their fastest the calls take when they wait for nobody. Where hardly any is
// prompt, the fastest of most sizes has waited too.
static double prompt_ratio(const struct gpui_driver_sums *driver) {
    return driver->prompt_fastest_ns > MIN_PROMPT_SHARE * driver->fastest_ns
               ? driver->prompt_ns / driver->prompt_fastest_ns
               : gpui_ratio(driver->beside_least_ns, driver->beside_fastest_ns);
}

double gpui_lost_to_suspects_ns(const struct gpui_driver_sums *driver, double time_ns) {
    double apart_fastest_ns = driver->fastest_ns - driver->beside_fastest_ns;
    bool has_contrast =
        2 * driver->suspects_ns < time_ns && 2 * apart_fastest_ns > driver->fastest_ns;
    double usual_ns = driver->beside_fastest_ns *
                      (has_contrast ? (driver->time_ns - driver->beside_ns) / apart_fastest_ns
                                    : prompt_ratio(driver));
    double least_ns =
        has_contrast ? MIN_CONTRAST * usual_ns
                     : fmax(MIN_SLOWDOWN * driver->beside_fastest_ns, MIN_OVER_USUAL * usual_ns);
    return driver->beside_ns > least_ns
               ? fmax(0, fmin(driver->suspected_ns / SEEN_IN_DRIVER,
                              driver->beside_ns - usual_ns - driver->overlapped_ns))
               : 0;
}

void gpui_driver_contention_free(struct gpui_driver_contention *contention) {
    free(contention->rivals.items);
    free(contention->suspects.items);
    gpui_cursor_close(contention->cursor);
}
