#include "tools/analysis/rivalry/strangers.h"

#include <math.h>
#include <string.h>

#include "tools/analysis/rivalry/gpu_contexts.h"

// Of the signs that a process with a context is at work, NVML's samples count most; its time on a
// core decides only where those missed everyone, and mere presence only where it has no rival.
#define CORE_WEIGHT 0.01
#define PRESENCE_NS 1.0

// Where NVML saw none of them run, one is suspected only if it has this much of all the signs.
#define MIN_LEAD_SHARE 0.8

// Where pids mean nothing, the traced processes with a context there are taken off the count
// instead.
static double traced_clients(const struct gpui_summary *summary, const struct gpui_scene *scene,
                             uint64_t device) {
    const char *uuid = gpui_device_of(&summary->process->names, device)->uuid;
    double count = 0;
    for (size_t i = 0; i < scene->cast->witnesses.count; i++) {
        count += gpui_has_context(scene->cast->witnesses.items[i].process, uuid, scene->window);
    }
    return count;
}

static void add_client(struct gpui_gpu_company *company, const struct gpui_sighting *sighting) {
    struct gpui_actor *actor = sighting->actor;
    // Under MPS the server has the context, and NVML puts all its clients' use down to it.
    if (actor->traced || strstr(actor->command, "nvidia-cuda-mps")) {
        return;
    }
    for (size_t i = 0; i < company->named.count; i++) {
        if (company->named.items[i] == actor) {
            return;
        }
    }
    *GPUI_APPEND(company->named) = actor;
    company->use_ns += actor->activity.gpu_use_ns;
}

static void read_company(struct gpui_gpu_company *company, const struct gpui_summary *summary,
                         const struct gpui_scene *scene) {
    double listed_ns = 0;
    double unnamed_ns = 0;
    bool foreign = false;
    for (size_t i = 0; i < scene->signals.count; i++) {
        const struct gpui_sighting *sighting = &scene->signals.items[i];
        const struct gpui_signal *signal = &sighting->slice->fields.signal;
        if (signal->type == GPUI_SIGNAL_TURNS && signal->turns.device == company->device) {
            company->turns.held_ns +=
                (uint64_t)gpui_part(sighting, signal->turns.held_ns % INT64_MAX);
            company->turns.away_ns +=
                (uint64_t)gpui_part(sighting, signal->turns.away_ns % INT64_MAX);
        } else if (signal->type == GPUI_SIGNAL_GPU &&
                   gpui_device_for(summary, gpui_text(sighting->names, signal->gpu.uuid),
                                   signal->gpu.address) == company->device) {
            listed_ns +=
                signal->gpu.flags & GPUI_GPU_CLIENTS_LISTED ? sighting->slice->inside_ns : 0;
            foreign |= (signal->gpu.flags & GPUI_GPU_FOREIGN_PIDS) != 0;
        } else if (signal->type == GPUI_SIGNAL_GPU_CLIENT &&
                   gpui_device_for(summary, gpui_text(sighting->names, signal->client.uuid),
                                   signal->client.address) == company->device) {
            if (sighting->actor) {
                add_client(company, sighting);
            } else {
                unnamed_ns += sighting->slice->inside_ns;
            }
        }
    }
    // A container may be shown only its own processes, so there a short list proves nothing.
    company->listed = listed_ns > 0 && (scene->cast->witnesses.items[0].actor->pid_namespace ==
                                            GPUI_ROOT_PID_NAMESPACE ||
                                        (foreign && unnamed_ns > 0));
    company->unnamed = fmax(0, round(gpui_ratio(unnamed_ns, listed_ns)) -
                                   (foreign ? traced_clients(summary, scene, company->device) : 0));
}

void gpui_strangers_read(gpui_strangers *strangers, const struct gpui_summary *summary,
                         const struct gpui_scene *scene) {
    while (strangers->count < summary->devices.count) {
        (void)GPUI_APPEND(*strangers);
    }
    for (size_t i = 0; i < strangers->count; i++) {
        struct gpui_gpu_company *company = &strangers->items[i];
        *company =
            (struct gpui_gpu_company){.device = summary->devices.items[i], .named = company->named};
        company->named.count = 0;
        read_company(company, summary, scene);
    }
}

void gpui_strangers_free(gpui_strangers *strangers) {
    for (size_t i = 0; i < strangers->count; i++) {
        free(strangers->items[i].named.items);
    }
    free(strangers->items);
}

const struct gpui_gpu_company *gpui_company_on(const gpui_strangers *strangers, uint64_t device) {
    for (size_t i = 0; i < strangers->count; i++) {
        const struct gpui_gpu_company *company = &strangers->items[i];
        if (company->device == device &&
            (!company->listed || company->named.count || company->unnamed > 0)) {
            return company;
        }
    }
    return NULL;
}

const struct gpui_turns_signal *gpui_turns_on(const gpui_strangers *strangers, uint64_t device) {
    static const struct gpui_turns_signal none;
    for (size_t i = 0; i < strangers->count; i++) {
        if (strangers->items[i].device == device) {
            return &strangers->items[i].turns;
        }
    }
    return &none;
}

void gpui_suspect_company(const struct gpui_gpu_company *company, const struct gpui_cast *cast,
                          enum gpui_resource resource, double lost_ns) {
    for (size_t i = 0; i < company->named.count; i++) {
        struct gpui_actor *actor = company->named.items[i];
        bool idles_beside_user = company->use_ns > 0 && actor->activity.gpu_use_ns <= 0;
        actor->weights[resource] += resource == GPUI_GPU && idles_beside_user ? 0 : lost_ns;
    }
    if (company->unnamed > 0 || (!company->listed && company->use_ns <= 0)) {
        cast->unnamed->weights[resource] += lost_ns;
    }
}

static double weight_of(const struct gpui_actor *actor, enum gpui_resource resource) {
    const struct gpui_activity *activity = &actor->activity;
    // Kernels are no sign of copies.
    double use_ns =
        resource == GPUI_GPU ? activity->gpu_use_ns : CORE_WEIGHT * activity->gpu_use_ns;
    return actor->weights[resource] * (use_ns + CORE_WEIGHT * activity->on_core_ns + PRESENCE_NS);
}

void gpui_charge_strangers(const struct gpui_cast *cast, enum gpui_resource resource,
                           double lost_ns, bool sure) {
    double all = 0;
    double named_ns = 0;
    double heaviest = 0;
    bool seen_at_work = false;
    size_t present = 0;
    for (size_t i = 0; i < cast->actors.count; i++) {
        struct gpui_actor *actor = cast->actors.items[i];
        // With no sign that anyone took a turn, a context whose process never ran is no suspect.
        if (!sure && actor != cast->unnamed &&
            actor->activity.gpu_use_ns + actor->activity.on_core_ns <= 0) {
            actor->weights[resource] = 0;
        }
        if (actor != cast->unnamed && actor->weights[resource] > 0) {
            all += weight_of(actor, resource);
            // Beside someone hidden, a process that NVML never saw running is not named.
            named_ns += actor->activity.gpu_use_ns > 0 ||
                                cast->unnamed->weights[resource] <= actor->weights[resource] / 2
                            ? actor->weights[resource]
                            : 0;
            present++;
            heaviest = fmax(heaviest, weight_of(actor, resource));
            seen_at_work |= resource == GPUI_GPU && actor->activity.gpu_use_ns > 0;
        }
    }
    double unnamed = named_ns > 0 ? gpui_ratio(cast->unnamed->weights[resource],
                                               cast->unnamed->weights[resource] + named_ns)
                                  : 1;
    unnamed = seen_at_work || heaviest >= MIN_LEAD_SHARE * all ? unnamed : 1;
    gpui_charge(cast->unnamed, resource, unnamed * lost_ns, 0);
    for (size_t i = 0; i < cast->actors.count; i++) {
        struct gpui_actor *actor = cast->actors.items[i];
        if (actor != cast->unnamed) {
            bool certain =
                sure && (actor->activity.gpu_use_ns > 0 || (present == 1 && unnamed <= 0));
            gpui_charge(actor, resource,
                        (1 - unnamed) * lost_ns * gpui_ratio(weight_of(actor, resource), all),
                        !certain);
        }
    }
}
