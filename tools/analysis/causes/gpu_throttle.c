// gpu-throttle: the GPU's clock fell, for heat or power.
#include <inttypes.h>
#include <math.h>

#include "tools/analysis/causes/blame.h"
#include "tools/analysis/causes/cause.h"
#include "tools/analysis/causes/gpu_loss.h"
#include "tools/analysis/causes/pid_advice.h"

// The clock is sampled a few times a second, and moves faster than that.
#define CLOCK_MARGIN 1.3

// A clock that is lower by this much is worth a note.
#define MIN_NOTABLE_FALL 0.05

// A neighbour that keeps its own GPU busy for less of the time than this hardly warms it.
#define MIN_WARMING_SHARE 0.2

// Others who work on its GPU for this much of the time draw a part of the power.
#define MIN_DRAWING_SHARE 0.05

static double warmth_of(const struct gpui_excess *excess, struct gpui_neighbour neighbour) {
    double share = GPUI_NEW_ACTIVITY(excess, neighbour, other_gpu_use_ns);
    return share > MIN_WARMING_SHARE ? share : 0;
}

static bool is_mostly_capped(struct gpui_gpu_view gpu) {
    const double *weights =
        gpui_from_outside(gpu.sums->slowed_ns) + gpu.sums->slowed_ns[GPUI_THROTTLE_POWER_CAP] > 0
            ? gpu.sums->slowed_ns
            : gpu.sums->throttled_ns;
    return weights[GPUI_THROTTLE_POWER_CAP] > gpui_from_outside(weights);
}

static bool others_draw_power(const struct gpui_ledger *ledger, struct gpui_gpu_view gpu) {
    const struct gpui_process_table *process_table = ledger->process_table;
    const struct gpui_gpu_loss *loss = &ledger->sums.gpu.loss;
    double others_ns = loss->queued_ns + loss->stretched_ns + loss->waited_ns;
    for (size_t i = 0; i < process_table->processes.count; i++) {
        const struct gpui_host_process *host_process = process_table->processes.items[i];
        if (gpui_is_neighbour(process_table, host_process)) {
            others_ns +=
                host_process->traced
                    ? (double)gpui_steady_holding(ledger, host_process->traced, gpu.state->uuid)
                          .held_ns
                    : gpui_use_of(ledger, host_process)->activity.gpu_use_ns;
        }
    }
    return others_ns > MIN_DRAWING_SHARE * ledger->sums.time_ns;
}

static void advise(const struct gpui_excess *excess, struct gpui_gpu_view gpu,
                   struct gpui_finding *finding) {
    gpui_say(&finding->advice,
             "See the limits with `nvidia-smi -q -i %s -d TEMPERATURE,POWER,PERFORMANCE`.",
             gpu.state->uuid);
    if (!is_mostly_capped(gpu)) {
        gpui_say(&finding->advice,
                 "Improve the airflow or the power supply, or leave a slot between busy cards.");
    } else if (others_draw_power(excess->ledger, gpu)) {
        gpui_say(&finding->advice, "Another process works on this GPU and draws on the same cap: "
                                   "run the jobs one after the other, or on different GPUs.");
    } else if (gpui_from_outside(gpu.sums->throttled_ns) > 0) {
        gpui_say(
            &finding->advice,
            "The card is also at its limit of heat or supply, so a higher cap would not help.");
    } else {
        gpui_say(&finding->advice,
                 "If the cap is below the card's maximum, and the supply and cooling allow it, an "
                 "administrator can raise it with `nvidia-smi -i %s -pl WATTS`.",
                 gpu.state->uuid);
    }
    gpui_advise_pause(excess, finding);
}

static void describe(const struct gpui_excess *excess, struct gpui_gpu_view gpu, double before_mhz,
                     struct gpui_finding *finding) {
    static const char *const reasons[GPUI_THROTTLES] = {
        [GPUI_THROTTLE_HEAT] = "heat",
        [GPUI_THROTTLE_HARDWARE] = "a hardware slowdown, as from the power supply",
        [GPUI_THROTTLE_POWER_CAP] = "its power cap",
    };
    bool fell = finding->ns_per_step > 0;
    gpui_say(&finding->evidence, "GPU %" PRIu64 " (%.12s) ran at %.0f MHz, against %.0f %s.",
             gpu.state->device - 1, gpu.state->uuid, gpui_clock_mhz(gpu),
             fell ? before_mhz : (double)gpu.state->latest.highest_clock_mhz,
             fell ? "in the baseline" : "at best");
    for (int reason = 0; reason < GPUI_THROTTLES; reason++) {
        if (gpu.sums->throttled_ns[reason] > 0) {
            gpui_say(&finding->evidence,
                     "For %.0f%% of its kernels' time, NVML gave the reason: %s.",
                     100 * gpu.sums->throttled_ns[reason] / gpu.sums->kernel_ns, reasons[reason]);
        }
    }
    if (gpu.state->celsius) {
        gpui_say(&finding->evidence, "It reached %" PRIu64 " C and %.0f W.", gpu.state->celsius,
                 (double)gpu.state->milliwatts / 1e3);
    }
    if (finding->culprits.count) {
        char *culprits = gpui_finding_name_culprits(finding, excess->ledger->process_table->job);
        gpui_say(&finding->evidence, "Another GPU of the host was kept busy by %s.", culprits);
        free(culprits);
    }
}

void gpui_cause_gpu_throttle(struct gpui_excess *excess, struct gpui_finding *finding) {
    struct gpui_gpu_view gpu = gpui_slowest_gpu(excess->ledger);
    if (!gpu.state || gpui_from_outside(gpu.sums->throttled_ns) +
                              gpu.sums->throttled_ns[GPUI_THROTTLE_POWER_CAP] <=
                          0) {
        return;
    }
    double before_mhz = gpui_clock_mhz(gpui_slowest_gpu(excess->baseline));
    double fall = before_mhz > 0 ? fmax(0, 1 - gpui_clock_mhz(gpu) / before_mhz) : 0;
    finding->ns_per_step =
        gpui_claim_stretch(excess,
                           CLOCK_MARGIN * fall * GPUI_NOW(excess, bucket_ns[GPUI_BUCKET_KERNEL])) +
        gpui_claim(excess, GPUI_POOL_GPU_WAIT,
                   CLOCK_MARGIN * fall * GPUI_NOW(excess, bucket_ns[GPUI_BUCKET_GPU_WAIT]));
    // A card under heavy work reaches its cap by design, and its highest clock is no fair measure.
    if (!is_mostly_capped(gpu)) {
        gpui_suspect(excess, finding, warmth_of);
    } else if (gpui_clock_mhz(gpu) <
               (1 - MIN_NOTABLE_FALL) * (double)gpu.state->latest.highest_clock_mhz) {
        finding->unpriced = finding->cause;
    }
    describe(excess, gpu, before_mhz, finding);
    advise(excess, gpu, finding);
}
