// Plays a CUDA program on clocks of its own, and writes the trace that the library would.
#ifndef GPUI_UNIT_JOB_H
#define GPUI_UNIT_JOB_H

#include "tests/unit/support/host.h"
#include "tests/unit/support/turns.h"

#define CALL_NS (4 * GPUI_US)    // a call that does not wait
#define LATENCY_NS (2 * GPUI_US) // from a call's return to its work, and from the work to a sync's

// What one launch and one sync add to the time of a kernel.
#define ROUND_TRIP_NS (CALL_NS + 2 * LATENCY_NS)

enum {
    JOB_THREADS = 5,
    JOB_STREAMS = 2,
    QUEUE_DEPTH = 1024, // a launch waits while this much of its stream's work is unfinished
};

struct job_options {
    const char *run;
    uint32_t pid;        // on the host
    bool in_container;   // where it is pid 1
    const char *command; // NULL: "job"
    uint32_t flags;      // of the header
    bool light;
    bool sleeps_in_syncs;
    bool unsampled;     // the host tells nothing of threads
    uint8_t gpu;        // tells the UUID; its ordinal is always 0
    bool sees_next_gpu; // as ordinal 1, which it has to itself
    uint64_t gpu_flags; // under MIG, `gpu` tells an instance of the first card
    struct turns on_gpu;
    bool sees_turns;      // CUPTI tells of context switches
    uint64_t core;        // the main thread's
    const char *affinity; // NULL: each thread is bound to its core
    struct turns on_core;
    const struct host *host; // what it samples; NULL: nothing
};

// A thread that has what another waits for, and what it does meanwhile.
struct holder {
    uint32_t pid;
    uint32_t tid;        // 0: its main thread
    uint32_t parent_pid; // 0: the shell
    uint64_t process_flags;
    const char *name; // of the thread, and its command; NULL: a resident of the host
    const char *python_stack;
    char state; // 0: running
    enum gpui_wait wait;
    const struct lock *awaits;
};

struct lock {
    enum gpui_lock kind;
    uint64_t flags;
    enum gpui_wait wait; // 0: on a partner
    const char *on;
    struct holder holder; // with no pid, it is not known
};

struct thread {
    struct job *job;
    unsigned number;
    unsigned replaced; // how many threads had this number before it
    unsigned stream;
    unsigned ordinal;    // of its GPU
    uint32_t worker_pid; // 0: a thread of the job's own process
    uint64_t on_core_ns;
    uint64_t now_ns;
    uint64_t core;
    struct turns on_core;
    struct gpui_thread_sample sample; // the open one
    const struct lock *lock;          // that it sleeps for
    uint64_t copy_bytes;              // 0: a mebibyte
    // Where it is, as for trace_stack: its calls and samples get these from now on. NULL: none.
    const char *call_stack;
    const char *python_stack;
    uint64_t python; // enum gpui_python_flag
};

struct job {
    struct job_options options;
    struct trace *trace;
    struct thread threads[JOB_THREADS];
    unsigned thread_count;
    uint64_t correlation;
    struct stream {
        uint64_t done_ns;
        uint64_t submitted;
        uint64_t ends_ns[QUEUE_DEPTH];
    } streams[JOB_STREAMS];
};

// Returns the main thread.
struct thread *job_start(struct job_options options);
struct thread *job_add_thread(struct thread *parent, uint64_t core, unsigned stream);

// Ends the thread unseen by the sampler, and starts a new one in its place this much later.
void job_replace_thread(struct thread *thread, uint64_t after_ns);

// Writes the trace, frees the job, and returns how long this thread ran.
uint64_t job_finish(struct thread *thread);

static inline uint64_t elapsed_ns(const struct thread *thread) {
    return thread->now_ns - START_NS;
}

void compute(struct thread *thread, uint64_t work_ns);
void sleep_for(struct thread *thread, uint64_t duration_ns);
void block_on(struct thread *thread, uint64_t duration_ns, enum gpui_wait wait, const char *on);
void wait_for_lock(struct thread *thread, uint64_t duration_ns, const struct lock *lock);
void read_file(struct thread *thread, uint64_t blocked_ns, uint64_t bytes); // 0 ns: from the cache
void wait_for_thread(struct thread *thread, const struct thread *other);

void launch(struct thread *thread, const char *kernel, uint64_t work_ns);
void launch_held_up(struct thread *thread, uint64_t until_ns, uint64_t work_ns); // inside its call
void launch_host_function(struct thread *thread, uint64_t work_ns);
void upload(struct thread *thread, uint64_t work_ns);   // asynchronous
void download(struct thread *thread, uint64_t work_ns); // blocking
void allocate(struct thread *thread, uint64_t work_ns);

// These spin until the thread's stream is done.
void synchronize(struct thread *thread);
void synchronize_preempted(struct thread *thread, uint64_t preempted_ns); // as the wait begins
void poll_until_done(struct thread *thread);

// The plainest step: this many launches of one kernel, and a sync.
void plain_step(struct thread *thread, const char *kernel, int launches, uint64_t work_ns);

#endif
