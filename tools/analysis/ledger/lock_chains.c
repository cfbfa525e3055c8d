#include "tools/analysis/ledger/lock_chains.h"

#include <ctype.h>
#include <string.h>

enum {
    // A parent that starts the same command this often stands for them all.
    MIN_REPEATS = 4,
    MAX_GENERATIONS = 16,
    // The kernel keeps 15 bytes of a thread's name, and a longer number leaves less of the rest.
    NAME_LETTERS = 11,
    // So many looks turn the view of a server that has changed its ways.
    MOST_LEAD = 8,
};

// Children that are started within this long are a pool, and no series.
#define POOL_START_NS (500 * GPUI_MS)

// A job waits for its loader in most steps. A wait as long as this many mean steps comes in few.
#define MIN_STEPS_OF_JOIN 3.0

// Four of the interpreter's turns. A thread that makes no call for so long is not feeding the GPU.
#define OTHER_WORK_NS (20.0 * GPUI_MS)

// Threads of one name, but for its numbers, each of which came after the one before had ended.
struct gpui_thread_series {
    struct gpui_host_process *first;
    uint64_t until_ns;
};

struct gpui_stand_in {
    struct gpui_host_process *thread;
};

struct gpui_local_server {
    int lead; // of the looks that found it at work, over the others
};

struct gpui_siblings {
    struct gpui_host_process *first;
    uint64_t last_born_ns;
    size_t count;
};

static struct gpui_lock_link link_of(struct gpui_process_table *table,
                                     const struct gpui_sample *sample) {
    const struct gpui_thread_sample *record = gpui_thread_record(sample);
    struct gpui_host_process *process = sample->host_process;
    if (table && process == table->job) {
        process =
            gpui_process_of_thread(table, record->tid, gpui_text(sample->names, record->name));
    }
    return (struct gpui_lock_link){.process = table ? process : NULL,
                                   .names = sample->names,
                                   .stack = record->stack,
                                   .on = record->on,
                                   .lock = record->lock < GPUI_LOCKS ? record->lock : 0,
                                   .flags = record->lock_flags,
                                   .state = record->state,
                                   .wait = record->wait};
}

static const struct gpui_sample *holder_of(const struct gpui_window_samples *samples,
                                           const struct gpui_thread_sample *waiter) {
    for (size_t i = 0; waiter->holder_pid && i < samples->holders.count; i++) {
        const struct gpui_thread_sample *holder = gpui_thread_record(&samples->holders.items[i]);
        if (gpui_span_end(holder->span) == gpui_span_end(waiter->span) &&
            holder->pid == waiter->holder_pid && holder->tid == waiter->holder_tid) {
            return &samples->holders.items[i];
        }
    }
    return NULL;
}

static bool is_busy(const struct gpui_lock_link *link) {
    return link->state == 'R' || link->state == 'D' || link->wait == GPUI_WAIT_NETWORK ||
           link->wait == GPUI_WAIT_DEVICE;
}

// Neither at work, nor taking its time, nor stopped, nor held up.
static bool has_nothing_to_do(const struct gpui_lock_link *link) {
    return link->state == 'S' && !is_busy(link) && link->wait != GPUI_WAIT_TIMER &&
           (!link->lock || gpui_awaits_output(link->lock));
}

// `last` is the sample of the chain's last link: the waiter, or its suspect.
static void follow(const struct gpui_chain_reader *reader,
                   const struct gpui_window_samples *samples, const struct gpui_sample *waiter,
                   const struct gpui_sample *last, struct gpui_lock_chain *chain) {
    uint64_t tids[GPUI_MAX_LINKS] = {gpui_thread_record(waiter)->tid,
                                     gpui_thread_record(last)->tid};
    for (const struct gpui_sample *at = last; chain->length < GPUI_MAX_LINKS;) {
        const struct gpui_thread_sample *record = gpui_thread_record(at);
        for (size_t i = 0; record->holder_pid && i < chain->length; i++) {
            chain->is_cycle |= tids[i] == record->holder_tid;
        }
        at = chain->is_cycle || !chain->links[chain->length - 1].lock ? NULL
                                                                      : holder_of(samples, record);
        if (!at) {
            break;
        }
        struct gpui_lock_link link = link_of(samples->process_table, at);
        // The threads of a chain are read one after the other, so a later one may have let go.
        bool is_past = has_nothing_to_do(&link) && gpui_awaits_output(record->lock);
        bool steps = link.process && link.process->tid &&
                     gpui_takes_steps(reader->profile, link.process->tid);
        if (chain->length > 1 && (is_past || steps)) {
            break;
        }
        tids[chain->length] = record->holder_tid;
        chain->links[chain->length++] = link;
    }
    // For the same reason, a circle is real only if the waiter stands still.
    if (chain->is_cycle && gpui_thread_record(waiter)->on_core_ns) {
        chain->is_cycle = false;
        for (; chain->length > 2; chain->length--) {
            chain->links[chain->length - 1] = (struct gpui_lock_link){0};
        }
    }
}

static bool is_worker(const struct gpui_process_table *table,
                      const struct gpui_host_process *process) {
    return process->owner == table->job && ((process->flags & GPUI_PROCESS_FORKED) ||
                                            strstr(process->command, "--multiprocessing-fork"));
}

static struct gpui_siblings *siblings_of(struct gpui_chain_reader *reader,
                                         const struct gpui_host_process *process) {
    return GPUI_MAP_AT(reader->siblings, (uintptr_t)process->parent,
                       gpui_hash(process->command, strlen(process->command)), 0);
}

// NULL unless it is one of a series of like commands.
static const struct gpui_siblings *series_of(struct gpui_chain_reader *reader,
                                             const struct gpui_process_table *table,
                                             const struct gpui_host_process *process) {
    if (!process->parent || process->born_ns < reader->steady_from_ns) {
        return NULL;
    }
    for (size_t i = reader->siblings.count ? SIZE_MAX : 0; i < table->processes.count; i++) {
        struct gpui_host_process *other = table->processes.items[i];
        struct gpui_siblings *siblings = siblings_of(reader, other);
        siblings->first =
            siblings->first && siblings->first->born_ns <= other->born_ns ? siblings->first : other;
        siblings->last_born_ns = gpui_max(siblings->last_born_ns, other->born_ns);
        siblings->count++;
    }
    const struct gpui_siblings *siblings = siblings_of(reader, process);
    return siblings->count >= MIN_REPEATS &&
                   siblings->last_born_ns > siblings->first->born_ns + POOL_START_NS
               ? siblings
               : NULL;
}

// As when a job starts a thread for each checkpoint.
static struct gpui_host_process *first_of_its_series(struct gpui_chain_reader *reader,
                                                     struct gpui_host_process *thread,
                                                     uint64_t now_ns) {
    struct gpui_stand_in *stand_in = GPUI_MAP_AT(reader->stand_ins, thread->tid, 0, 0);
    if (!stand_in->thread) {
        uint64_t name = 0;
        size_t letters = 0;
        for (const char *at = thread->thread; *at && letters < NAME_LETTERS; at++) {
            name = isdigit((uint8_t)*at) ? name : gpui_hash_word(name + (uint8_t)*at);
            letters += !isdigit((uint8_t)*at);
        }
        struct gpui_thread_series *series = GPUI_MAP_AT(reader->thread_series, name, 0, 0);
        stand_in->thread = thread;
        if (series->until_ns <= now_ns) {
            series->first = stand_in->thread = series->first ? series->first : thread;
            series->until_ns = gpui_last_sampled_ns(reader->profile, thread->tid);
        }
    }
    return stand_in->thread;
}

// The holder itself, but for a series: then what starts them, or else the first of them.
static struct gpui_host_process *culprit_of(struct gpui_chain_reader *reader,
                                            const struct gpui_process_table *table,
                                            struct gpui_host_process *holder) {
    struct gpui_host_process *culprit = holder;
    const struct gpui_host_process *at = holder;
    for (int i = 0; i < MAX_GENERATIONS && at != table->job && at->parent &&
                    at->born_ns >= reader->steady_from_ns;
         i++, at = at->parent) {
        const struct gpui_siblings *series = series_of(reader, table, at);
        if (series) {
            bool may_name = at->parent != table->job && !at->parent->above_job;
            culprit = may_name ? at->parent : series->first;
        }
    }
    return culprit;
}

// A manager of Python's multiprocessing is a server, also where it is the job's own child.
static bool asks_manager(const struct gpui_lock_link *link) {
    struct gpui_stack stack = gpui_stack_of(link->names, link->stack);
    bool asks = false;
    for (size_t i = 0; i < stack.count; i++) {
        struct gpui_symbol symbol;
        asks |= gpui_python_frame(link->names, stack.frames[i], &symbol) &&
                strstr(symbol.file, "/multiprocessing/managers.py");
    }
    return asks;
}

// One that mostly sleeps waits for something else, and runs only to pass the answer on.
static bool works_through_waits(struct gpui_chain_reader *reader,
                                const struct gpui_lock_chain *chain) {
    struct gpui_local_server *server =
        GPUI_MAP_AT(reader->servers, (uintptr_t)chain->links[1].process, 0, 0);
    uint64_t state = chain->links[chain->length - 1].state;
    bool works = state == 'R' || state == 'D';
    server->lead += works ? server->lead < MOST_LEAD : -(server->lead > -MOST_LEAD);
    return works && server->lead > 0;
}

// For a wait on an empty pipe or socket, which may as well be one for a loader or for a request.
static bool is_kept_waiting(struct gpui_chain_reader *reader,
                            const struct gpui_process_table *table,
                            const struct gpui_lock_chain *chain) {
    const struct gpui_lock_link *waiter = &chain->links[0];
    const struct gpui_lock_link *root = &chain->links[chain->length - 1];
    const struct gpui_host_process *partner = chain->links[1].process;
    if (!partner || waiter->wait == GPUI_WAIT_REQUEST) {
        return false;
    }
    for (size_t i = 1; i < chain->length; i++) {
        if (chain->links[i].lock == GPUI_LOCK_FILE) {
            return true;
        }
    }
    // Over loopback, what takes the time is a server's work, and no network.
    if (waiter->wait == GPUI_WAIT_NETWORK) {
        return partner->owner != table->job && !partner->above_job &&
               works_through_waits(reader, chain);
    }
    if (waiter->wait != GPUI_WAIT_PARTNER || partner->tid || has_nothing_to_do(root)) {
        return false;
    }
    if (asks_manager(waiter)) {
        return true;
    }
    if (chain->of_loader) {
        return partner->owner != table->job && !partner->above_job;
    }
    if (is_worker(table, partner)) {
        return waiter->lock == GPUI_LOCK_EMPTY_PIPE && root->wait == GPUI_WAIT_TIMER;
    }
    if (partner->owner == table->job) { // one that works on for the job is its loader
        return !is_busy(root) || partner->born_ns >= reader->steady_from_ns;
    }
    if (waiter->flags & GPUI_LOCK_CLIENT) {
        return true;
    }
    // A semaphore that serves as a lock is free in some steps, and held for about as long in
    // others.
    bool at_random = reader->pauses_at_random &&
                     (waiter->lock != GPUI_LOCK_SHARED_SEMAPHORE || reader->long_pauses_at_random);
    // What started the job hands it its work, and so does one that sends at random times.
    return !partner->above_job && !(at_random && root->wait == GPUI_WAIT_TIMER);
}

// The end of the gap between calls that the thread is in at this look. 0 if that is shorter, or the
// job has no steps.
static uint64_t end_of_gap(struct gpui_chain_reader *reader, const struct gpui_thread_sample *look,
                           uint64_t tid, double least_ns) {
    const struct gpui_logged_span *gap =
        gpui_gap_around(&reader->profile->stack_log, &reader->gaps[tid != look->tid], tid,
                        gpui_span_end(look->span));
    return gap && reader->step_ns > 0 && (double)(gap->end_ns - gap->start_ns) > least_ns
               ? gap->end_ns
               : 0;
}

static bool is_loss(struct gpui_chain_reader *reader, const struct gpui_thread_sample *look,
                    const struct gpui_process_table *table, const struct gpui_lock_chain *chain) {
    uint64_t lock = chain->links[0].lock;
    const struct gpui_host_process *holder = chain->links[1].process;
    // With no thread that stands out, it may wait for a pool that does its work.
    if (!holder && (lock == GPUI_LOCK_THREAD ||
                    (lock == GPUI_LOCK_MUTEX && !(chain->links[0].flags & GPUI_LOCK_SHARED)))) {
        return false;
    }
    // Who else had the disk or the network is a cause of its own.
    if (lock == GPUI_LOCK_THREAD &&
        (chain->links[1].wait == GPUI_WAIT_STORAGE || chain->links[1].wait == GPUI_WAIT_NETWORK)) {
        return false;
    }
    // Threads that share the step take turns at it, unless one has left it for other work.
    if (holder && holder->tid && gpui_takes_steps(reader->profile, holder->tid) &&
        (chain->of_loader || lock == GPUI_LOCK_THREAD ||
         !end_of_gap(reader, look, holder->tid, OTHER_WORK_NS))) {
        return false;
    }
    if (!chain->of_loader || gpui_awaits_output(lock)) {
        return !gpui_awaits_output(lock) || is_kept_waiting(reader, table, chain);
    }
    // A loader that is ahead fills the pipe to the job, and its threads take turns by design.
    if (lock == GPUI_LOCK_FULL_PIPE || lock == GPUI_LOCK_FULL_SOCKET) {
        return holder && !holder->tid && !is_worker(table, holder);
    }
    return lock == GPUI_LOCK_FILE || lock == GPUI_LOCK_TERMINAL || lock == GPUI_LOCK_KERNEL ||
           (lock == GPUI_LOCK_PYTHON && holder && !holder->tid);
}

// The sampler takes some looks to learn whether a sleep by the clock is one for a lock. False if it
// has since ruled out the holder.
static bool correct_polling(const struct gpui_profile *profile,
                            const struct gpui_thread_sample *record, struct gpui_lock_link *link) {
    bool is_timed = record->wait == GPUI_WAIT_TIMER || (record->lock_flags & GPUI_LOCK_POLLED);
    bool holder_stands = true;
    for (size_t i = 0; is_timed && i < profile->threads.count; i++) {
        const struct gpui_thread *thread = &profile->threads.items[i];
        if (thread->tid != record->tid) {
            continue;
        }
        if ((record->lock_flags & GPUI_HOLDER_GUESSED) &&
            record->span.start_ns < thread->holder_refuted_ns) {
            holder_stands = false;
            link->on = 0;
        }
        if (record->span.start_ns < thread->refuted_ns) {
            link->lock = GPUI_LOCK_NONE;
        } else if (!link->lock && thread->first_polled_stack == record->stack &&
                   record->span.start_ns < thread->first_polled_ns &&
                   record->span.start_ns + GPUI_LONGEST_POLL_SEARCH_NS > thread->first_polled_ns) {
            link->lock = GPUI_LOCK_FILE;
            link->flags = GPUI_LOCK_POLLED;
        }
    }
    return holder_stands;
}

// NULL unless some sample has described it.
static struct gpui_host_process *find_worker(const struct gpui_process_table *table, uint64_t pid) {
    for (size_t i = table->processes.count; i-- > 0;) {
        struct gpui_host_process *process = table->processes.items[i];
        if (process->pid == pid && process->owner == table->job) {
            return process;
        }
    }
    return NULL;
}

static void add_suspect(struct gpui_chain_reader *reader, const struct gpui_window_samples *samples,
                        const struct gpui_sample *waiter, uint64_t joined_ns,
                        struct gpui_lock_chain *chain) {
    bool is_shared = chain->links[0].flags & GPUI_LOCK_SHARED;
    const struct gpui_sample *suspect =
        gpui_find_suspect(&reader->suspects, reader->profile, samples,
                          (struct gpui_unowned_wait){waiter, is_shared, joined_ns});
    if (!suspect) {
        return;
    }
    struct gpui_lock_link link = link_of(is_shared ? NULL : samples->process_table, suspect);
    link.process = is_shared ? find_worker(samples->process_table, gpui_thread_record(suspect)->pid)
                             : link.process;
    if (link.process) {
        chain->links[chain->length++] = link;
        chain->links[0].flags |= GPUI_HOLDER_GUESSED;
        if (!gpui_awaits_output(link.lock) && link.lock != GPUI_LOCK_GIL) {
            follow(reader, samples, waiter, suspect, chain);
        }
    }
}

static void settle_culprit(struct gpui_chain_reader *reader, const struct gpui_process_table *table,
                           const struct gpui_thread_sample *record, struct gpui_lock_chain *chain) {
    for (size_t i = 0; i + 1 < chain->length; i++) {
        chain->is_guessed |= (chain->links[i].flags & GPUI_HOLDER_GUESSED) != 0;
    }
    // That the job waits for this thread of its own, and not for another, is not seen.
    chain->is_guessed |= chain->of_loader && !record->pid;
    if (chain->length > 1) {
        struct gpui_host_process *root = chain->links[chain->length - 1].process;
        chain->culprit = root->tid ? first_of_its_series(reader, root, gpui_span_end(record->span))
                                   : culprit_of(reader, table, root);
    }
}

// While it sleeps it has no samples, so `writer` may be of an earlier window.
static void add_writer(struct gpui_chain_reader *reader, const struct gpui_window_samples *samples,
                       const struct gpui_sample *waiter, const struct gpui_thread_sample *writer,
                       struct gpui_lock_chain *chain) {
    struct gpui_slice slice = {.fields.thread = *writer};
    struct gpui_sample sample = {&slice, waiter->names, waiter->host_process};
    chain->links[0].lock = GPUI_LOCK_THREAD;
    chain->links[0].flags |= GPUI_HOLDER_GUESSED;
    chain->links[chain->length++] = link_of(samples->process_table, &sample);
    if (!gpui_awaits_output(writer->lock) && writer->lock != GPUI_LOCK_GIL) {
        follow(reader, samples, waiter, &sample, chain);
    }
    settle_culprit(reader, samples->process_table, gpui_thread_record(waiter), chain);
}

static bool needs_suspect(const struct gpui_lock_link *link) {
    return gpui_is_between_threads(link->lock) && link->lock != GPUI_LOCK_GIL &&
           !(link->lock == GPUI_LOCK_MUTEX && (link->flags & GPUI_LOCK_SHARED));
}

bool gpui_read_lock_chain(struct gpui_chain_reader *reader,
                          const struct gpui_window_samples *samples,
                          const struct gpui_sample *waiter, struct gpui_lock_chain *chain) {
    const struct gpui_thread_sample *record = gpui_thread_record(waiter);
    struct gpui_process_table *table = samples->process_table;
    *chain = (struct gpui_lock_chain){
        .links = {link_of(NULL, waiter)},
        .length = 1,
        .of_loader = record->pid || !gpui_is_submitter(reader->profile, record->tid)};
    bool holder_stands = correct_polling(reader->profile, record, chain->links);
    if (!record->lock && record->wait == GPUI_WAIT_PARTNER && !chain->of_loader) {
        chain->links[0].lock =
            gpui_lock_of_stack(waiter->names, record->stack, &chain->links[0].flags);
    }
    uint64_t joined_ns = 0;
    if (chain->links[0].lock == GPUI_LOCK_THREAD) {
        joined_ns = chain->of_loader ? 0
                                     : end_of_gap(reader, record, record->tid,
                                                  MIN_STEPS_OF_JOIN * reader->step_ns);
        chain->links[0].lock = joined_ns ? GPUI_LOCK_THREAD : GPUI_LOCK_NONE;
    }
    const struct gpui_thread_sample *writer =
        chain->links[0].lock || chain->of_loader
            ? NULL
            : gpui_find_awaited_writer(&reader->awaited, reader->profile, waiter);
    if (writer) {
        add_writer(reader, samples, waiter, writer, chain);
        return is_loss(reader, record, table, chain);
    }
    if (!chain->links[0].lock) {
        if (!chain->of_loader) {
            gpui_note_free_look(&reader->suspects, samples, waiter);
        }
        return false;
    }
    if (holder_stands) {
        follow(reader, samples, waiter, waiter, chain);
    }
    // The collector's time is a cause of its own.
    const struct gpui_sample *first = holder_of(samples, record);
    if (record->lock == GPUI_LOCK_GIL && first &&
        (gpui_thread_record(first)->python & GPUI_PYTHON_COLLECTS)) {
        return false;
    }
    // Between threads of one worker, nothing tells whether the lock is in the job's way.
    if (record->lock == GPUI_LOCK_PYTHON && record->pid && record->holder_pid == record->pid) {
        return false;
    }
    if (chain->length == 1 && !chain->of_loader && !record->holder_pid &&
        needs_suspect(chain->links)) {
        add_suspect(reader, samples, waiter, joined_ns, chain);
    }
    settle_culprit(reader, table, record, chain);
    return is_loss(reader, record, table, chain);
}

void gpui_chain_reader_free(struct gpui_chain_reader *reader) {
    GPUI_MAP_FREE(reader->siblings);
    GPUI_MAP_FREE(reader->servers);
    GPUI_MAP_FREE(reader->thread_series);
    GPUI_MAP_FREE(reader->stand_ins);
    gpui_lock_suspects_free(&reader->suspects);
    gpui_awaited_threads_free(&reader->awaited);
}

void gpui_lock_log_free(struct gpui_lock_log *log) {
    free(log->chains.items);
    gpui_intern_free(&log->index);
    free(log->looks.items);
}
