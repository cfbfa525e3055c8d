#include "tools/analysis/report/runs.h"

#include <math.h>

#include "tools/analysis/baseline/scaling.h"
#include "tools/analysis/jobs/job.h"
#include "tools/analysis/ledger/row_pass.h"

// Others' traffic at this rate counts like one busy core.
#define BUSY_DISK_BYTES_PER_NS 0.05

static bool was_shared(const struct gpui_profile *a, const struct gpui_profile *b) {
    const struct gpui_header *first = &a->process->header;
    const struct gpui_header *second = &b->process->header;
    bool ranks_of_one_job = first->rank >= 0 && second->rank >= 0 && first->rank != second->rank &&
                            first->parent_pid == second->parent_pid;
    double later_ns = (double)b->first_submission_ns - (double)a->first_submission_ns;
    double overlap_ns = fmin(gpui_working_ns(a), later_ns + gpui_working_ns(b)) - fmax(0, later_ns);
    return a != b && !ranks_of_one_job && !gpui_in_same_job(a->job_process, b->process) &&
           gpui_same_host(a->process, b->process) &&
           overlap_ns > GPUI_NOTABLE_SHARE * gpui_working_ns(a);
}

static double load_beside(const struct gpui_profile *profile, const gpui_processes *processes) {
    struct gpui_rows *rows =
        gpui_measure_rows(profile, (struct gpui_period){.waits = true}, processes, NULL);
    struct gpui_ledger ledger = gpui_sum_rows(rows, GPUI_STEADY_STEPS, false);
    double load = 0;
    if (ledger.process_table) {
        const struct gpui_traffic *own = &ledger.sums.storage.traffic;
        double others_bytes =
            fmax(0, ledger.sums.storage.disk_bytes - own->read_bytes - own->written_bytes);
        double steady_ns = ledger.sums.time_ns;
        load = gpui_others_load(&ledger) +
               fmin(1, others_bytes / steady_ns / BUSY_DISK_BYTES_PER_NS) +
               (ledger.sums.gpu.shared_ns > 0) +
               (ledger.sums.cores.runnable_ns + ledger.sums.gpu.loss.queued_ns) / steady_ns;
    }
    gpui_ledger_free(&ledger);
    gpui_rows_free(rows);
    return load;
}

static bool is_same_job(struct gpui_profile *a, struct gpui_profile *b) {
    gpui_pairs pairs = gpui_pair_processes(&(gpui_profiles){&a, 1, 1}, &(gpui_profiles){&b, 1, 1});
    free(pairs.items);
    return a != b && pairs.count;
}

static bool is_rerun(struct gpui_profile *a, struct gpui_profile *b) {
    return a->process->header.rank == b->process->header.rank && is_same_job(a, b);
}

static bool has_more_gpus(struct gpui_profile *a, struct gpui_profile *b) {
    return gpui_job_gpus(a) > gpui_job_gpus(b) && is_same_job(b, a);
}

// Of the runs with no traced company, those beside busier untraced processes are shared too.
static void move_busier(const gpui_processes *processes, gpui_profiles *alone,
                        gpui_profiles *shared) {
    double *loads = gpui_allocate(alone->count, sizeof *loads);
    bool *busier = gpui_allocate(alone->count, sizeof *busier);
    for (size_t i = 0; alone->count > 1 && i < alone->count; i++) {
        loads[i] = load_beside(alone->items[i], processes);
    }
    for (size_t i = 0; i < alone->count; i++) {
        for (size_t j = 0; !busier[i] && j < alone->count; j++) {
            busier[i] =
                loads[i] > loads[j] + GPUI_MIN_LOAD && is_rerun(alone->items[j], alone->items[i]);
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < alone->count; i++) {
        *(busier[i] ? GPUI_APPEND(*shared) : &alone->items[kept++]) = alone->items[i];
    }
    alone->count = kept;
    free(busier);
    free(loads);
}

void gpui_split_runs(const gpui_profiles *all, const gpui_processes *processes,
                     gpui_profiles *alone, gpui_profiles *shared) {
    for (size_t i = 0; i < all->count; i++) {
        gpui_profiles *run = alone;
        for (size_t j = 0; j < all->count; j++) {
            bool is_shared = run == shared || was_shared(all->items[i], all->items[j]) ||
                             has_more_gpus(all->items[i], all->items[j]);
            run = is_shared ? shared : alone;
        }
        *GPUI_APPEND(*run) = all->items[i];
    }
    move_busier(processes, alone, shared);
}
