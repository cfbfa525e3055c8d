// gpu-throttle: the GPU's clock fell, for heat or power.
#include <math.h>

#include "tools/analysis/causes/blame.h"

// A clock that is lower by this much is worth a note.
#define MIN_NOTABLE_FALL 0.05

static double other_gpu_load(const struct gpui_excess *excess, struct gpui_neighbour neighbour) {
    double share = GPUI_NEW_ACTIVITY(excess, neighbour, other_gpu_use_ns);
    return share > GPUI_NOTABLE_SHARE ? share : 0;
}

static void claim(struct gpui_excess *excess, struct gpui_finding *finding) {
    struct gpui_gpu_view gpu = gpui_slowest_gpu(excess->ledger);
    if (!gpu.state || gpui_from_outside(gpu.sums->throttled_ns) +
                              gpu.sums->throttled_ns[GPUI_THROTTLE_POWER_CAP] <=
                          0) {
        return;
    }
    double before_mhz = gpui_clock_mhz(gpui_slowest_gpu(excess->baseline));
    double fall = before_mhz > 0 ? fmax(0, 1 - gpui_clock_mhz(gpu) / before_mhz) : 0;
    finding->ns_per_step =
        gpui_claim_stretch(excess, GPUI_CLAIM_MARGIN * fall *
                                       GPUI_NOW(excess, bucket_ns[GPUI_BUCKET_KERNEL])) +
        gpui_claim(excess, GPUI_POOL_GPU_WAIT,
                   GPUI_CLAIM_MARGIN * fall * GPUI_NOW(excess, bucket_ns[GPUI_BUCKET_GPU_WAIT]));
    // A card under heavy work reaches its cap by design, and its highest clock is no fair measure.
    if (!gpui_is_mostly_capped(gpu.sums)) {
        gpui_suspect(excess, finding, other_gpu_load);
    } else if (gpui_clock_mhz(gpu) <
               (1 - MIN_NOTABLE_FALL) * (double)gpu.state->latest.highest_clock_mhz) {
        finding->is_seen = true;
    }
}

const struct gpui_cause gpui_cause_gpu_throttle = {
    .name = "gpu-throttle", .origin = GPUI_FROM_OUTSIDE, .claim = claim};
