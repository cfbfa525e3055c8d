// Makes a profile: reads the trace, gives each event to the parts, and follows the threads.
#include "tools/analysis/scan/profile.h"

#include <math.h>

#include "tools/analysis/scan/call_runs.h"
#include "tools/analysis/scan/calls.h"
#include "tools/analysis/scan/copies.h"
#include "tools/analysis/scan/table_pass.h"
#include "tools/analysis/scan/work_pass.h"
#include "tools/trace/decoders.h"
#include "tools/trace/workers.h"

// As to pageable memory.
#define SLOW_LINK_BYTES_PER_NS 2

// Decoding is about this much of a scan.
#define DECODING_SHARE 0.4

// The parts of a scan share nothing that they write, so each can run on its own core.
// Every other one reads calls alone, which spares it the merging of two streams.
enum part {
    WORK = 1 << 0,
    CALL_TABLES = 1 << 1,
    COPIES = 1 << 2,
    THREADS = 1 << 3,
    WORK_TABLES = 1 << 4,
    CALL_ORDER = 1 << 5,
    PARTS = 6,
    ALL_PARTS = (1 << PARTS) - 1,
};

struct ticket {
    struct gpui_join_key key;
    struct gpui_copy_ticket ticket;
};

struct pass {
    struct gpui_profile *profile;
    size_t readers;
    struct gpui_decoders *decoders;
    struct gpui_transfer_pass *transfers;
    enum part times_kernels; // the part that finds their fastest times
    GPUI_CACHE_GAP(for_work);
    struct gpui_work_pass work;
    GPUI_CACHE_GAP(for_copies);
    struct gpui_join_table tickets;
    GPUI_CACHE_GAP(for_call_tables);
    struct gpui_table_pass tables;
    struct gpui_allocation_pass allocations;
    GPUI_CACHE_GAP(for_threads);
    size_t caller; // among the threads, the latest
    struct gpui_cost_pass costs;
    struct gpui_run_logger runs; // its log is NULL unless the trace has summaries
};

static inline struct gpui_thread *thread_of(struct gpui_profile *profile, uint64_t tid) {
    struct gpui_thread *thread = GPUI_MAP_AT(profile->threads, tid, 0, 0);
    thread->tid = tid;
    return thread;
}

// Most calls are of the thread that made the last one.
static inline struct gpui_thread *caller_of(struct pass *pass, uint64_t tid) {
    struct gpui_profile *profile = pass->profile;
    if (pass->caller >= profile->threads.count || profile->threads.items[pass->caller].tid != tid) {
        const struct gpui_thread *thread = thread_of(profile, tid);
        pass->caller = (size_t)(thread - profile->threads.items);
    }
    return &profile->threads.items[pass->caller];
}

static inline void log_stack(struct gpui_profile *profile, struct gpui_thread *thread,
                             enum gpui_op op, const struct gpui_call *call) {
    bool is_after_gap = call->span.start_ns >= thread->calls_until_ns + GPUI_LOGGED_GAP_NS;
    if (call->stack || is_after_gap) {
        gpui_stack_log_add(&profile->stack_log, op, call,
                           is_after_gap ? thread->calls_until_ns : 0);
    }
    thread->calls_until_ns = gpui_max(thread->calls_until_ns, gpui_span_end(call->span));
}

static void add_exchange(struct pass *pass, unsigned parts, const struct gpui_exchange *exchange) {
    struct gpui_profile *profile = pass->profile;
    struct gpui_call call = {.span = exchange->span,
                             .api = exchange->api,
                             .stack = exchange->stack,
                             .bytes = exchange->bytes,
                             .result = exchange->result,
                             .tid = exchange->tid};
    enum gpui_op op = gpui_op_of(profile->process, &call);
    if (parts & CALL_TABLES) {
        gpui_tables_add_call(&pass->tables, op, &call, true);
        profile->has_uneven_exchanges |=
            op != GPUI_OP_COLLECTIVE && exchange->span.duration_ns >= GPUI_STALLED_CALL_NS;
    }
    if (parts & CALL_ORDER) {
        gpui_transfers_add_exchange(pass->transfers, exchange);
    }
    if (!(parts & THREADS) || !profile->first_submission_ns) {
        return;
    }
    log_stack(profile, thread_of(profile, exchange->tid), op, &call);
    if (thread_of(profile, exchange->tid)->submissions) {
        profile->call_time.all_ns += (double)exchange->span.duration_ns;
        profile->call_time.blocked_ns += (double)exchange->span.duration_ns;
    }
}

static inline uint64_t log_call(struct pass *pass, enum gpui_op op, const struct gpui_call *call,
                                bool is_in_window) {
    struct gpui_profile *profile = pass->profile;
    if (!pass->runs.log) {
        return gpui_call_log_add(&profile->call_log, op, call);
    }
    if (is_in_window) {
        gpui_call_log_add(&profile->window_log, op, call);
        pass->runs.known_kinds = profile->window_log.kinds.count;
    }
    return gpui_log_in_run(&pass->runs, op, call, NULL);
}

static void add_stand_in(struct pass *pass, const struct gpui_call *call,
                         const struct gpui_stand_in *stand_in) {
    struct gpui_profile *profile = pass->profile;
    if (stand_in->until_ns >= profile->process->header.overwritten_until_ns) {
        thread_of(profile, call->tid)->units +=
            gpui_log_in_run(&pass->runs, stand_in->op, call, stand_in);
    }
    gpui_time_backlog(&pass->work, stand_in->op, call);
}

static void add_summary(struct pass *pass, const struct gpui_summary *summary) {
    struct gpui_profile *profile = pass->profile;
    uint64_t submissions = summary->launches + summary->copies;
    gpui_allocations_add_work(&pass->allocations, summary->tid, submissions);
    struct gpui_thread *thread = thread_of(profile, summary->tid);
    thread->first_call_ns = thread->calls ? thread->first_call_ns : summary->span.start_ns;
    thread->calls += submissions + summary->waits + summary->allocations + summary->others;
    thread->submissions += submissions;
    thread->waits += summary->waits;
    thread->calls_until_ns = gpui_max(thread->calls_until_ns, gpui_span_end(summary->span));
    profile->launches.graphs += summary->graphs;
    profile->launches.kernels += gpui_between(summary->graphs, summary->launches);
    profile->summarised_by_device[summary->device % GPUI_MAX_GPUS] += summary->launches;
    profile->launched_threads += (double)summary->threads;
    if (submissions) {
        gpui_note_device(profile, summary->device);
        profile->last_submission_ns = gpui_span_end(summary->span);
        profile->first_submission_ns =
            profile->first_submission_ns ? profile->first_submission_ns : summary->span.start_ns;
    }
    if (profile->first_submission_ns) {
        profile->call_time.all_ns += (double)summary->call_ns;
        profile->call_time.blocked_ns += (double)summary->wait_ns + (double)summary->stalled_ns;
    }
}

// Returns whether the call lies in a window.
GPUI_ALWAYS_INLINE bool add_to_thread(struct pass *pass, enum gpui_op op,
                                      const struct gpui_call *call) {
    struct gpui_profile *profile = pass->profile;
    bool is_in_window = profile->windows.parts.count && gpui_cost_pass_add(&pass->costs, op, call);
    struct gpui_thread *thread = caller_of(pass, call->tid);
    if (gpui_span_end(call->span) >= profile->process->header.overwritten_until_ns) {
        thread->units += log_call(pass, op, call, is_in_window);
    }
    thread->first_call_ns = thread->calls ? thread->first_call_ns : call->span.start_ns;
    thread->calls++;
    log_stack(profile, thread, op, call);
    if (profile->first_submission_ns) {
        thread->holding_ns += gpui_call_takes_driver(op) ? call->span.duration_ns : 0;
        thread->holding_ns += gpui_call_downloads(op, call) || gpui_call_uploads(op, call)
                                  ? call->bytes / SLOW_LINK_BYTES_PER_NS
                                  : 0;
        profile->call_time.all_ns += (double)call->span.duration_ns;
        profile->call_time.blocked_ns +=
            gpui_call_blocked(op, call) ? (double)call->span.duration_ns : 0;
    }
    thread->waits += gpui_call_waits(op, call);
    if (gpui_call_submits(op, call)) {
        thread->submissions++;
        profile->last_submission_ns = call->span.start_ns;
        profile->first_submission_ns =
            profile->first_submission_ns ? profile->first_submission_ns : call->span.start_ns;
    }
    return is_in_window;
}

GPUI_ALWAYS_INLINE void add_to_parts(struct pass *pass, unsigned parts, enum gpui_op op,
                                     const struct gpui_call *call) {
    bool is_typical = true;
    if (parts & THREADS) {
        // Between windows, a launch has a record because it was slow.
        is_typical = add_to_thread(pass, op, call) || !pass->runs.log || op != GPUI_OP_KERNEL;
    }
    if (parts & CALL_TABLES) {
        gpui_tables_add_call(&pass->tables, op, call, is_typical);
        gpui_allocations_add(&pass->allocations, op, call);
    }
    if (parts & WORK) {
        gpui_work_pass_add_call(&pass->work, op, call);
    }
    if ((parts & CALL_ORDER) && gpui_launches_kernel(op, call)) {
        gpui_transfers_add_launch(pass->transfers, call);
    } else if (parts & CALL_ORDER) {
        gpui_transfers_add_call(pass->transfers, op, call);
    }
}

static void add_copy(struct pass *pass, enum gpui_op op, const struct gpui_call *call) {
    struct gpui_copy_ticket ticket = gpui_transfers_add_copy(pass->transfers, op, call);
    if (ticket.route && gpui_call_submits(op, call)) {
        struct ticket *entry =
            gpui_join_table_add(&pass->tickets, sizeof *entry, op, call->correlation);
        entry->ticket = ticket;
    }
}

static void add_call(struct pass *pass, unsigned parts, enum gpui_kind kind,
                     const struct gpui_call *call) {
    enum gpui_op op = gpui_op_of(pass->profile->process, call);
    if (kind == GPUI_CALL_COPY && (parts & COPIES)) {
        add_copy(pass, op, call);
    }
    if (gpui_launches_kernel(op, call)) { // the same, in a copy of the code with all else left out
        add_to_parts(pass, parts, GPUI_OP_KERNEL, call);
    } else {
        add_to_parts(pass, parts, op, call);
    }
}

static void add_work(struct pass *pass, unsigned parts, enum gpui_kind kind,
                     const struct gpui_work *work) {
    if (parts & WORK_TABLES) {
        gpui_tables_add_work(pass->profile, kind, work);
    }
    if (!work->span.duration_ns) {
        return;
    }
    if ((parts & pass->times_kernels) && kind == GPUI_WORK_KERNEL) {
        gpui_fastest_add_kernel(&pass->profile->fastest, work);
    }
    if (parts & WORK) {
        gpui_work_pass_add_work(&pass->work, kind, work);
    }
    if (parts & COPIES) {
        const struct ticket *entry =
            kind == GPUI_WORK_COPY
                ? gpui_join_table_find(&pass->tickets, sizeof *entry, kind, work->correlation)
                : NULL;
        gpui_transfers_add_work(pass->transfers, kind, work,
                                entry ? entry->ticket : (struct gpui_copy_ticket){0});
    }
}

static void add_sample(struct gpui_profile *profile, const struct gpui_thread_sample *sample) {
    if (sample->pid) {
        return;
    }
    struct gpui_thread *thread = thread_of(profile, sample->tid);
    if (sample->in_call && profile->first_submission_ns) {
        profile->call_time.looks++;
        profile->call_time.looks_asleep += sample->state != 'R';
    }
    if (thread->submissions && sample->core < GPUI_MAX_CORES) {
        profile->placement.core_ns[sample->core] += (double)sample->on_core_ns;
    }
    bool is_asleep = profile->first_submission_ns && !sample->in_call;
    if (is_asleep && sample->wait == GPUI_WAIT_REQUEST) {
        thread->listening_ns += sample->span.duration_ns;
    } else if (is_asleep && sample->wait == GPUI_WAIT_TIMER) {
        thread->sleeping_ns += sample->span.duration_ns;
    }
    if (sample->lock_flags & GPUI_HOLDER_REFUTED) {
        thread->holder_refuted_ns = sample->span.start_ns;
    }
    if (sample->lock_flags & GPUI_POLLING_REFUTED) {
        thread->refuted_ns = gpui_span_end(sample->span);
    }
    if ((sample->lock_flags & GPUI_LOCK_POLLED) && is_asleep && !thread->first_polled_ns) {
        thread->first_polled_ns = gpui_span_end(sample->span);
        thread->first_polled_stack = sample->stack;
        thread->sleeping_ns = gpui_between(GPUI_LONGEST_POLL_SEARCH_NS, thread->sleeping_ns);
    }
    if ((sample->lock && sample->lock != GPUI_LOCK_THREAD) || sample->wait == GPUI_WAIT_STORAGE ||
        sample->wait == GPUI_WAIT_NETWORK) {
        thread->held_up_ns += sample->span.duration_ns;
    }
    profile->handling_ns += thread->listening_ns ? sample->on_core_ns + sample->runnable_ns : 0;
    thread->sampled_until_ns = gpui_span_end(sample->span);
    thread->in_driver_ns += sample->wait == GPUI_WAIT_DEVICE ? sample->span.duration_ns : 0;
    thread->is_stopped = sample->state == 'T' || sample->state == 't';
    thread->name = sample->name;
    thread->affinity = sample->affinity;
    thread->on_core_ns += sample->on_core_ns;
    thread->runnable_ns += sample->runnable_ns;
}

// With no calls, the main thread is taken to feed the GPU. Where it only starts others or takes
// their requests, so are the busy ones among those.
static void infer_submitters(struct gpui_profile *profile) {
    const struct gpui_process *process = profile->process;
    struct gpui_thread *main_thread = thread_of(profile, process->header.pid);
    double most_ns = 0;
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct gpui_thread *thread = &profile->threads.items[i];
        most_ns = fmax(most_ns, (double)(thread->on_core_ns + thread->runnable_ns));
    }
    double least_ns = GPUI_MIN_SUBMITTER_SHARE * most_ns;
    bool only_waits = (double)(main_thread->on_core_ns + main_thread->runnable_ns +
                               main_thread->held_up_ns) < least_ns;
    for (size_t i = 0; i < profile->threads.count; i++) {
        struct gpui_thread *thread = &profile->threads.items[i];
        thread->submissions =
            thread == main_thread ||
            (only_waits && (double)(thread->on_core_ns + thread->runnable_ns) >= least_ns);
    }
    for (uint64_t device = 1; device < process->names.devices.count; device++) {
        gpui_note_device(profile, device);
    }
}

static int by_activity_falling(const void *left, const void *right) {
    const struct gpui_thread *a = left;
    const struct gpui_thread *b = right;
    int order = GPUI_ORDER(b->submissions, a->submissions);
    order = order ? order : GPUI_ORDER(b->on_core_ns, a->on_core_ns);
    return order ? order : GPUI_ORDER(a->tid, b->tid);
}

static void finish(struct pass *pass) {
    struct gpui_profile *profile = pass->profile;
    const struct gpui_process *process = profile->process;
    uint64_t midpoint_ns = profile->first_submission_ns / 2 + profile->last_submission_ns / 2;
    // CUPTI's losses are those of the whole run, and so say little of a trace's last part.
    uint64_t lost = process->header.overwritten_until_ns ? 0 : process->header.cupti_dropped;
    profile->has_gpu_times = pass->work.is_all_timed &&
                             profile->joined_work > gpui_max(profile->untimed_work, lost) &&
                             process->work_end_ns > midpoint_ns;
    gpui_tables_finish(&pass->tables);
    gpui_call_log_finish(&profile->call_log, &profile->process->names, &profile->kernels,
                         profile->devices.items, profile->devices.count);
    if (pass->runs.log) {
        gpui_call_log_finish(&profile->window_log, &process->names, &profile->kernels,
                             profile->devices.items, profile->devices.count);
        gpui_estimate_totals(profile);
    }
    gpui_table_rank(&profile->kernels);
    gpui_table_rank(&profile->copies);
    gpui_table_rank(&profile->apis);
    gpui_table_rank(&profile->stacks);
    if (gpui_is_outside(process)) {
        infer_submitters(profile);
    }
    GPUI_SORT(profile->threads, by_activity_falling);
    gpui_find_step_threads(profile);
    gpui_join_table_free(&pass->tickets);
    gpui_work_pass_finish(&pass->work);
}

static unsigned kinds_for(unsigned parts) {
    const unsigned calls = GPUI_CALL_MASK | 1 << GPUI_EXCHANGE;
    // THREADS also takes what only neighbours read, so that it does not depend on them whether
    // damage is known.
    return (parts & WORK ? calls | GPUI_WORK_MASK : 0) |
           (parts & (CALL_TABLES | CALL_ORDER) ? calls : 0) |
           (parts & COPIES ? 1 << GPUI_CALL_COPY | GPUI_WORK_MASK : 0) |
           (parts & THREADS ? ~(1U << GPUI_RANGE | GPUI_WORK_MASK) : 0) |
           (parts & WORK_TABLES ? GPUI_WORK_MASK : 0);
}

static void read_parts(void *context, size_t number) {
    struct pass *pass = context;
    unsigned parts = 0;
    for (size_t part = number; part < PARTS; part += pass->readers) {
        parts |= 1U << part;
    }
    struct gpui_call_reader reader =
        gpui_call_reader_open(pass->profile->process, kinds_for(parts), 0);
    gpui_cursor_use_decoders(reader.cursor, pass->decoders);
    for (const struct gpui_event *event; (event = gpui_call_reader_next(&reader));) {
        if (reader.stand_in) {
            add_stand_in(pass, &event->fields.call, reader.stand_in);
        } else if (gpui_kind_in(event->kind, GPUI_CALL_MASK)) {
            add_call(pass, parts, event->kind, &event->fields.call);
        } else if (gpui_kind_in(event->kind, GPUI_WORK_MASK)) {
            add_work(pass, parts, event->kind, &event->fields.work);
        } else if (event->kind == GPUI_EXCHANGE) {
            add_exchange(pass, parts, &event->fields.exchange);
        } else if (event->kind == GPUI_THREAD_SAMPLE) {
            add_sample(pass->profile, &event->fields.thread);
        } else if (event->kind == GPUI_SUMMARY) {
            add_summary(pass, &event->fields.summary);
        } else if (event->kind == GPUI_COUNT) {
            gpui_add_count(pass->profile, &event->fields.count);
        } else if (event->kind == GPUI_SIGNAL) {
            gpui_placement_add(&pass->profile->placement, &event->fields.signal);
        }
    }
    gpui_call_reader_close(&reader);
}

static void read_trace(struct pass *pass) {
    struct gpui_process *process = pass->profile->process;
    size_t cores = gpui_is_worth_spreading(process) ? 1 + gpui_count_spare_cores() : 1;
    size_t decoders = (size_t)lround(DECODING_SHARE * (double)cores);
    // A summary goes into nearly all the parts.
    bool has_summaries = gpui_has_summaries(process) || process->counts[GPUI_COUNT];
    pass->readers = has_summaries ? 1 : gpui_min(cores - decoders, PARTS);
    pass->decoders = gpui_decoders_start(process, kinds_for(ALL_PARTS), decoders);
    gpui_in_parallel(pass->readers, read_parts, pass);
    gpui_decoders_stop(pass->decoders);
}

struct gpui_profile *gpui_scan(struct gpui_process *process, struct gpui_job_process *job_process) {
    struct pass pass = {.profile = gpui_allocate(1, sizeof *pass.profile)};
    pass.profile->process = process;
    pass.profile->job_process = job_process;
    pass.allocations = (struct gpui_allocation_pass){.allocations = &pass.profile->allocations,
                                                     .process = process};
    pass.profile->windows = gpui_read_coverage(process);
    pass.costs.seen = &pass.profile->windows;
    pass.tables.profile = pass.work.profile = pass.profile;
    pass.work.is_all_timed = gpui_is_all_timed(process, pass.costs.seen);
    pass.times_kernels = pass.work.is_all_timed ? WORK_TABLES : WORK;
    pass.profile->call_log = gpui_call_log_start(process, pass.costs.seen);
    pass.profile->window_log =
        (struct gpui_call_log){.unit = pass.profile->call_log.unit, .only_in = pass.costs.seen};
    pass.runs.log = gpui_has_summaries(process) ? &pass.profile->call_log : NULL;
    pass.transfers = gpui_transfers_start(&pass.profile->transfers, process);
    read_trace(&pass);
    gpui_run_logger_finish(&pass.runs);
    gpui_cost_pass_finish(&pass.costs);
    gpui_transfers_finish(pass.transfers);
    gpui_allocations_finish(&pass.allocations);
    finish(&pass);
    // `compare` keeps the profiles of all its traces.
    GPUI_MAP_SHRINK(pass.profile->call_log.kinds);
    GPUI_MAP_SHRINK(pass.profile->stack_log.kinds);
    GPUI_MAP_SHRINK(pass.profile->window_log.kinds);
    if (!gpui_is_worth_spreading(process)) {
        GPUI_MAP_SHRINK(pass.profile->fastest.times);
        GPUI_MAP_SHRINK(pass.profile->fastest.kernels);
    }
    return pass.profile;
}
