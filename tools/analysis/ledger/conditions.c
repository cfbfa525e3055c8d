#include "tools/analysis/ledger/conditions.h"

#include <math.h>
#include <string.h>

#include "common/system/cores.h"
#include "tools/analysis/jobs/job.h"

static void add_host(struct gpui_condition_sums *sum, struct gpui_host_state *state,
                     const struct gpui_sample *sample, const struct gpui_host_signal *host) {
    double inside_ns = sample->slice->inside_ns;
    sum->sampled_ns += inside_ns;
    state->cores = host->cores;
    sum->busy_ns += gpui_part(sample, host->busy_ns);
    sum->runnable_thread_ns += inside_ns * (double)host->runnable_threads;
    sum->io_stall_ns += gpui_part(sample, host->io_stall_ns);
    sum->reclaimed_bytes += gpui_part(sample, host->reclaimed_bytes);
    sum->refaulted_bytes += gpui_part(sample, host->refaulted_bytes);
    if (!state->available_bytes || host->available_bytes < state->available_bytes) {
        state->available_bytes = host->available_bytes;
    }
    if (host->probe_ns) {
        sum->probes += sample->slice->share;
        sum->probe_speed += sample->slice->share / (double)host->probe_ns;
    }
    for (size_t word = 0; word < GPUI_IDLE_CORE_WORDS; word++) {
        for (uint64_t idle = host->idle_cores[word]; idle; idle &= idle - 1) {
            sum->idle_ns[64 * word + (size_t)__builtin_ctzll(idle)] += inside_ns;
        }
    }
}

// Any GPUs past the most share the last place.
static size_t place_of(struct gpui_host_state *state, const char *uuid) {
    size_t at = 0;
    while (at < state->gpu_count && strcmp(state->gpus[at].uuid, uuid) != 0) {
        at++;
    }
    at = gpui_min(at, GPUI_MAX_GPUS - 1);
    state->gpu_count = gpui_max(state->gpu_count, at + 1);
    state->gpus[at].uuid = uuid;
    return at;
}

static enum gpui_throttle throttle_of(uint64_t reasons) {
    if (reasons & (GPUI_CLOCK_HEAT | GPUI_CLOCK_HARDWARE_HEAT)) {
        return GPUI_THROTTLE_HEAT;
    }
    return reasons & (GPUI_CLOCK_HARDWARE | GPUI_CLOCK_POWER_BRAKE) ? GPUI_THROTTLE_HARDWARE
                                                                    : GPUI_THROTTLE_POWER_CAP;
}

static void add_gpu(struct gpui_gpu_clock_sums *sum, struct gpui_gpu_state *state,
                    const struct gpui_gpu_signal *gpu, double sampled_ns, double kernel_ns) {
    sum->sampled_ns += sampled_ns;
    sum->busy_ns += sampled_ns * (double)gpu->busy_percent / 100;
    state->link_generation = gpui_max(state->link_generation, gpu->link_generation);
    state->link_width = gpui_max(state->link_width, gpu->link_width);
    state->latest = *gpu;
    state->flags |= gpu->flags;
    state->celsius = gpui_max(state->celsius, gpu->celsius);
    state->milliwatts = gpui_max(state->milliwatts, gpu->milliwatts);
    if (gpu->clock_mhz && kernel_ns > 0) {
        sum->kernel_ns += kernel_ns;
        sum->kernel_mhz_ns += kernel_ns * (double)gpu->clock_mhz;
        if (gpu->clock_reasons & GPUI_THROTTLE_REASONS) {
            enum gpui_throttle reason = throttle_of(gpu->clock_reasons);
            sum->throttled_ns[reason] += kernel_ns;
            sum->slowed_ns[reason] +=
                kernel_ns * gpui_ratio((double)gpui_between(gpu->clock_mhz, gpu->highest_clock_mhz),
                                       (double)gpu->highest_clock_mhz);
        }
    }
}

void gpui_conditions_add(struct gpui_condition_sums *sums, struct gpui_host_state *state,
                         const struct gpui_profile *profile,
                         const struct gpui_window_samples *samples, double kernel_ns) {
    sums->unseen_ns += fmax(0, samples->unseen_ns - samples->most_unseen_ns);
    for (size_t i = 0; i < samples->signals.count; i++) {
        const struct gpui_sample *sample = &samples->signals.items[i];
        const struct gpui_signal *signal = &sample->slice->fields.signal;
        double inside_ns = sample->slice->inside_ns;
        if (signal->type == GPUI_SIGNAL_HOST) {
            add_host(sums, state, sample, &signal->host);
        } else if (signal->type == GPUI_SIGNAL_GROUP) {
            state->group = signal->group;
            sums->throttled_periods += gpui_part(sample, signal->group.throttled_periods);
            sums->memory_stall_ns += gpui_part(sample, signal->group.memory_stall_ns);
        } else if (signal->type == GPUI_SIGNAL_GPU) {
            size_t at = place_of(state, gpui_text(sample->names, signal->gpu.uuid));
            struct gpui_gpu_state *gpu = &state->gpus[at];
            gpu->device = gpui_device_for(profile, gpu->uuid, signal->gpu.address);
            add_gpu(&sums->gpus[at], gpu, &signal->gpu, inside_ns,
                    kernel_ns * inside_ns / gpui_length_ns(samples->window));
        } else if (signal->type == GPUI_SIGNAL_GPU_CLIENT &&
                   sample->host_process != samples->process_table->job) {
            sums->gpus[place_of(state, gpui_text(sample->names, signal->client.uuid))].others_ns +=
                inside_ns;
        }
    }
}

cpu_set_t gpui_idle_cores(const struct gpui_condition_sums *sums) {
    cpu_set_t idle;
    CPU_ZERO(&idle);
    for (size_t core = 0; core < GPUI_MAX_CORES; core++) {
        if (sums->idle_ns[core] > GPUI_NEARLY_ALWAYS * sums->sampled_ns) {
            CPU_SET(core, &idle);
        }
    }
    return idle;
}
