// Follows a thread that sleeps for a lock from holder to holder, and decides whether the job loses
// that time to the last of them, or only waits for its own loaders or for work to do.
#ifndef GPUI_ANALYSIS_LEDGER_LOCK_CHAINS_H
#define GPUI_ANALYSIS_LEDGER_LOCK_CHAINS_H

#include "tools/analysis/ledger/awaited_threads.h"
#include "tools/analysis/ledger/lock_suspects.h"

enum {
    GPUI_MAX_LINKS = 7
};

// A thread, at the instant of a look.
struct gpui_lock_link {
    struct gpui_host_process *process; // or what stands for a thread; NULL: the waiter
    const struct gpui_names *names;    // of the two that follow
    uint64_t stack;
    uint64_t on;
    uint64_t lock; // that it waits for
    uint64_t flags;
    uint64_t state;
    uint64_t wait;
};

// It has no padding, since its bytes are its key.
struct gpui_lock_chain {
    struct gpui_lock_link links[GPUI_MAX_LINKS]; // each holds what the one before waits for
    struct gpui_host_process *culprit;           // of the last; NULL: no holder is known
    uint16_t length;
    uint16_t is_guessed;
    uint16_t is_cycle;  // the last waits for one of the others
    uint16_t of_loader; // the first is no thread that submits
};

struct gpui_lock_look {
    uint64_t at_ns;
    double weight_ns; // 0: the GPU had work meanwhile
    size_t chain;
};

// All that a job was seen to wait for. All zeros is empty.
struct gpui_lock_log {
    GPUI_ARRAY(struct gpui_lock_chain) chains;
    struct gpui_intern index;
    GPUI_ARRAY(struct gpui_lock_look) looks; // by window
    const struct gpui_host_process *partner; // at the other end of its last wait on the network
};

void gpui_lock_log_free(struct gpui_lock_log *log);

// Set the first five, and leave the rest zero.
struct gpui_chain_reader {
    const struct gpui_profile *profile;
    uint64_t steady_from_ns;
    bool pauses_at_random;
    bool long_pauses_at_random;
    double step_ns;                                    // 0: not known
    struct gpui_span_reader gaps[2];                   // of waiters, and of holders
    GPUI_MAP(struct gpui_thread_series) thread_series; // by name
    GPUI_MAP(struct gpui_stand_in) stand_ins;          // by tid
    GPUI_MAP(struct gpui_siblings) siblings;           // by parent and command
    GPUI_MAP(struct gpui_local_server) servers;        // by process
    struct gpui_lock_suspects suspects;
    struct gpui_awaited_threads awaited;
};

// The chain that begins with one of the job's own samples. False if that is no wait for a lock;
// the chain then still has what was found.
bool gpui_read_lock_chain(struct gpui_chain_reader *reader,
                          const struct gpui_window_samples *samples,
                          const struct gpui_sample *waiter, struct gpui_lock_chain *chain);

void gpui_chain_reader_free(struct gpui_chain_reader *reader);

static inline bool gpui_awaits_output(uint64_t lock) {
    return lock == GPUI_LOCK_EMPTY_PIPE || lock == GPUI_LOCK_SOCKET ||
           lock == GPUI_LOCK_SHARED_SEMAPHORE;
}

// Whether a lock of this kind lies between the threads of one process.
static inline bool gpui_is_between_threads(uint64_t lock) {
    return lock == GPUI_LOCK_GIL || lock == GPUI_LOCK_MUTEX || lock == GPUI_LOCK_PYTHON ||
           lock == GPUI_LOCK_FULL_QUEUE || lock == GPUI_LOCK_SEMAPHORE || lock == GPUI_LOCK_THREAD;
}

#endif
