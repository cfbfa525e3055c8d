#include "tools/analysis/host/window_samples.h"

#include <math.h>
#include <string.h>

enum {
    SAMPLE_MASK =
        1 << GPUI_THREAD_SAMPLE | 1 << GPUI_HOST_PROCESS | 1 << GPUI_HOST_THREAD | 1 << GPUI_SIGNAL
};

// Threads that wait for less of a window than this have merely been woken.
#define MIN_WAIT_SHARE 0.01

// A job of days may have met thousands of brief ones, so those that are near are listed this often.
#define PRESENCE_NS (60 * GPUI_SECOND)

enum topic {
    OF_PROCESS,
    OF_THREADS,
    OF_HOST,
    OF_GPU,
    OF_GPU_USE,
    OF_STARTER,
};

struct gpui_window_samples gpui_samples_open(struct gpui_process_table *process_table) {
    return (struct gpui_window_samples){
        .process_table = process_table,
        .readers = gpui_allocate(process_table->traces.count, sizeof(struct gpui_slices))};
}

// In each window, the first trace to tell of a thing is the only one heard on it.
static bool is_first_source(struct gpui_window_samples *samples,
                            const struct gpui_host_trace *trace, enum topic topic, uint64_t which,
                            bool as_host_sampler) {
    uint64_t *source = GPUI_MAP_AT(samples->sources, topic, which, 0);
    uint64_t stamp = samples->windows << 32 | trace->host_process->number << 1 | as_host_sampler;
    *source = *source >> 32 == samples->windows ? *source : stamp;
    return *source == stamp;
}

static void add(gpui_samples *samples, const struct gpui_host_trace *trace,
                const struct gpui_slice *slice, struct gpui_host_process *host_process) {
    *GPUI_APPEND(*samples) = (struct gpui_sample){slice, &trace->process->names,
                                                  host_process ? host_process->owner : NULL};
}

static bool was_alive(const struct gpui_window_samples *samples, struct gpui_slice *slice,
                      const struct gpui_host_process *process) {
    return gpui_share_out(slice, gpui_sampled_life(process, slice->fields.span), samples->window);
}

// Of a neighbour's descendants, the host sampler tells.
static void add_traced_thread(struct gpui_window_samples *samples,
                              const struct gpui_host_trace *trace, const struct gpui_slice *slice) {
    const struct gpui_process_table *process_table = samples->process_table;
    uint64_t pid = slice->fields.thread.pid;
    struct gpui_host_process *host_process =
        pid ? gpui_process_by_pid(process_table, trace, pid) : trace->host_process;
    if (trace->host_process != process_table->job) {
        if (!pid && is_first_source(samples, trace, OF_THREADS, host_process->number, false)) {
            add(&samples->threads, trace, slice, host_process);
        }
    } else if (!host_process || host_process->owner == process_table->job ||
               !host_process->owner->traced) {
        if (!host_process ||
            is_first_source(samples, trace, OF_THREADS, host_process->number, false)) {
            add(&samples->own_threads, trace, slice, process_table->job);
        }
    }
}

static void add_holder(struct gpui_window_samples *samples, const struct gpui_host_trace *trace,
                       const struct gpui_slice *slice) {
    struct gpui_process_table *table = samples->process_table;
    uint64_t pid = slice->fields.thread.pid;
    struct gpui_host_process *process = gpui_process_by_pid(table, trace, pid);
    process = process ? process : gpui_add_unknown_process(table, trace, pid, "");
    *GPUI_APPEND(samples->holders) = (struct gpui_sample){slice, &trace->process->names, process};
}

static void add_host_thread(struct gpui_window_samples *samples,
                            const struct gpui_host_trace *trace, struct gpui_slice *slice) {
    const struct gpui_process_table *table = samples->process_table;
    const struct gpui_thread_sample *thread = &slice->fields.thread;
    struct gpui_host_process *process = gpui_process_by_pid(table, trace, thread->pid);
    if (!process || process == table->job || !was_alive(samples, slice, process) ||
        !is_first_source(samples, trace, OF_THREADS, process->number, true)) {
        return;
    }
    if (process->only_waits && thread->core == GPUI_ANY_CORE) {
        add(&samples->reaped, trace, slice, process);
        samples->unseen_ns += slice->share * (double)thread->on_core_ns;
    } else {
        add(process->owner == table->job ? &samples->own_threads : &samples->threads, trace, slice,
            process);
    }
}

// The first look at a process only learns its total in the kernel, and may span seconds. So that
// sample gets the share of the later ones. A newborn's is among the unseen runs.
static void estimate_first_system_time(const struct gpui_host_process *process,
                                       struct gpui_process_sample *sample) {
    if (!sample->system_ns && gpui_span_end(sample->span) == process->first_end_ns &&
        process->born_ns + GPUI_LONG_SWEEP_NS <= process->seen.start_ns) {
        double later_ns = process->seen_on_core_ns - process->first_on_core_ns;
        sample->system_ns = (uint64_t)((double)gpui_min(sample->on_core_ns, INT64_MAX) *
                                       fmin(1, gpui_ratio(process->seen_system_ns, later_ns)));
    }
}

static void add_process(struct gpui_window_samples *samples, const struct gpui_host_trace *trace,
                        struct gpui_slice *slice) {
    struct gpui_process_sample *sample = &slice->fields.process;
    struct gpui_host_process *process =
        gpui_process_of_sample(samples->process_table, trace, sample);
    estimate_first_system_time(process, sample);
    if (process->only_waits && !(process->flags & GPUI_PROCESS_BLOCKED)) {
        sample->read_bytes = sample->written_bytes = 0; // its dead children's
    }
    if (was_alive(samples, slice, process) &&
        is_first_source(samples, trace, OF_PROCESS, process->number, true)) {
        add(&samples->processes, trace, slice, process);
    }
}

// A loop that the job started is no worker of it, and keeps its own name.
static void add_starter(struct gpui_window_samples *samples, const struct gpui_host_trace *trace,
                        const struct gpui_slice *slice) {
    const struct gpui_process_table *table = samples->process_table;
    struct gpui_host_process *starter =
        gpui_process_by_pid(table, trace, slice->fields.signal.starter.pid);
    if (starter && is_first_source(samples, trace, OF_STARTER, starter->number, true)) {
        *GPUI_APPEND(samples->starters) = (struct gpui_sample){
            slice, &trace->process->names, starter->owner == table->job ? starter : starter->owner};
    }
}

static void add_signal(struct gpui_window_samples *samples, const struct gpui_host_trace *trace,
                       const struct gpui_slice *slice) {
    const struct gpui_signal *signal = &slice->fields.signal;
    struct gpui_host_process *client = NULL;
    bool is_new = false;
    if (signal->type == GPUI_SIGNAL_HOST || signal->type == GPUI_SIGNAL_DISK) {
        is_new = is_first_source(samples, trace, OF_HOST, 0, true);
        if (is_new && signal->type == GPUI_SIGNAL_HOST) {
            samples->sampled_ns += slice->inside_ns;
            samples->unseen_ns += slice->share * (double)signal->host.unseen_ns;
        }
    } else if (signal->type >= GPUI_SIGNAL_GPU && signal->type <= GPUI_SIGNAL_GPU_USE) {
        bool of_client = signal->type != GPUI_SIGNAL_GPU;
        const char *uuid =
            gpui_text(&trace->process->names, of_client ? signal->client.uuid : signal->gpu.uuid);
        is_new = is_first_source(samples, trace,
                                 signal->type == GPUI_SIGNAL_GPU_USE ? OF_GPU_USE : OF_GPU,
                                 gpui_hash(uuid, strlen(uuid)), true);
        if (of_client && !(signal->client.flags & GPUI_GPU_FOREIGN_PIDS)) {
            client = gpui_process_by_pid(samples->process_table, trace, signal->client.pid);
        }
    } else if (signal->type == GPUI_SIGNAL_STARTER) {
        add_starter(samples, trace, slice);
    } else if (signal->type == GPUI_SIGNAL_GROUP || signal->type == GPUI_SIGNAL_TURNS) {
        is_new = trace->host_process == samples->process_table->job;
    }
    if (is_new) {
        add(&samples->signals, trace, slice, client);
    }
}

// The better samples come in the first round: a process's own of its threads, and those of a
// sampler that may read its traffic.
static void add_slice(struct gpui_window_samples *samples, const struct gpui_host_trace *trace,
                      struct gpui_slice *slice, bool first_round) {
    if (slice->kind == GPUI_HOST_PROCESS &&
        first_round == !(slice->fields.process.flags & GPUI_PROCESS_IO_HIDDEN)) {
        add_process(samples, trace, slice);
    } else if (slice->kind == GPUI_THREAD_SAMPLE && first_round) {
        add_traced_thread(samples, trace, slice);
    } else if (slice->kind == GPUI_HOST_THREAD && !first_round) {
        if (slice->fields.thread.lock_flags & GPUI_OF_HOLDER) {
            add_holder(samples, trace, slice);
        } else {
            add_host_thread(samples, trace, slice);
        }
    } else if (slice->kind == GPUI_SIGNAL && !first_round) {
        add_signal(samples, trace, slice);
    }
}

static void read_unseen_runs(struct gpui_window_samples *samples) {
    const struct gpui_process_table *table = samples->process_table;
    for (size_t *next = &samples->next_unseen_run;
         *next < table->unseen_runs.count &&
         table->unseen_runs.items[*next].when.start_ns < samples->window.end_ns;
         ++*next) {
        *GPUI_APPEND(samples->unseen_runs) = table->unseen_runs.items[*next];
    }
    size_t kept = 0;
    samples->most_unseen_ns = 0;
    for (size_t i = 0; i < samples->unseen_runs.count; i++) {
        struct gpui_unseen_run run = samples->unseen_runs.items[i];
        if (run.when.end_ns > samples->window.start_ns) {
            samples->unseen_runs.items[kept++] = run;
            samples->most_unseen_ns += run.load * gpui_run_ns(samples, &run);
        }
    }
    samples->unseen_runs.count = kept;
}

static struct gpui_slices *read_slices(struct gpui_window_samples *samples, size_t trace) {
    struct gpui_slices *reader = &samples->readers[trace];
    if (!reader->cursor) {
        *reader = gpui_slices_open(samples->process_table->traces.items[trace].process, SAMPLE_MASK,
                                   samples->window.start_ns);
    }
    gpui_slices_read(reader, samples->window);
    return reader;
}

// Only then does the job need its neighbours' own samples, or each of N jobs would read all N.
static bool shares_cores(const struct gpui_slices *own, struct gpui_interval window) {
    double waited_ns = 0;
    bool has_siblings = false;
    for (size_t i = 0; i < own->window.count; i++) {
        const struct gpui_slice *slice = &own->window.items[i];
        const struct gpui_signal *signal = &slice->fields.signal;
        waited_ns += slice->kind == GPUI_THREAD_SAMPLE
                         ? slice->share * (double)slice->fields.thread.runnable_ns
                         : 0;
        has_siblings |= slice->kind == GPUI_SIGNAL && signal->type == GPUI_SIGNAL_GROUP &&
                        signal->group.siblings;
    }
    return has_siblings || waited_ns > MIN_WAIT_SHARE * gpui_length_ns(window);
}

static void find_present(struct gpui_window_samples *samples) {
    const struct gpui_process_table *table = samples->process_table;
    samples->present.count = 0;
    samples->present_until_ns = samples->window.end_ns + PRESENCE_NS;
    for (size_t i = 0; i < table->traces.count; i++) {
        const struct gpui_host_trace *trace = &table->traces.items[i];
        bool is_own = trace->host_process == table->job;
        bool is_over = !is_own && trace->process->end_ns + PRESENCE_NS < samples->window.start_ns;
        samples->is_sampled |= trace->samples_host;
        if (is_over && samples->readers[i].cursor) {
            gpui_slices_close(&samples->readers[i]);
            samples->readers[i] = (struct gpui_slices){0};
        } else if (is_own || (!is_over && trace->process->header.anchor_ns <
                                              samples->present_until_ns + PRESENCE_NS)) {
            *GPUI_APPEND(samples->present) = i;
        }
    }
}

void gpui_samples_read(struct gpui_window_samples *samples, struct gpui_interval window) {
    samples->window = window;
    samples->windows++;
    samples->own_threads.count = 0;
    samples->threads.count = 0;
    samples->processes.count = 0;
    samples->signals.count = 0;
    samples->holders.count = 0;
    samples->reaped.count = 0;
    samples->starters.count = 0;
    samples->sampled_ns = 0;
    samples->unseen_ns = 0;
    read_unseen_runs(samples);
    const struct gpui_process_table *table = samples->process_table;
    bool wants_threads = false;
    if (window.end_ns >= samples->present_until_ns) {
        find_present(samples);
    }
    for (size_t at = 0; at < samples->present.count; at++) {
        size_t i = samples->present.items[at];
        if (table->traces.items[i].host_process == table->job) {
            wants_threads = shares_cores(read_slices(samples, i), window);
        }
    }
    for (int round = 0; round < 2; round++) {
        for (size_t at = 0; at < samples->present.count; at++) {
            size_t i = samples->present.items[at];
            const struct gpui_host_trace *trace = &table->traces.items[i];
            bool is_own = trace->host_process == table->job;
            if (is_own || trace->samples_host || wants_threads || !samples->is_sampled) {
                struct gpui_slices *reader =
                    round || is_own ? &samples->readers[i] : read_slices(samples, i);
                for (size_t j = 0; j < reader->window.count; j++) {
                    add_slice(samples, trace, &reader->window.items[j], round == 0);
                }
            }
        }
    }
}

void gpui_samples_close(struct gpui_window_samples *samples) {
    for (size_t i = 0; i < samples->process_table->traces.count; i++) {
        if (samples->readers[i].cursor) {
            gpui_slices_close(&samples->readers[i]);
        }
    }
    free(samples->readers);
    free(samples->present.items);
    free(samples->own_threads.items);
    free(samples->threads.items);
    free(samples->processes.items);
    free(samples->signals.items);
    free(samples->holders.items);
    free(samples->reaped.items);
    free(samples->starters.items);
    free(samples->unseen_runs.items);
    GPUI_MAP_FREE(samples->sources);
}
