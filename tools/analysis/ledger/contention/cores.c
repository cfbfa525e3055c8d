#include "tools/analysis/ledger/contention/cores.h"

#include <math.h>

#include "common/system/cores.h"

// Threads move between looks. If less than this of a wait is explained by those last seen on the
// same cores, all that were allowed there are counted.
#define MIN_PLACED_SHARE 0.25

// A helper that waits less than this of a window has merely been woken often.
#define MIN_HELPER_WAIT_SHARE 0.02

struct wait {
    enum gpui_resource resource;
    cpu_set_t cores;
    double runnable_ns; // what someone must have held
    double costly_ns;
    double own_held_ns;
    double host_share; // of all cores, where `cores` are all that it was allowed; else 0
};

static double held_ns(const struct gpui_sample *sample, const struct wait *wait, bool by_affinity) {
    const struct gpui_thread_sample *record = &sample->slice->fields.thread;
    double on_core_ns = gpui_part(sample, record->on_core_ns);
    if (!by_affinity && record->core != GPUI_ANY_CORE) {
        return CPU_ISSET(record->core, &wait->cores) ? on_core_ns : 0;
    }
    cpu_set_t allowed = gpui_parse_cores(gpui_text(sample->names, record->affinity));
    cpu_set_t common;
    CPU_AND(&common, &allowed, &wait->cores);
    return on_core_ns * gpui_ratio(CPU_COUNT(&common), CPU_COUNT(&allowed));
}

static double all_held_ns(const struct gpui_window_samples *samples, const struct wait *wait,
                          bool by_affinity) {
    double sum_ns = 0;
    for (size_t i = 0; i < samples->threads.count; i++) {
        sum_ns += held_ns(&samples->threads.items[i], wait, by_affinity);
    }
    return sum_ns;
}

// What hidden processes may have spent on the whole host; infinite where it was not sampled.
static double hidden_ns(const struct gpui_window_samples *samples) {
    double sum_ns = gpui_length_ns(samples->window);
    double unseen_ns = 0;
    for (size_t i = 0; i < samples->signals.count; i++) {
        const struct gpui_sample *sample = &samples->signals.items[i];
        const struct gpui_signal *signal = gpui_signal_of(sample, GPUI_SIGNAL_HOST);
        if (signal) {
            sum_ns -= sample->slice->inside_ns;
            unseen_ns += gpui_part(sample, signal->host.unseen_ns);
        }
    }
    return sum_ns > gpui_length_ns(samples->window) / 2 ? INFINITY : unseen_ns;
}

static void share_out(struct gpui_uses *uses, const struct gpui_window_samples *samples,
                      const struct wait *wait) {
    if (wait->costly_ns <= 0) {
        return;
    }
    double others_ns = all_held_ns(samples, wait, false);
    double unseen_ns =
        wait->host_share > 0
            ? wait->host_share * hidden_ns(samples)
            : fmin(hidden_ns(samples), fmax(0, wait->runnable_ns - others_ns - wait->own_held_ns));
    bool by_affinity =
        others_ns + wait->own_held_ns + unseen_ns < MIN_PLACED_SHARE * wait->runnable_ns;
    if (by_affinity) {
        others_ns = all_held_ns(samples, wait, true);
        unseen_ns =
            fmax(unseen_ns, MIN_PLACED_SHARE * wait->runnable_ns - others_ns - wait->own_held_ns);
    }
    double weight = gpui_ratio(wait->costly_ns, others_ns + wait->own_held_ns + unseen_ns);
    for (size_t i = 0; i < samples->threads.count; i++) {
        const struct gpui_sample *sample = &samples->threads.items[i];
        gpui_charge(uses, sample->host_process, wait->resource,
                    weight * held_ns(sample, wait, by_affinity), by_affinity);
    }
    gpui_charge(uses, samples->process_table->job, wait->resource, weight * wait->own_held_ns, 0);
    gpui_charge(uses, samples->process_table->unnamed, wait->resource, weight * unseen_ns, 0);
}

// On each core the longest waiter stands for all, and the job's other threads there are its rivals.
static struct wait helpers_wait(const struct gpui_window_samples *samples,
                                const struct gpui_job_threads *job_threads) {
    struct wait wait = {.resource = GPUI_LOADER_CORES};
    const struct gpui_job_thread *longest[CPU_SETSIZE] = {0};
    double least_ns = MIN_HELPER_WAIT_SHARE * gpui_length_ns(samples->window);
    for (size_t i = 0; i < job_threads->members.count; i++) {
        const struct gpui_job_thread *member = &job_threads->members.items[i];
        if (member->role == GPUI_HELPER && member->runnable_ns > least_ns &&
            member->core < CPU_SETSIZE) {
            const struct gpui_job_thread *before = longest[member->core];
            if (!before || member->runnable_ns > before->runnable_ns) {
                longest[member->core] = member;
                wait.runnable_ns += member->runnable_ns - (before ? before->runnable_ns : 0);
            }
            CPU_SET(member->core, &wait.cores);
            wait.costly_ns += member->runnable_ns * (1 - job_threads->throttled_share);
        }
    }
    for (size_t i = 0; i < job_threads->members.count; i++) {
        const struct gpui_job_thread *member = &job_threads->members.items[i];
        if (CPU_ISSET(member->core, &wait.cores) && longest[member->core] != member) {
            wait.own_held_ns += member->on_core_ns;
        }
    }
    return wait;
}

// If it could have run on several cores and none was idle, anyone who left one would have helped.
static void widen_if_crowded(struct wait *wait, const struct gpui_window_samples *samples,
                             const struct gpui_job_threads *job_threads,
                             const struct gpui_submitters *submitters) {
    cpu_set_t allowed = gpui_parse_cores(submitters->affinity ? submitters->affinity : "");
    double cores = 0;
    for (size_t i = 0; i < samples->signals.count; i++) {
        const struct gpui_signal *signal =
            gpui_signal_of(&samples->signals.items[i], GPUI_SIGNAL_HOST);
        for (size_t core = 0; signal && core < GPUI_MAX_CORES; core++) {
            if (gpui_core_was_idle(&signal->host, core) && CPU_ISSET(core, &allowed)) {
                return;
            }
        }
        cores = signal ? (double)signal->host.cores : cores;
    }
    if (CPU_COUNT(&allowed) < 2 || cores <= 0 || isinf(hidden_ns(samples))) {
        return;
    }
    wait->cores = allowed;
    wait->host_share = fmin(1, CPU_COUNT(&allowed) / cores);
    double own_ns = -submitters->on_core_ns;
    double threads = 0;
    for (size_t i = 0; i < job_threads->members.count; i++) {
        const struct gpui_job_thread *member = &job_threads->members.items[i];
        if (CPU_ISSET(member->core, &allowed)) {
            own_ns += member->on_core_ns;
            threads += (member->on_core_ns + member->runnable_ns) / gpui_length_ns(samples->window);
        }
    }
    // Of its other threads, only those that would not fit on these cores alone are in its way.
    double excess = threads - CPU_COUNT(&allowed);
    wait->own_held_ns = excess > 0 ? fmax(0, own_ns) * excess / (threads - 1) : 0;
}

void gpui_core_contention_add(struct gpui_core_sums *sums, struct gpui_uses *uses,
                              const struct gpui_window_samples *samples,
                              const struct gpui_job_threads *job_threads,
                              const struct gpui_submitters *submitters) {
    double contended = 1 - job_threads->throttled_share;
    struct wait wait = {.resource = GPUI_CORES,
                        .cores = submitters->cores,
                        .runnable_ns = contended * submitters->runnable_ns,
                        .costly_ns = contended * submitters->costly_runnable_ns,
                        .own_held_ns = submitters->others_on_core_ns};
    widen_if_crowded(&wait, samples, job_threads, submitters);
    share_out(uses, samples, &wait);
    struct wait helpers = helpers_wait(samples, job_threads);
    share_out(uses, samples, &helpers);
    sums->runnable_ns += contended * submitters->runnable_ns;
    sums->throttled_ns += job_threads->throttled_share * submitters->runnable_ns;
    sums->on_core_ns += submitters->on_core_ns;
    for (size_t i = 0; i < job_threads->members.count; i++) {
        const struct gpui_job_thread *member = &job_threads->members.items[i];
        sums->busy_threads_ns +=
            member->role == GPUI_TRACER ? 0 : member->on_core_ns + member->runnable_ns;
    }
}
