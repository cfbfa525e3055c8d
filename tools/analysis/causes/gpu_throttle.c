// gpu-throttle: the GPU's clock fell, for heat or power.
#include <inttypes.h>
#include <math.h>

#include "tools/analysis/blame.h"
#include "tools/analysis/causes/cause.h"
#include "tools/analysis/causes/gpu_loss.h"

enum {
    HEAT = GPUI_CLOCK_HEAT | GPUI_CLOCK_HARDWARE_HEAT,
    // What another card in the case can bring about. A power cap is each card's own.
    FROM_OUTSIDE = HEAT | GPUI_CLOCK_HARDWARE | GPUI_CLOCK_POWER_BRAKE,
};

// The clock is sampled a few times a second, and moves faster than that.
#define CLOCK_MARGIN 1.3

// With no baseline, a clock that is lower by this much is worth a note.
#define MIN_NOTABLE_FALL 0.05

// A neighbour that keeps its own GPU busy for less of the time than this hardly warms it.
#define MIN_WARMING_SHARE 0.2

static double warmth_of(const struct gpui_inquiry *inquiry, const struct gpui_actor *actor) {
    double share = GPUI_NEW_ACTIVITY(inquiry, actor, other_gpu_use_ns);
    return share > MIN_WARMING_SHARE ? share : 0;
}

static const char *reason_of(uint64_t reasons) {
    if (reasons & HEAT) {
        return "heat";
    }
    return reasons & FROM_OUTSIDE ? "a hardware slowdown, as from the power supply"
                                  : "its power cap";
}

static void describe(const struct gpui_inquiry *inquiry, const struct gpui_gpu_state *gpu,
                     double before_mhz, struct gpui_finding *finding) {
    gpui_say(&finding->evidence,
             "GPU %" PRIu64 " (%.12s) ran at %.0f MHz, against %.0f %s. For %.0f%% of its kernels' "
             "time, NVML gave the reason: %s.",
             gpu->device - 1, gpu->uuid, gpui_clock_mhz(gpu), before_mhz,
             inquiry->baseline ? "in the baseline" : "at best",
             100 * gpu->throttled_ns / gpu->kernel_ns, reason_of(gpu->reasons));
    if (gpu->celsius) {
        gpui_say(&finding->evidence, "It reached %" PRIu64 " C and %.0f W.", gpu->celsius,
                 (double)gpu->milliwatts / 1e3);
    }
    if (finding->culprits.count) {
        char *culprits = gpui_finding_name_culprits(finding, inquiry->ledger->cast->job);
        gpui_say(&finding->evidence, "Another GPU of the host was kept busy by %s.", culprits);
        free(culprits);
    }
    gpui_say(&finding->advice,
             "See the limits with `nvidia-smi -q -i %s -d TEMPERATURE,POWER,PERFORMANCE`. %s",
             gpu->uuid,
             gpu->reasons & FROM_OUTSIDE
                 ? "Improve the airflow or the power supply, or leave a slot between busy cards."
                 : "An administrator can raise a cap that is below the card's maximum, with "
                   "`nvidia-smi -pl WATTS`.");
    gpui_advise_pause(inquiry, finding);
}

void gpui_cause_gpu_throttle(struct gpui_inquiry *inquiry, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = inquiry->ledger;
    const struct gpui_gpu_state *gpu = gpui_slowest_gpu(&ledger->conditions);
    if (!gpu || !gpu->reasons) {
        return;
    }
    double before_mhz = inquiry->baseline
                            ? gpui_clock_mhz(gpui_slowest_gpu(&inquiry->baseline->conditions))
                            : (double)gpu->latest.highest_clock_mhz;
    double fall = before_mhz > 0 ? fmax(0, 1 - gpui_clock_mhz(gpu) / before_mhz) : 0;
    double kernel_ns = GPUI_NOW(inquiry, bucket_ns[GPUI_BUCKET_KERNEL]);
    double waiting_ns = GPUI_NOW(inquiry, bucket_ns[GPUI_BUCKET_GPU_WAIT]);
    if (inquiry->baseline) {
        finding->ns_per_step =
            gpui_claim_stretch(inquiry, CLOCK_MARGIN * fall * kernel_ns) +
            gpui_claim(inquiry, GPUI_POOL_GPU_WAIT, CLOCK_MARGIN * fall * waiting_ns);
        if (gpu->reasons & FROM_OUTSIDE) {
            gpui_suspect(inquiry, finding, warmth_of);
        }
    } else if (gpu->reasons & FROM_OUTSIDE) {
        finding->ns_per_step =
            fall * (kernel_ns + waiting_ns - GPUI_NOW(inquiry, gpu.loss.stretched_ns));
    }
    describe(inquiry, gpu, before_mhz, finding);
    // A card under heavy work reaches its cap by design, and its highest clock is no fair measure.
    if (!inquiry->baseline && !(gpu->reasons & FROM_OUTSIDE) && fall > MIN_NOTABLE_FALL) {
        gpui_add_note(inquiry->notes, finding->cause, finding->advice, "%s", finding->evidence);
    }
}
