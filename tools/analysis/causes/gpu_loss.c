#include "tools/analysis/causes/gpu_loss.h"

double gpui_take_gpu_loss(struct gpui_excess *excess) {
    return gpui_claim(excess, GPUI_POOL_QUEUED, GPUI_GROWTH(excess, gpu.loss.queued_ns)) +
           gpui_claim_stretch(excess, GPUI_GROWTH(excess, gpu.loss.bound_ns) +
                                          GPUI_GROWTH(excess, gpu.loss.hidden_ns)) +
           gpui_claim(excess, GPUI_POOL_GPU_WAIT, GPUI_GROWTH(excess, gpu.loss.waited_ns));
}

bool gpui_is_mostly_capped(struct gpui_gpu_view gpu) {
    const double *weights =
        gpui_from_outside(gpu.sums->slowed_ns) + gpu.sums->slowed_ns[GPUI_THROTTLE_POWER_CAP] > 0
            ? gpu.sums->slowed_ns
            : gpu.sums->throttled_ns;
    return weights[GPUI_THROTTLE_POWER_CAP] > gpui_from_outside(weights);
}
