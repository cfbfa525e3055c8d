// report --json: the coarse history of a run whose trace has lost its start.
#include "tools/output/json_parts.h"

static void write_epoch(struct gpui_json *json, const struct gpui_names *names,
                        const struct gpui_epoch *epoch) {
    static const char *const keys[GPUI_EPOCH_SUMS] = {
        [GPUI_SUM_LAUNCHES] = "launches",
        [GPUI_SUM_COPIES] = "copies",
        [GPUI_SUM_SYNCS] = "syncs",
        [GPUI_SUM_CALL_NS] = "call_seconds",
        [GPUI_SUM_SYNC_NS] = "sync_seconds",
        [GPUI_SUM_EXCHANGE_NS] = "mpi_seconds",
        [GPUI_SUM_KERNEL_NS] = "kernel_seconds",
        [GPUI_SUM_COPY_NS] = "copy_seconds",
        [GPUI_SUM_ON_CORE_NS] = "on_core_seconds",
        [GPUI_SUM_RUNNABLE_NS] = "runnable_seconds",
        [GPUI_SUM_HELPERS_RUNNABLE_NS] = "helpers_runnable_seconds",
        [GPUI_SUM_THROTTLED_NS] = "throttled_seconds",
        [GPUI_SUM_STORAGE_NS] = "storage_seconds",
        [GPUI_SUM_NETWORK_NS] = "network_seconds",
    };
    gpui_json_open(json, NULL, '{');
    for (size_t sum = 0; sum < GPUI_EPOCH_SUMS; sum++) {
        if (sum <= GPUI_SUM_SYNCS) {
            gpui_json_count(json, keys[sum], epoch->sums[sum]);
        } else {
            gpui_json_seconds(json, keys[sum], (double)epoch->sums[sum]);
        }
    }
    gpui_json_open(json, "neighbours", '[');
    for (size_t i = 0; i < GPUI_EPOCH_NEIGHBOURS; i++) {
        const struct gpui_epoch_neighbour *neighbour = &epoch->neighbours[i];
        if (neighbour->pid) {
            gpui_json_open(json, NULL, '{');
            gpui_json_count(json, "pid", neighbour->pid);
            gpui_json_text(json, "command", gpui_text(names, neighbour->command));
            gpui_json_seconds(json, "on_core_seconds", (double)neighbour->on_core_ns);
            gpui_json_seconds(json, "gpu_seconds", (double)neighbour->gpu_use_ns);
            gpui_json_count(json, "storage_bytes", neighbour->storage_bytes);
            gpui_json_close(json, '}');
        }
    }
    gpui_json_close(json, ']');
    gpui_json_close(json, '}');
}

static void write_stretch(struct gpui_json *json, const struct gpui_episode *episode,
                          uint64_t start_ns) {
    const gpui_findings *findings = &episode->assessment.findings;
    gpui_json_open(json, NULL, '{');
    gpui_json_seconds(json, "from_seconds", (double)(episode->when.start_ns - start_ns));
    gpui_json_seconds(json, "to_seconds", (double)(episode->when.end_ns - start_ns));
    gpui_json_number(json, "slowdown", gpui_slowdown(&episode->loss, episode->loss.lost_ns));
    gpui_json_text(json, "cause", findings->count ? gpui_cause_name(findings->items) : NULL);
    if (findings->count && findings->items->culprits.count) {
        const struct gpui_host_process *suspect = findings->items->culprits.items->host_process;
        gpui_json_open(json, "suspect", '{');
        gpui_json_count(json, "pid", suspect->pid);
        gpui_json_text(json, "command", suspect->command);
        gpui_json_text(json, "user", suspect->user);
        gpui_json_close(json, '}');
    } else {
        gpui_json_text(json, "suspect", NULL);
    }
    gpui_json_close(json, '}');
}

void gpui_json_history(struct gpui_json *json, const struct gpui_report *report) {
    const struct gpui_past *past = &report->past;
    if (!past->history) {
        gpui_json_text(json, "history", NULL);
        return;
    }
    gpui_json_open(json, "history", '{');
    gpui_json_seconds(json, "epoch_seconds", (double)past->history->epoch_ns);
    gpui_json_open(json, "slow_stretches", '[');
    for (size_t i = 0; i < past->slowest.list.count; i++) {
        write_stretch(json, &past->slowest.list.items[i], past->history->start_ns);
    }
    gpui_json_close(json, ']');
    gpui_json_open(json, "epochs", '[');
    uint64_t last = gpui_between(past->history->start_ns, report->profile->process->end_ns) /
                    past->history->epoch_ns;
    for (size_t i = 0; i <= last && i < GPUI_EPOCHS; i++) {
        write_epoch(json, &report->profile->process->names, &past->history->epochs[i]);
    }
    gpui_json_close(json, ']');
    gpui_json_close(json, '}');
}
