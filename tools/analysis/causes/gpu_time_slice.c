// gpu-time-slice: another process had the GPU, between this one's kernels or in the middle of one.

#include "tools/analysis/causes/blame.h"
#include "tools/analysis/causes/cause.h"
#include "tools/analysis/causes/gpu_loss.h"
#include "tools/analysis/causes/mps_advice.h"
#include "tools/analysis/causes/pid_advice.h"
#include "tools/analysis/ledger/contention/gpu_turns.h"

// A part of the loss that has no name is mentioned from this share on.
#define MIN_NOTABLE_SHARE 0.1

static void describe(const struct gpui_ledger *ledger, double unnamed,
                     struct gpui_finding *finding) {
    const struct gpui_gpu_sums *gpu = &ledger->sums.gpu;
    gpui_name_shared_gpu(ledger, ledger->rows->gpu.device, finding,
                         ", and a GPU serves one process at a time.");
    if (ledger->coarse) {
        gpui_say(&finding->evidence,
                 "%.0f times, for %.0f%% of the run, it waited for the GPU while another "
                 "process had work there.",
                 gpu->loss.delays, gpui_percent_of_run(ledger, gpu->loss.waited_ns));
    } else {
        gpui_say(&finding->evidence,
                 "%.0f times its work was ready and had to wait, and %.0f of its kernels were "
                 "interrupted.",
                 gpu->loss.delays, gpu->loss.interruptions);
    }
    if (gpui_away_share(gpu->held_ns, gpu->away_ns) > 0) {
        gpui_say(&finding->evidence,
                 "CUPTI saw it switched out for %.0f%% of the time that it had work.",
                 100 * gpui_away_share(gpu->held_ns, gpu->away_ns));
    }
    if (!gpui_list_candidates(ledger, GPUI_GPU, finding) && unnamed > MIN_NOTABLE_SHARE) {
        gpui_say(&finding->evidence,
                 "%.0f%% of this is known from those marks alone: who had the GPU could not be "
                 "seen from the job.",
                 100 * unnamed);
    }
}

static void advise(const struct gpui_excess *excess, struct gpui_finding *finding) {
    if (!gpui_advise_spare_gpu(excess->ledger, &finding->advice)) {
        gpui_say(&finding->advice, "Run the jobs one after the other, or on different GPUs.");
        gpui_advise_mps(excess->ledger, finding);
    }
    if (gpui_use_of(excess->ledger, excess->ledger->process_table->unnamed)->weights[GPUI_GPU] >
            0 &&
        excess->ledger->process_table->job->pid_namespace != GPUI_ROOT_PID_NAMESPACE &&
        !finding->culprits.count) {
        gpui_say(&finding->advice, "To see who it is, record on the host itself too: `gpuinterpose "
                                   "record --host -o FOLDER`.");
    }
    gpui_advise_pause(excess, finding);
}

void gpui_cause_gpu_time_slice(struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    if (ledger->rows->gpu.side_by_side) {
        return;
    }
    finding->ns_per_step = gpui_take_gpu_loss(excess);
    if (finding->ns_per_step <= 0) {
        return;
    }
    double unnamed = gpui_blame(excess, finding, GPUI_GPU, 1, GPUI_BLAME_OTHERS);
    gpui_finding_rank_culprits(finding);
    describe(ledger, unnamed, finding);
    advise(excess, finding);
}
