#include "tools/analysis/host_time.h"

#include <math.h>

#include "tools/analysis/calls.h"

// A thread that the GPU waited for less than this, of all it waited in a window, is a bystander.
#define MIN_SUBMITTER_SHARE 0.1

// The counters of a running thread lag by up to a tick, which in one window would look like sleep.
#define TICK_NS (4.0 * GPUI_MS)

struct gpui_host_time gpui_host_time_start(struct gpui_process *process, uint64_t from_ns) {
    return (struct gpui_host_time){.usage = gpui_thread_usage_open(process, from_ns)};
}

static struct gpui_thread_time *find_thread(const struct gpui_host_time *host, uint64_t tid) {
    for (size_t i = 0; i < host->threads.count; i++) {
        if (host->threads.items[i].tid == tid) {
            return &host->threads.items[i];
        }
    }
    return NULL;
}

void gpui_host_time_add(struct gpui_host_time *host, const struct gpui_segment *segment,
                        uint64_t inside_ns) {
    struct gpui_thread_time *thread = find_thread(host, segment->tid);
    thread = thread ? thread : GPUI_APPEND(host->threads);
    thread->tid = segment->tid;
    thread->time_ns += (double)inside_ns;
    if (segment->kind == GPUI_SEGMENT_WAIT) {
        host->waiting_ns += (double)inside_ns;
        return;
    }
    double in_call_ns = (double)inside_ns * (double)segment->in_call_ns /
                        (double)(segment->end_ns - segment->start_ns);
    host->in_call_ns += in_call_ns;
    host->stalled_ns += segment->in_call_ns >= GPUI_STALLED_CALL_NS ? in_call_ns : 0;
    host->outside_ns += (double)inside_ns - in_call_ns;
}

static bool is_submitter(const struct gpui_host_time *host, uint64_t tid) {
    const struct gpui_thread_time *thread = find_thread(host, tid);
    double all_ns = host->outside_ns + host->in_call_ns + host->waiting_ns;
    // Among many equal threads each is small, and none is a bystander.
    return thread &&
           thread->time_ns >= fmin(MIN_SUBMITTER_SHARE, 0.5 / (double)host->threads.count) * all_ns;
}

static double on_these_cores_ns(const struct gpui_host_time *host, const cpu_set_t *cores,
                                bool submitters) {
    double sum_ns = 0;
    for (size_t i = 0; i < host->usage.window.count; i++) {
        const struct gpui_thread_sample *sample = &host->usage.window.items[i];
        if (CPU_ISSET(sample->core, cores) && is_submitter(host, sample->tid) == submitters) {
            sum_ns += (double)sample->on_core_ns;
        }
    }
    return sum_ns;
}

// Threads that hand a step to each other, as a forward and a backward pass do, are summed: one
// sleeping while the other works is not the step sleeping. False if none was sampled.
static bool sum_submitters(struct gpui_host_time *host, double window_ns,
                           struct gpui_submitters *sum) {
    const struct gpui_thread_sample *samples = host->usage.window.items;
    bool sampled = false;
    for (size_t i = 0; i < host->usage.window.count; i++) {
        if (!is_submitter(host, samples[i].tid)) {
            continue;
        }
        sampled = true;
        sum->on_core_ns += (double)samples[i].on_core_ns;
        sum->runnable_ns += (double)samples[i].runnable_ns;
        if (samples[i].runnable_ns) {
            CPU_SET(samples[i].core, &sum->cores);
            sum->affinity = samples[i].affinity;
        }
        host->sleeps_seen += samples[i].state != 'R';
        host->sleeps_seen_in_call += samples[i].state != 'R' && samples[i].in_call;
    }
    if (host->threads.count > 1) { // while one waits for a core that another has, the step goes on
        double left_ns =
            CPU_COUNT(&sum->cores) * window_ns - on_these_cores_ns(host, &sum->cores, true);
        sum->runnable_ns = fmin(sum->runnable_ns, fmax(0, left_ns));
    }
    sum->others_on_core_ns = on_these_cores_ns(host, &sum->cores, false);
    return sampled;
}

// Sleep inside a call, as in a blocking sync, belongs to that call.
static double sleep_outside_calls_ns(struct gpui_host_time *host, double window_ns,
                                     const struct gpui_submitters *sum) {
    double balance_ns = host->unspent_sleep_ns + window_ns - sum->on_core_ns - sum->runnable_ns;
    host->unspent_sleep_ns = fmax(-TICK_NS, fmin(balance_ns, TICK_NS));
    double asleep_ns = fmax(0, balance_ns - TICK_NS);
    // A thread that was never seen asleep lost that time some other way, as to a hypervisor.
    return asleep_ns * gpui_ratio(host->sleeps_seen - host->sleeps_seen_in_call, host->sleeps_seen);
}

// Returns the waiting for a core that fell into the window's HOST time.
static double divide(struct gpui_host_time *host, double window_ns,
                     const struct gpui_submitters *sum, double *bucket_ns) {
    double asleep_ns = fmin(host->outside_ns, sleep_outside_calls_ns(host, window_ns, sum));
    double awake_ns = host->outside_ns - asleep_ns;
    // Ordinary work is without a core in the thread's usual proportion. A sync that returns long
    // after its work ended was without one throughout.
    double usual = gpui_ratio(sum->runnable_ns, sum->on_core_ns + sum->runnable_ns);
    double outside_ns = fmin(usual * awake_ns, sum->runnable_ns);
    double inside_ns = fmin(host->stalled_ns + usual * (host->in_call_ns - host->stalled_ns),
                            sum->runnable_ns - outside_ns);
    bucket_ns[GPUI_BUCKET_ASLEEP] += asleep_ns;
    bucket_ns[GPUI_BUCKET_ON_CORE] += awake_ns - outside_ns;
    bucket_ns[GPUI_BUCKET_IN_CALL] += host->in_call_ns - inside_ns;
    bucket_ns[GPUI_BUCKET_RUNNABLE] += outside_ns + inside_ns;
    return outside_ns + inside_ns;
}

void gpui_host_time_close_window(struct gpui_host_time *host, uint64_t start_ns, uint64_t end_ns,
                                 double *bucket_ns, struct gpui_core_rivalry *rivalry) {
    gpui_thread_usage_read(&host->usage, start_ns, end_ns);
    struct gpui_submitters sum = {0};
    double window_ns = (double)(end_ns - start_ns);
    if (sum_submitters(host, window_ns, &sum)) {
        double costly_ns = divide(host, window_ns, &sum, bucket_ns);
        // With no GPU times, any of the waiting may have made a sync return late.
        costly_ns = fmin(sum.runnable_ns, costly_ns + host->waiting_ns);
        gpui_core_rivalry_add(rivalry, start_ns, end_ns, &sum, costly_ns);
    } else {
        bucket_ns[GPUI_BUCKET_IN_CALL] += host->in_call_ns;
        bucket_ns[GPUI_BUCKET_UNSAMPLED] += host->outside_ns;
    }
    host->threads.count = 0;
    host->outside_ns = 0;
    host->in_call_ns = 0;
    host->stalled_ns = 0;
    host->waiting_ns = 0;
}

void gpui_host_time_finish(struct gpui_host_time *host) {
    gpui_thread_usage_close(&host->usage);
    free(host->threads.items);
}
