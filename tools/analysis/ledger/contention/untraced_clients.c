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

static void add_client(struct gpui_gpu_clients *clients, const struct gpui_sample *sample) {
    struct gpui_host_process *host_process = sample->host_process;
    // Under MPS the server has the context, and NVML puts all its clients' use down to it.
    if (host_process->traced || strstr(host_process->command, "nvidia-cuda-mps")) {
        return;
    }
    for (size_t i = 0; i < clients->named.count; i++) {
        if (clients->named.items[i] == host_process) {
            return;
        }
    }
    *GPUI_APPEND(clients->named) = host_process;
    clients->use_ns += host_process->activity.gpu_use_ns;
}

static void read_clients(struct gpui_gpu_clients *clients, const struct gpui_profile *profile,
                         const struct gpui_window_samples *samples) {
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
                add_client(clients, sample);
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
                        const struct gpui_window_samples *samples) {
    while (untraced->count < profile->devices.count) {
        (void)GPUI_APPEND(*untraced);
    }
    for (size_t i = 0; i < untraced->count; i++) {
        struct gpui_gpu_clients *clients = &untraced->items[i];
        *clients =
            (struct gpui_gpu_clients){.device = profile->devices.items[i], .named = clients->named};
        clients->named.count = 0;
        read_clients(clients, profile, samples);
    }
}

void gpui_untraced_free(gpui_untraced_clients *untraced) {
    for (size_t i = 0; i < untraced->count; i++) {
        free(untraced->items[i].named.items);
    }
    free(untraced->items);
}

const struct gpui_gpu_clients *gpui_untraced_on(const gpui_untraced_clients *untraced,
                                                uint64_t device) {
    for (size_t i = 0; i < untraced->count; i++) {
        const struct gpui_gpu_clients *clients = &untraced->items[i];
        if (clients->device == device &&
            (!clients->listed || clients->named.count || clients->unnamed > 0)) {
            return clients;
        }
    }
    return NULL;
}

const struct gpui_turns_signal *gpui_turns_on(const gpui_untraced_clients *untraced,
                                              uint64_t device) {
    static const struct gpui_turns_signal none;
    for (size_t i = 0; i < untraced->count; i++) {
        if (untraced->items[i].device == device) {
            return &untraced->items[i].turns;
        }
    }
    return &none;
}

void gpui_suspect_clients(const struct gpui_gpu_clients *clients,
                          const struct gpui_process_table *process_table,
                          enum gpui_resource resource, double lost_ns) {
    for (size_t i = 0; i < clients->named.count; i++) {
        struct gpui_host_process *host_process = clients->named.items[i];
        bool idles_beside_user = clients->use_ns > 0 && host_process->activity.gpu_use_ns <= 0;
        host_process->weights[resource] += resource == GPUI_GPU && idles_beside_user ? 0 : lost_ns;
    }
    if (clients->unnamed > 0 || (!clients->listed && clients->use_ns <= 0)) {
        process_table->unnamed->weights[resource] += lost_ns;
    }
}

static double weight_of(const struct gpui_host_process *host_process, enum gpui_resource resource) {
    const struct gpui_activity *activity = &host_process->activity;
    // Kernels are no sign of copies.
    double use_ns =
        resource == GPUI_GPU ? activity->gpu_use_ns : CORE_WEIGHT * activity->gpu_use_ns;
    return host_process->weights[resource] *
           (use_ns + CORE_WEIGHT * activity->on_core_ns + PRESENCE_NS);
}

void gpui_charge_untraced(const struct gpui_process_table *process_table,
                          enum gpui_resource resource, double lost_ns, bool sure) {
    double all = 0;
    double named_ns = 0;
    double heaviest = 0;
    bool seen_at_work = false;
    size_t present = 0;
    for (size_t i = 0; i < process_table->processes.count; i++) {
        struct gpui_host_process *host_process = process_table->processes.items[i];
        // With no sign that anyone took a turn, a context whose process never ran is no suspect.
        if (!sure && host_process != process_table->unnamed &&
            host_process->activity.gpu_use_ns + host_process->activity.on_core_ns <= 0) {
            host_process->weights[resource] = 0;
        }
        if (host_process != process_table->unnamed && host_process->weights[resource] > 0) {
            all += weight_of(host_process, resource);
            // Beside someone hidden, a process that NVML never saw running is not named.
            named_ns += host_process->activity.gpu_use_ns > 0 ||
                                process_table->unnamed->weights[resource] <=
                                    host_process->weights[resource] / 2
                            ? host_process->weights[resource]
                            : 0;
            present++;
            heaviest = fmax(heaviest, weight_of(host_process, resource));
            seen_at_work |= resource == GPUI_GPU && host_process->activity.gpu_use_ns > 0;
        }
    }
    double unnamed = named_ns > 0 ? gpui_ratio(process_table->unnamed->weights[resource],
                                               process_table->unnamed->weights[resource] + named_ns)
                                  : 1;
    unnamed = seen_at_work || heaviest >= MIN_LEAD_SHARE * all ? unnamed : 1;
    gpui_charge(process_table->unnamed, resource, unnamed * lost_ns, 0);
    for (size_t i = 0; i < process_table->processes.count; i++) {
        struct gpui_host_process *host_process = process_table->processes.items[i];
        if (host_process != process_table->unnamed) {
            bool certain =
                sure && (host_process->activity.gpu_use_ns > 0 || (present == 1 && unnamed <= 0));
            gpui_charge(host_process, resource,
                        (1 - unnamed) * lost_ns *
                            gpui_ratio(weight_of(host_process, resource), all),
                        !certain);
        }
    }
}
