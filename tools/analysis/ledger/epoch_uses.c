#include "tools/analysis/ledger/epoch_uses.h"

#include <math.h>
#include <string.h>

#include "tools/trace/whole_history.h"

struct reading {
    struct gpui_process_table *table;
    const struct gpui_host_trace *trace;
    uint64_t cores;
    bool shares_gpu;
    struct gpui_uses uses; // by this trace
};

// NULL past the last of the GPUs that it launched on.
static const char *next_gpu(struct gpui_process *process, uint64_t *id) {
    while (++*id < 64) {
        const struct gpui_device *device = gpui_device_of(&process->names, *id);
        if (device && (gpui_whole_history(process)->devices >> *id & 1)) {
            return device->uuid;
        }
    }
    return NULL;
}

static bool used_gpu(struct gpui_process *process, const char *uuid) {
    uint64_t id = 0;
    const char *own;
    while ((own = next_gpu(process, &id)) && strcmp(own, uuid) != 0) {
    }
    return own != NULL;
}

static void add_epoch(struct reading *reading, const struct gpui_epoch *epoch, double share) {
    struct gpui_process *job = reading->table->job->traced;
    struct gpui_host_process *own = reading->trace->host_process->owner;
    const struct gpui_process *viewer = reading->trace->process;
    // In another namespace, the job itself could not be told from its neighbours.
    bool knows_job = viewer->header.pid_namespace == job->header.pid_namespace;
    if (gpui_is_neighbour(reading->table, own)) {
        struct gpui_activity *activity = &gpui_add_use(&reading->uses, own)->activity;
        // With no GPU times, its waiting stands for its work.
        uint64_t gpu_ns =
            epoch->sums[epoch->sums[GPUI_SUM_KERNEL_NS] ? GPUI_SUM_KERNEL_NS : GPUI_SUM_SYNC_NS];
        activity->gpu_use_ns += reading->shares_gpu ? share * (double)gpu_ns : 0;
        activity->on_core_ns +=
            epoch->cores & reading->cores ? share * (double)epoch->sums[GPUI_SUM_ON_CORE_NS] : 0;
    }
    for (size_t i = 0; knows_job && i < GPUI_EPOCH_NEIGHBOURS; i++) {
        const struct gpui_epoch_neighbour *seen = &epoch->neighbours[i];
        if (!seen->pid || gpui_had_descendant(gpui_whole_history(job), seen->pid) ||
            gpui_had_descendant(gpui_whole_history(job), seen->parent_pid)) {
            continue;
        }
        struct gpui_host_process *owner =
            gpui_process_of_epoch(reading->table, reading->trace, seen)->owner;
        // Time on no core in particular is what it inherited from its children.
        bool inherits = owner->only_waits && (owner->above_job || seen->cores == UINT64_MAX);
        if (gpui_is_neighbour(reading->table, owner) && (!inherits || seen->gpu_use_ns)) {
            struct gpui_activity *activity = &gpui_add_use(&reading->uses, owner)->activity;
            bool on_its_gpu = used_gpu(job, gpui_text(&viewer->names, seen->gpu));
            activity->gpu_use_ns += on_its_gpu ? share * (double)seen->gpu_use_ns : 0;
            activity->on_core_ns +=
                seen->cores & reading->cores ? share * (double)seen->on_core_ns : 0;
            activity->storage_bytes += share * (double)seen->storage_bytes;
        }
    }
}

// Another trace has other epochs.
static void read_trace(struct reading *reading, struct gpui_interval when) {
    struct gpui_process *process = reading->trace->process;
    const struct gpui_history *history = &gpui_whole_history(process)->history;
    uint64_t id = 0;
    for (const char *uuid; (uuid = next_gpu(process, &id));) {
        reading->shares_gpu |= used_gpu(reading->table->job->traced, uuid);
    }
    for (uint64_t at = gpui_between(history->start_ns, when.start_ns) / history->epoch_ns;
         at < GPUI_EPOCHS && history->start_ns + at * history->epoch_ns < when.end_ns; at++) {
        uint64_t start_ns = history->start_ns + at * history->epoch_ns;
        struct gpui_interval epoch = {start_ns, start_ns + history->epoch_ns};
        add_epoch(reading, &history->epochs[at],
                  (double)gpui_common_ns(epoch, when) / (double)history->epoch_ns);
    }
}

struct gpui_uses gpui_epoch_uses(struct gpui_process_table *table, struct gpui_interval when,
                                 uint64_t cores) {
    struct gpui_uses uses = {0};
    for (size_t i = 0; i < table->traces.count; i++) {
        struct reading reading = {.table = table, .trace = &table->traces.items[i], .cores = cores};
        read_trace(&reading, when);
        // Several traces may tell of the same use.
        for (size_t j = 0; j < reading.uses.list.count; j++) {
            const struct gpui_process_use *entry = &reading.uses.list.items[j];
            struct gpui_activity *most = &gpui_add_use(&uses, entry->process)->activity;
            most->on_core_ns = fmax(most->on_core_ns, entry->use.activity.on_core_ns);
            most->gpu_use_ns = fmax(most->gpu_use_ns, entry->use.activity.gpu_use_ns);
            most->storage_bytes = fmax(most->storage_bytes, entry->use.activity.storage_bytes);
        }
        gpui_uses_free(&reading.uses);
    }
    return uses;
}
