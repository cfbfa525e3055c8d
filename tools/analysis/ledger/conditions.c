#include "tools/analysis/ledger/conditions.h"

#include <math.h>
#include <string.h>

#include "common/system/cores.h"
#include "tools/analysis/jobs/job.h"

// Samplers and daemons wake on an idle core now and then.
#define MIN_IDLE_SHARE 0.85

// A process that used less of a core than this in a window was resting.
#define MIN_ACTIVE_SHARE 0.25

static void add_host(struct gpui_conditions *sum, const struct gpui_sample *sample,
                     const struct gpui_host_signal *host) {
    double inside_ns = sample->slice->inside_ns;
    sum->sampled_ns += inside_ns;
    sum->cores = host->cores;
    sum->busy_ns += gpui_part(sample, host->busy_ns);
    sum->unseen_ns += gpui_part(sample, host->unseen_ns);
    sum->runnable_thread_ns += inside_ns * (double)host->runnable_threads;
    sum->io_stall_ns += gpui_part(sample, host->io_stall_ns);
    sum->reclaimed_bytes += gpui_part(sample, host->reclaimed_bytes);
    sum->refaulted_bytes += gpui_part(sample, host->refaulted_bytes);
    if (!sum->available_bytes || host->available_bytes < sum->available_bytes) {
        sum->available_bytes = host->available_bytes;
    }
    if (host->probe_ns) {
        gpui_durations_add(&sum->probe, host->probe_ns);
    }
    for (size_t core = 0; core < GPUI_MAX_CORES; core++) {
        sum->idle_ns[core] += gpui_core_was_idle(host, core) ? inside_ns : 0;
    }
}

static struct gpui_gpu_state *state_of(struct gpui_conditions *sum, const char *uuid) {
    for (size_t i = 0; i < sum->gpus.count; i++) {
        if (strcmp(sum->gpus.items[i].uuid, uuid) == 0) {
            return &sum->gpus.items[i];
        }
    }
    struct gpui_gpu_state *state = GPUI_APPEND(sum->gpus);
    state->uuid = uuid;
    return state;
}

static enum gpui_throttle throttle_of(uint64_t reasons) {
    if (reasons & (GPUI_CLOCK_HEAT | GPUI_CLOCK_HARDWARE_HEAT)) {
        return GPUI_THROTTLE_HEAT;
    }
    return reasons & (GPUI_CLOCK_HARDWARE | GPUI_CLOCK_POWER_BRAKE) ? GPUI_THROTTLE_HARDWARE
                                                                    : GPUI_THROTTLE_POWER_CAP;
}

static void add_gpu(struct gpui_gpu_state *state, const struct gpui_gpu_signal *gpu,
                    double sampled_ns, double kernel_ns) {
    state->sampled_ns += sampled_ns;
    state->busy_ns += sampled_ns * (double)gpu->busy_percent / 100;
    state->link_generation = gpui_max(state->link_generation, gpu->link_generation);
    state->link_width = gpui_max(state->link_width, gpu->link_width);
    state->latest = *gpu;
    state->flags |= gpu->flags;
    state->celsius = gpui_max(state->celsius, gpu->celsius);
    state->milliwatts = gpui_max(state->milliwatts, gpu->milliwatts);
    if (gpu->clock_mhz && kernel_ns > 0) {
        state->kernel_ns += kernel_ns;
        state->kernel_mhz_ns += kernel_ns * (double)gpu->clock_mhz;
        if (gpu->clock_reasons & GPUI_THROTTLE_REASONS) {
            enum gpui_throttle reason = throttle_of(gpu->clock_reasons);
            state->throttled_ns[reason] += kernel_ns;
            state->slowed_ns[reason] +=
                kernel_ns * gpui_ratio((double)gpui_between(gpu->clock_mhz, gpu->highest_clock_mhz),
                                       (double)gpu->highest_clock_mhz);
        }
    }
}

struct tally {
    struct gpui_host_process *host_process;
    double on_core_ns;
    double resident_bytes;
};

static void add_activity(const struct gpui_window_samples *samples, double steps) {
    GPUI_ARRAY(struct tally) tallies = {0};
    struct gpui_word_index index = {0};
    double window_ns = gpui_length_ns(samples->window);
    for (size_t i = 0; i < samples->processes.count; i++) {
        const struct gpui_sample *sample = &samples->processes.items[i];
        const struct gpui_process_sample *record = &sample->slice->fields.process;
        struct tally *tally = GPUI_WORD_KEYED(tallies, index, sample->host_process->number, 0, 0);
        tally->host_process = sample->host_process;
        tally->on_core_ns += gpui_part(sample, record->on_core_ns);
        tally->resident_bytes +=
            (double)record->resident_bytes * sample->slice->inside_ns / window_ns;
        sample->host_process->activity.storage_bytes +=
            gpui_part(sample, record->read_bytes + record->written_bytes);
    }
    for (size_t i = 0; i < tallies.count; i++) {
        const struct tally *tally = &tallies.items[i];
        struct gpui_activity *activity = &tally->host_process->activity;
        activity->on_core_ns += tally->on_core_ns;
        activity->resident_bytes = fmax(activity->resident_bytes, tally->resident_bytes);
        if (tally->on_core_ns > MIN_ACTIVE_SHARE * window_ns) {
            activity->active_ns += window_ns;
            activity->active_steps += steps;
        }
    }
    free(tallies.items);
    gpui_word_index_free(&index);
}

static void add_siblings(const struct gpui_window_samples *samples, const char *list) {
    cpu_set_t siblings = gpui_parse_cores(list);
    for (size_t i = 0; list[0] && i < samples->threads.count; i++) {
        const struct gpui_sample *sample = &samples->threads.items[i];
        const struct gpui_thread_sample *record = &sample->slice->fields.thread;
        if (CPU_ISSET(record->core, &siblings)) {
            sample->host_process->activity.on_siblings_ns += gpui_part(sample, record->on_core_ns);
        }
    }
}

void gpui_conditions_add(struct gpui_conditions *conditions, const struct gpui_profile *profile,
                         const struct gpui_window_samples *samples, double kernel_ns,
                         double steps) {
    for (size_t i = 0; i < samples->signals.count; i++) {
        const struct gpui_sample *sample = &samples->signals.items[i];
        const struct gpui_signal *signal = &sample->slice->fields.signal;
        if (signal->type == GPUI_SIGNAL_HOST) {
            add_host(conditions, sample, &signal->host);
        } else if (signal->type == GPUI_SIGNAL_GROUP) {
            conditions->group = signal->group;
            conditions->throttled_periods += gpui_part(sample, signal->group.throttled_periods);
            conditions->memory_stall_ns += gpui_part(sample, signal->group.memory_stall_ns);
        } else if (signal->type == GPUI_SIGNAL_GPU) {
            struct gpui_gpu_state *state =
                state_of(conditions, gpui_text(sample->names, signal->gpu.uuid));
            state->device = gpui_device_for(profile, state->uuid, signal->gpu.address);
            add_gpu(state, &signal->gpu, sample->slice->inside_ns,
                    kernel_ns * sample->slice->inside_ns / gpui_length_ns(samples->window));
        } else if (signal->type == GPUI_SIGNAL_GPU_CLIENT &&
                   sample->host_process != samples->process_table->job) {
            struct gpui_gpu_state *state =
                state_of(conditions, gpui_text(sample->names, signal->client.uuid));
            state->has_others = true;
            state->has_other_jobs |=
                !sample->host_process ||
                !gpui_in_same_job(profile->job_process, sample->host_process->traced);
        }
    }
    add_activity(samples, steps);
    add_siblings(samples, gpui_text(&profile->process->names, conditions->group.siblings));
}

void gpui_conditions_free(struct gpui_conditions *conditions) {
    gpui_durations_free(&conditions->probe);
    free(conditions->gpus.items);
}

cpu_set_t gpui_idle_cores(const struct gpui_conditions *conditions) {
    cpu_set_t idle;
    CPU_ZERO(&idle);
    for (size_t core = 0; core < GPUI_MAX_CORES; core++) {
        if (conditions->idle_ns[core] > MIN_IDLE_SHARE * conditions->sampled_ns) {
            CPU_SET(core, &idle);
        }
    }
    return idle;
}

const struct gpui_gpu_state *gpui_slowest_gpu(const struct gpui_conditions *conditions) {
    const struct gpui_gpu_state *slowest = NULL;
    for (size_t i = 0; i < conditions->gpus.count; i++) {
        const struct gpui_gpu_state *gpu = &conditions->gpus.items[i];
        if (gpu->device && gpu->kernel_ns > 0 &&
            (!slowest || gpui_clock_mhz(gpu) < gpui_clock_mhz(slowest))) {
            slowest = gpu;
        }
    }
    return slowest;
}

const struct gpui_gpu_state *gpui_gpu_state_of(const struct gpui_conditions *conditions,
                                               const char *uuid) {
    for (size_t i = 0; i < conditions->gpus.count; i++) {
        if (strcmp(conditions->gpus.items[i].uuid, uuid) == 0) {
            return &conditions->gpus.items[i];
        }
    }
    return NULL;
}
