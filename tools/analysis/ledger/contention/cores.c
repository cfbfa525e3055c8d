// Measures, window by window, who ran on the cores that a job's threads were waiting for.
#include <math.h>

#include "common/system/cores.h"
#include "tools/analysis/ledger/window.h"

// Threads move between looks. If less than this of a wait is explained by those last seen on the
// same cores, all that were allowed there are counted.
#define MIN_PLACED_SHARE 0.25

// A helper that waits less than this of a window has merely been woken often.
#define MIN_HELPER_WAIT_SHARE 0.02

// Beside one that holds this many times as much of crowded cores, a process is a bystander, unless
// all such together hold over half as much as the rest.
#define BYSTANDER_RATIO 4

struct wait {
    enum gpui_resource resource;
    cpu_set_t cores;
    const char *affinity; // may be NULL
    double on_core_ns;    // the waiter's own
    double runnable_ns;   // what someone must have held
    double costly_ns;
    double own_held_ns;
    double host_share; // of all cores, where `cores` are all that it was allowed; else 0
    bool is_doubtful;  // whether the job waited for the waiter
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

static bool is_sampled(const struct gpui_window_samples *samples) {
    return samples->sampled_ns >= gpui_length_ns(samples->window) / 2;
}

static void charge(struct gpui_uses *uses, struct gpui_host_process *process,
                   const struct wait *wait, double taken_ns, bool guessed) {
    gpui_charge(uses, process, wait->resource, taken_ns, guessed || wait->is_doubtful);
    if (taken_ns > 0 && wait->host_share > 0) {
        gpui_add_use(uses, process)->weights[wait->resource] += taken_ns;
    }
}

// As far as they can have spent it, to those that came or went between two sweeps.
static void charge_unseen(struct gpui_uses *uses, const struct gpui_window_samples *samples,
                          const struct wait *wait, double taken_ns) {
    double most_ns = samples->most_unseen_ns;
    double named = is_sampled(samples) ? fmin(1, gpui_ratio(most_ns, samples->unseen_ns))
                                       : wait->host_share > 0;
    for (size_t i = 0; i < samples->unseen_runs.count; i++) {
        const struct gpui_unseen_run *run = &samples->unseen_runs.items[i];
        charge(uses, run->owner, wait,
               named * taken_ns * gpui_ratio(run->load * gpui_run_ns(samples, run), most_ns), true);
    }
    charge(uses, samples->process_table->unnamed, wait, (1 - named) * taken_ns, false);
}

// The share of the host's cores that `allowed` are, if none of them was idle; else 0.
static double crowded_share(const struct gpui_window_samples *samples, const cpu_set_t *allowed,
                            double runnable_ns) {
    double count = CPU_COUNT(allowed);
    if (!is_sampled(samples)) { // by those last seen, if they would fill the cores
        return samples->most_unseen_ns > count * gpui_length_ns(samples->window) / 2;
    }
    double cores = 0;
    for (size_t i = 0; i < samples->signals.count; i++) {
        const struct gpui_signal *signal =
            gpui_signal_of(&samples->signals.items[i], GPUI_SIGNAL_HOST);
        // A thread that waits much had no idle core, whatever a long sweep's mean says.
        bool tells = signal && (signal->span.duration_ns <= GPUI_LONG_SWEEP_NS ||
                                runnable_ns < GPUI_NOTABLE_SHARE * gpui_length_ns(samples->window));
        for (size_t core = 0; tells && core < GPUI_MAX_CORES; core++) {
            if (gpui_core_was_idle(&signal->host, core) && CPU_ISSET(core, allowed)) {
                return 0;
            }
        }
        cores = signal ? (double)signal->host.cores : cores;
    }
    return fmin(1, gpui_ratio(count, cores));
}

// If it could have run on several cores and none was idle, anyone who left one would have helped.
static void widen_if_crowded(struct wait *wait, const struct gpui_window_samples *samples,
                             const struct gpui_job_threads *job_threads) {
    cpu_set_t allowed = gpui_parse_cores(wait->affinity ? wait->affinity : "");
    wait->host_share =
        CPU_COUNT(&allowed) > 1 ? crowded_share(samples, &allowed, wait->runnable_ns) : 0;
    if (wait->host_share <= 0) {
        return;
    }
    wait->cores = allowed;
    double own_ns = -wait->on_core_ns;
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

static void share_out(struct gpui_open_window *window, struct wait *wait) {
    const struct gpui_window_samples *samples = &window->samples;
    struct gpui_uses *uses = &window->uses;
    if (wait->costly_ns <= 0) {
        return;
    }
    widen_if_crowded(wait, samples, &window->threads);
    double others_ns = all_held_ns(samples, wait, false);
    double seen_ns = others_ns + wait->own_held_ns;
    double unseen_ns = is_sampled(samples) ? samples->unseen_ns : INFINITY;
    if (wait->host_share > 0) {
        unseen_ns = is_sampled(samples) ? wait->host_share * unseen_ns
                                        : fmax(0, samples->most_unseen_ns - others_ns);
    } else {
        unseen_ns = fmin(unseen_ns, fmax(0, wait->runnable_ns - seen_ns));
    }
    bool by_affinity = seen_ns + unseen_ns < MIN_PLACED_SHARE * wait->runnable_ns;
    if (by_affinity) {
        seen_ns = all_held_ns(samples, wait, true) + wait->own_held_ns;
        unseen_ns = fmax(unseen_ns, MIN_PLACED_SHARE * wait->runnable_ns - seen_ns);
    }
    double weight = gpui_ratio(wait->costly_ns, seen_ns + unseen_ns);
    for (size_t i = 0; i < samples->threads.count; i++) {
        const struct gpui_sample *sample = &samples->threads.items[i];
        charge(uses, sample->host_process, wait, weight * held_ns(sample, wait, by_affinity),
               by_affinity);
    }
    gpui_charge(uses, samples->process_table->job, wait->resource, weight * wait->own_held_ns, 0);
    charge_unseen(uses, samples, wait, weight * unseen_ns);
}

// On each core the longest waiter stands for all, and the job's other threads there are its rivals.
static struct wait helpers_wait(const struct gpui_open_window *window) {
    const struct gpui_job_threads *job_threads = &window->threads;
    struct wait wait = {.resource = GPUI_LOADER_CORES};
    const struct gpui_job_thread *longest[CPU_SETSIZE]; // only those of `wait.cores` are set
    const struct gpui_job_thread *worst = NULL;
    double least_ns = MIN_HELPER_WAIT_SHARE * window->sums.time_ns;
    for (size_t i = 0; i < job_threads->members.count; i++) {
        const struct gpui_job_thread *member = &job_threads->members.items[i];
        if (member->role == GPUI_HELPER && member->tie != GPUI_BYSTANDER &&
            member->runnable_ns > least_ns && member->core < CPU_SETSIZE) {
            const struct gpui_job_thread *before =
                CPU_ISSET(member->core, &wait.cores) ? longest[member->core] : NULL;
            if (!before || member->runnable_ns > before->runnable_ns) {
                longest[member->core] = member;
                wait.runnable_ns += member->runnable_ns - (before ? before->runnable_ns : 0);
            }
            CPU_SET(member->core, &wait.cores);
            worst = worst && worst->runnable_ns > member->runnable_ns ? worst : member;
            wait.costly_ns += member->runnable_ns * (1 - job_threads->throttled_share);
        }
    }
    for (size_t i = 0; i < job_threads->members.count; i++) {
        const struct gpui_job_thread *member = &job_threads->members.items[i];
        if (CPU_ISSET(member->core, &wait.cores) && longest[member->core] != member) {
            wait.own_held_ns += member->on_core_ns;
        }
    }
    wait.is_doubtful = worst && worst->tie == GPUI_DOUBTFUL;
    wait.affinity = worst ? worst->affinity : NULL;
    wait.on_core_ns = worst ? worst->on_core_ns : 0;
    return wait;
}

// Charges GPUI_CORES and GPUI_LOADER_CORES.
void gpui_measure_cores(struct gpui_open_window *window) {
    const struct gpui_job_threads *job_threads = &window->threads;
    const struct gpui_submitters *submitters = &window->submitters;
    struct gpui_core_sums *sums = &window->sums.cores;
    double contended = 1 - job_threads->throttled_share;
    struct wait wait = {.resource = GPUI_CORES,
                        .cores = submitters->cores,
                        .affinity = submitters->affinity,
                        .on_core_ns = submitters->on_core_ns,
                        .runnable_ns = contended * submitters->runnable_ns,
                        .costly_ns = contended * submitters->costly_runnable_ns,
                        .own_held_ns = submitters->others_on_core_ns};
    struct wait helpers = helpers_wait(window);
    share_out(window, &wait);
    share_out(window, &helpers);
    sums->runnable_ns += contended * submitters->runnable_ns;
    sums->throttled_ns += job_threads->throttled_share * submitters->runnable_ns;
    sums->on_core_ns += submitters->on_core_ns;
    for (size_t i = 0; i < job_threads->members.count; i++) {
        const struct gpui_job_thread *member = &job_threads->members.items[i];
        sums->busy_threads_ns +=
            member->role == GPUI_TRACER ? 0 : member->on_core_ns + member->runnable_ns;
    }
}

void gpui_settle_cores(struct gpui_uses *uses, enum gpui_resource resource) {
    double least_ns = 0;
    for (size_t i = 0; i < uses->list.count; i++) {
        least_ns = fmax(least_ns, uses->list.items[i].use.weights[resource] / BYSTANDER_RATIO);
    }
    double small_ns = 0;
    double large_ns = 0;
    for (size_t i = 0; i < uses->list.count; i++) {
        double crowded_ns = uses->list.items[i].use.weights[resource];
        *(crowded_ns < least_ns ? &small_ns : &large_ns) += crowded_ns;
    }
    for (size_t i = 0; small_ns < large_ns / 2 && i < uses->list.count; i++) {
        struct gpui_use *use = &uses->list.items[i].use;
        double crowded_ns = use->weights[resource];
        gpui_add_taken(use, resource,
                       crowded_ns * (crowded_ns < least_ns ? -1 : small_ns / large_ns),
                       gpui_ratio(use->guessed_ns[resource], use->taken_ns[resource]));
    }
}
