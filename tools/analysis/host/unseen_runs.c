#include "tools/analysis/host/unseen_runs.h"

#include <math.h>

// Any program that keeps a disk busy needs this much of a core for it.
#define MIN_READER_LOAD 0.005

struct gpui_interval gpui_sampled_life(const struct gpui_host_process *process,
                                       struct gpui_span span) {
    struct gpui_interval life = gpui_interval_of(span);
    if (span.duration_ns > GPUI_LONG_SWEEP_NS && process->born_ns > life.start_ns) {
        life.start_ns = gpui_min(process->born_ns, life.end_ns - GPUI_LONG_SWEEP_NS);
    }
    return life;
}

static void add(gpui_unseen_runs *runs, struct gpui_unseen_run run, uint64_t start_ns,
                uint64_t end_ns) {
    run.when = (struct gpui_interval){start_ns, end_ns};
    if (start_ns < end_ns) {
        *GPUI_APPEND(*runs) = run;
    }
}

void gpui_add_unseen_runs(gpui_unseen_runs *runs, const struct gpui_host_process *process,
                          uint64_t next_sweep_ns) {
    const struct gpui_process_sample *last = &process->last;
    struct gpui_host_process *owner = process->owner;
    double life_ns = gpui_length_ns(gpui_sampled_life(process, last->span));
    double load = gpui_ratio((double)last->on_core_ns, life_ns);
    // The first look at a process only learns the totals of its traffic and its time in the kernel.
    bool is_new = process->born_ns + GPUI_LONG_SWEEP_NS > process->seen.start_ns;
    bool uncounted = is_new && process->first_end_ns == process->seen.end_ns;
    bool has_traffic = (double)(last->read_bytes + last->written_bytes) > 0 ||
                       (last->flags & GPUI_PROCESS_BLOCKED);
    struct gpui_unseen_run run = {
        .owner = owner,
        .driver_load = gpui_uses_driver(process) *
                       (uncounted ? load : gpui_ratio((double)last->system_ns, life_ns)),
        .may_use_disk = has_traffic || (uncounted && load > MIN_READER_LOAD)};
    uint64_t born_ns = gpui_max(process->seen.start_ns, process->born_ns);
    add(runs, run, born_ns, is_new ? process->first_end_ns : 0);
    // It may have run on until the sweep that missed it. A compiler or other brief child also
    // stands for those that came before and after it.
    run.load = fmax(load, owner != process);
    add(runs, run, process->seen.end_ns, next_sweep_ns);
    add(runs, run, gpui_max(process->seen.start_ns, owner->born_ns), process->born_ns);
}
