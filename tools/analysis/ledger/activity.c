// Sums what each process of the host did in a window, whether or not the job felt it.
#include <math.h>

#include "common/system/cores.h"
#include "tools/analysis/ledger/window.h"

static void add_processes(struct gpui_uses *uses, const struct gpui_window_samples *samples) {
    for (size_t i = 0; i < samples->processes.count; i++) {
        const struct gpui_sample *sample = &samples->processes.items[i];
        const struct gpui_process_sample *record = &sample->slice->fields.process;
        struct gpui_activity *activity = &gpui_add_use(uses, sample->host_process)->activity;
        activity->on_core_ns += gpui_part(sample, record->on_core_ns);
        activity->storage_bytes += gpui_part(sample, record->read_bytes + record->written_bytes);
        activity->resident_byte_ns += (double)record->resident_bytes * sample->slice->inside_ns;
        activity->resident_ns =
            fmin(gpui_length_ns(samples->window), activity->resident_ns + sample->slice->inside_ns);
    }
    for (size_t i = 0; i < samples->reaped.count; i++) {
        const struct gpui_sample *sample = &samples->reaped.items[i];
        double *on_core_ns = &gpui_add_use(uses, sample->host_process)->activity.on_core_ns;
        *on_core_ns =
            fmax(0, *on_core_ns - gpui_part(sample, sample->slice->fields.thread.on_core_ns));
    }
    double spent = fmin(1, gpui_ratio(samples->unseen_ns, samples->most_unseen_ns));
    for (size_t i = 0; spent > 0 && i < samples->unseen_runs.count; i++) {
        const struct gpui_unseen_run *run = &samples->unseen_runs.items[i];
        gpui_add_use(uses, run->owner)->activity.on_core_ns +=
            spent * run->load * gpui_run_ns(samples, run);
    }
}

static void add_gpu_use(struct gpui_uses *uses, const struct gpui_profile *profile,
                        const struct gpui_window_samples *samples) {
    for (size_t i = 0; i < samples->signals.count; i++) {
        const struct gpui_sample *sample = &samples->signals.items[i];
        const struct gpui_signal *signal = gpui_signal_of(sample, GPUI_SIGNAL_GPU_USE);
        if (signal && sample->host_process) {
            struct gpui_activity *activity = &gpui_add_use(uses, sample->host_process)->activity;
            bool own_gpu = gpui_device_for(profile, gpui_text(sample->names, signal->client.uuid),
                                           signal->client.address);
            *(own_gpu ? &activity->gpu_use_ns : &activity->other_gpu_use_ns) +=
                sample->slice->inside_ns * (double)signal->client.busy_percent / 100;
        }
    }
}

static void add_siblings(struct gpui_uses *uses, const struct gpui_window_samples *samples,
                         const char *list) {
    cpu_set_t siblings = gpui_parse_cores(list);
    for (size_t i = 0; list[0] && i < samples->threads.count; i++) {
        const struct gpui_sample *sample = &samples->threads.items[i];
        const struct gpui_thread_sample *record = &sample->slice->fields.thread;
        if (CPU_ISSET(record->core, &siblings)) {
            gpui_add_use(uses, sample->host_process)->activity.on_siblings_ns +=
                gpui_part(sample, record->on_core_ns);
        }
    }
}

void gpui_measure_activity(struct gpui_open_window *window) {
    const struct gpui_rows *rows = window->rows;
    struct gpui_uses *uses = &window->uses;
    add_processes(uses, &window->samples);
    add_gpu_use(uses, rows->profile, &window->samples);
    add_siblings(uses, &window->samples,
                 gpui_text(&rows->profile->process->names, rows->host.group.siblings));
    for (size_t i = 0; i < uses->list.count; i++) {
        struct gpui_activity *activity = &uses->list.items[i].use.activity;
        if (activity->on_core_ns > GPUI_MIN_LOAD * window->sums.time_ns) {
            activity->active_ns = window->sums.time_ns;
            activity->active_steps = window->sums.steps;
        }
    }
}
