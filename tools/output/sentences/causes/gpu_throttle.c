// The sentences of gpu-throttle.
#include <inttypes.h>

#include "tools/output/advice/gpus.h"
#include "tools/output/advice/pids.h"
#include "tools/output/sentences/wording.h"

// Others who work on its GPU for this much of the time draw a part of the power.
#define MIN_DRAWING_SHARE 0.05

static bool others_draw_power(const struct gpui_ledger *ledger, struct gpui_gpu_view gpu) {
    const struct gpui_process_table *process_table = ledger->process_table;
    const struct gpui_gpu_loss *loss = &ledger->sums.gpu.loss;
    double others_ns = loss->queued_ns + loss->stretched_ns + loss->waited_ns;
    for (size_t i = 0; i < process_table->processes.count; i++) {
        const struct gpui_host_process *host_process = process_table->processes.items[i];
        if (gpui_is_neighbour(process_table, host_process)) {
            others_ns += gpui_gpu_use_ns(ledger, host_process, gpu.state->uuid);
        }
    }
    return others_ns > MIN_DRAWING_SHARE * ledger->sums.time_ns;
}

static void describe(const struct gpui_finding *finding, struct gpui_gpu_view gpu,
                     struct gpui_explanation *words) {
    static const char *const reasons[GPUI_THROTTLES] = {
        [GPUI_THROTTLE_HEAT] = "heat",
        [GPUI_THROTTLE_HARDWARE] = "a hardware slowdown, as from the power supply",
        [GPUI_THROTTLE_POWER_CAP] = "its power cap",
    };
    bool fell = finding->ns_per_step > 0;
    gpui_say(&words->evidence, "GPU %" PRIu64 " (%.12s) ran at %.0f MHz, against %.0f %s.",
             gpu.state->device - 1, gpu.state->uuid, gpui_clock_mhz(gpu),
             fell ? gpui_clock_mhz(gpui_slowest_gpu(finding->baseline))
                  : (double)gpu.state->latest.highest_clock_mhz,
             fell ? gpui_in_baseline(finding) : "at best");
    for (int reason = 0; reason < GPUI_THROTTLES; reason++) {
        if (gpu.sums->throttled_ns[reason] > 0) {
            gpui_say(&words->evidence, "For %.0f%% of its kernels' time, NVML gave the reason: %s.",
                     100 * gpu.sums->throttled_ns[reason] / gpu.sums->kernel_ns, reasons[reason]);
        }
    }
    if (gpu.state->celsius) {
        gpui_say(&words->evidence, "It reached %" PRIu64 " C and %.0f W.", gpu.state->celsius,
                 (double)gpu.state->milliwatts / 1e3);
    }
    if (finding->culprits.count) {
        gpui_say(&words->evidence, "Another GPU of the host was kept busy by %s.",
                 gpui_culprits_phrase(finding).text);
    }
}

static void advise(const struct gpui_finding *finding, struct gpui_gpu_view gpu,
                   struct gpui_explanation *words) {
    gpui_say(&words->advice,
             "See the limits with `nvidia-smi -q -i %s -d TEMPERATURE,POWER,PERFORMANCE`.",
             gpu.state->uuid);
    if (!gpui_is_mostly_capped(gpu.sums)) {
        gpui_say(&words->advice,
                 "Improve the airflow or the power supply, or leave a slot between busy cards.");
    } else if (others_draw_power(finding->ledger, gpu)) {
        words->is_implied = gpui_from_outside(gpu.sums->throttled_ns) <= 0;
        gpui_say(&words->advice, "Another process works on this GPU and draws on the same cap: "
                                 "run the jobs one after the other, or on different GPUs.");
    } else if (gpui_from_outside(gpu.sums->throttled_ns) > 0) {
        gpui_say(
            &words->advice,
            "The card is also at its limit of heat or supply, so a higher cap would not help.");
    } else {
        gpui_say(&words->advice,
                 "If the cap is below the card's maximum, and the supply and cooling allow it, an "
                 "administrator can raise it with `nvidia-smi -i %s -pl WATTS`.",
                 gpu.state->uuid);
    }
    gpui_advise_pause(finding, words);
}

static void explain(const struct gpui_finding *finding, struct gpui_explanation *words) {
    struct gpui_gpu_view gpu = gpui_slowest_gpu(finding->ledger);
    describe(finding, gpu, words);
    advise(finding, gpu, words);
}

const struct gpui_wording gpui_wording_gpu_throttle = {"the GPU's clock fell", GPUI_SLOW_KERNEL,
                                                       explain};
