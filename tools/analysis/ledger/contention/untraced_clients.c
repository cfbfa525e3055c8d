#include "tools/analysis/ledger/contention/untraced_clients.h"

#include <math.h>
#include <string.h>

#include "tools/analysis/host/gpu_contexts.h"

// Of the signs that a process with a context is at work, NVML's samples count most; its time on a
// core decides only where those missed everyone, and mere presence only where it has no rival.
#define CORE_WEIGHT 0.01
#define PRESENCE_NS 1.0

// Where NVML saw none of them run, one is suspected only if it has this much of all the signs.
#define MIN_LEAD_SHARE 0.8

// An idle process's threads, the driver's and ours, use less of a core than this.
#define MIN_RUNNING_SHARE 0.015

// NVML names one process five times a second, so for most a core tells better when they work.
static bool is_working(const struct gpui_host_process *process, const struct gpui_activity *now,
                       double window_ns) {
    bool spins = gpui_spins_for_gpu(process);
    bool ran = gpui_ran_on_gpu(&process->gpu_periods);
    if (spins && now->resident_ns > 0) {
        return (ran || process->gpu_periods.active_ns > 0) &&
               now->on_core_ns > GPUI_MIN_WORKING_CORE_SHARE * fmin(window_ns, now->resident_ns);
    }
    return ran && (!spins || now->gpu_use_ns > 0);
}

// Where pids mean nothing, the traced processes with a context there are taken off the count
// instead.
static double traced_clients(const struct gpui_profile *profile,
                             const struct gpui_window_samples *samples, uint64_t device) {
    const char *uuid = gpui_device_of(&profile->process->names, device)->uuid;
    double count = 0;
    for (size_t i = 0; i < samples->process_table->traces.count; i++) {
        count += gpui_has_context(samples->process_table->traces.items[i].process, uuid,
                                  samples->window);
    }
    return count;
}

static void add_client(struct gpui_gpu_clients *clients, const struct gpui_sample *sample,
                       const struct gpui_uses *uses, const struct gpui_window_samples *samples) {
    struct gpui_host_process *host_process = sample->host_process;
    const struct gpui_host_process *job = samples->process_table->job;
    double window_ns = gpui_length_ns(samples->window);
    // With no times of its own to set against theirs, a job knows traced rivals as it does others.
    bool has_trace =
        gpui_is_outside(job->traced) ? host_process == job : host_process->traced != NULL;
    // Under MPS the server has the context, and NVML puts all its clients' use down to it.
    if (has_trace || strstr(host_process->command, "nvidia-cuda-mps")) {
        return;
    }
    for (size_t i = 0; i < clients->named.count; i++) {
        if (clients->named.items[i].process == host_process) {
            return;
        }
    }
    const struct gpui_activity *now = &gpui_find_use(uses, host_process)->activity;
    double most_share = gpui_most_gpu_share(&host_process->gpu_periods, samples->window);
    bool works = most_share > 0 && is_working(host_process, now, window_ns);
    bool runs = now->on_core_ns > MIN_RUNNING_SHARE * fmin(window_ns, now->resident_ns);
    *GPUI_APPEND(clients->named) = (struct gpui_gpu_client){host_process, works, runs};
    clients->working += works;
    clients->use_ns += works ? host_process->gpu_use_ns : 0;
    clients->most_share += works ? most_share : 0;
}

static void read_clients(struct gpui_gpu_clients *clients, const struct gpui_profile *profile,
                         const struct gpui_window_samples *samples, const struct gpui_uses *uses) {
    double listed_ns = 0;
    double unnamed_ns = 0;
    bool foreign = false;
    for (size_t i = 0; i < samples->signals.count; i++) {
        const struct gpui_sample *sample = &samples->signals.items[i];
        const struct gpui_signal *signal = &sample->slice->fields.signal;
        if (signal->type == GPUI_SIGNAL_TURNS && signal->turns.device == clients->device) {
            clients->turns.held_ns +=
                (uint64_t)gpui_part(sample, signal->turns.held_ns % INT64_MAX);
            clients->turns.away_ns +=
                (uint64_t)gpui_part(sample, signal->turns.away_ns % INT64_MAX);
        } else if (signal->type == GPUI_SIGNAL_GPU &&
                   gpui_device_for(profile, gpui_text(sample->names, signal->gpu.uuid),
                                   signal->gpu.address) == clients->device) {
            listed_ns += signal->gpu.flags & GPUI_GPU_CLIENTS_LISTED ? sample->slice->inside_ns : 0;
            foreign |= (signal->gpu.flags & GPUI_GPU_FOREIGN_PIDS) != 0;
        } else if (signal->type == GPUI_SIGNAL_GPU_CLIENT &&
                   gpui_device_for(profile, gpui_text(sample->names, signal->client.uuid),
                                   signal->client.address) == clients->device) {
            if (sample->host_process) {
                add_client(clients, sample, uses, samples);
            } else {
                unnamed_ns += sample->slice->inside_ns;
            }
        }
    }
    // A container may be shown only its own processes, so there a short list proves nothing.
    clients->listed =
        listed_ns > 0 && (samples->process_table->traces.items[0].host_process->pid_namespace ==
                              GPUI_ROOT_PID_NAMESPACE ||
                          (foreign && unnamed_ns > 0));
    clients->unnamed =
        fmax(0, round(gpui_ratio(unnamed_ns, listed_ns)) -
                    (foreign ? traced_clients(profile, samples, clients->device) : 0));
}

void gpui_untraced_read(gpui_untraced_clients *untraced, const struct gpui_profile *profile,
                        const struct gpui_window_samples *samples, const struct gpui_uses *uses) {
    while (untraced->count < profile->devices.count) {
        (void)GPUI_APPEND(*untraced);
    }
    for (size_t i = 0; i < untraced->count; i++) {
        struct gpui_gpu_clients *clients = &untraced->items[i];
        *clients =
            (struct gpui_gpu_clients){.device = profile->devices.items[i], .named = clients->named};
        clients->named.count = 0;
        read_clients(clients, profile, samples, uses);
    }
}

void gpui_untraced_free(gpui_untraced_clients *untraced) {
    for (size_t i = 0; i < untraced->count; i++) {
        free(untraced->items[i].named.items);
    }
    free(untraced->items);
}

const struct gpui_gpu_clients *gpui_clients_on(const gpui_untraced_clients *untraced,
                                               uint64_t device) {
    static const struct gpui_gpu_clients none = {.listed = true};
    for (size_t i = 0; i < untraced->count; i++) {
        if (untraced->items[i].device == device) {
            return &untraced->items[i];
        }
    }
    return &none;
}

void gpui_suspect_clients(const struct gpui_gpu_clients *clients, struct gpui_uses *uses,
                          const struct gpui_process_table *process_table,
                          enum gpui_resource resource, double lost_ns) {
    for (size_t i = 0; i < clients->named.count; i++) {
        const struct gpui_gpu_client *client = &clients->named.items[i];
        if (resource == GPUI_GPU ? client->is_working || clients->working <= 0
                                 : client->is_running) {
            gpui_add_use(uses, client->process)->weights[resource] += lost_ns;
        }
    }
    if (clients->unnamed > 0 || (!clients->listed && clients->working <= 0)) {
        gpui_add_use(uses, process_table->unnamed)->weights[resource] += lost_ns;
    }
}

static double weight_of(const struct gpui_process_use *entry, enum gpui_resource resource) {
    // Kernels are no sign of copies.
    double use_ns = entry->process->gpu_use_ns * (resource == GPUI_GPU ? 1 : CORE_WEIGHT);
    return entry->use.weights[resource] *
           (use_ns + CORE_WEIGHT * entry->use.activity.on_core_ns + PRESENCE_NS);
}

void gpui_charge_untraced(struct gpui_uses *uses, const struct gpui_process_table *process_table,
                          enum gpui_resource resource, double lost_ns, bool sure) {
    double hidden_ns = gpui_find_use(uses, process_table->unnamed)->weights[resource];
    double all = 0;
    double named_ns = 0;
    double heaviest = 0;
    bool seen_at_work = false;
    size_t present = 0;
    for (size_t i = 0; i < uses->list.count; i++) {
        struct gpui_process_use *entry = &uses->list.items[i];
        double *present_ns = &entry->use.weights[resource];
        bool used_gpu = entry->process->gpu_use_ns > 0;
        if (entry->process == process_table->unnamed) {
            continue;
        }
        // With no sign that anyone took a turn, a context whose process never ran is no suspect.
        *present_ns = sure || used_gpu || entry->use.activity.on_core_ns > 0 ? *present_ns : 0;
        if (*present_ns > 0) {
            all += weight_of(entry, resource);
            // Beside someone hidden, a process that NVML never saw running is not named.
            named_ns += used_gpu || hidden_ns <= *present_ns / 2 ? *present_ns : 0;
            present++;
            heaviest = fmax(heaviest, weight_of(entry, resource));
            seen_at_work |= resource == GPUI_GPU && used_gpu;
        }
    }
    double unnamed = named_ns > 0 ? gpui_ratio(hidden_ns, hidden_ns + named_ns) : 1;
    unnamed = seen_at_work || heaviest >= MIN_LEAD_SHARE * all ? unnamed : 1;
    for (size_t i = 0; i < uses->list.count; i++) {
        struct gpui_process_use *entry = &uses->list.items[i];
        if (entry->process != process_table->unnamed) {
            bool certain =
                sure && (entry->process->gpu_use_ns > 0 || (present == 1 && unnamed <= 0));
            gpui_add_taken(&entry->use, resource,
                           (1 - unnamed) * lost_ns * gpui_ratio(weight_of(entry, resource), all),
                           !certain);
        }
    }
    gpui_charge(uses, process_table->unnamed, resource, unnamed * lost_ns, 0);
}
