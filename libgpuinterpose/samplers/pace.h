// Keeps a sampler within its share of a core, by making it look less often.
#ifndef GPUI_SAMPLERS_PACE_H
#define GPUI_SAMPLERS_PACE_H

#include <stdbool.h>
#include <stdint.h>

struct gpui_pace {
    double core_share;
    uint64_t shortest_interval_ns;
    uint64_t started_ns;
    uint64_t paid_until_ns; // when its share will have covered all that it has spent
    uint64_t spent_before_ns;
};

// Until the next look is due.
uint64_t gpui_pace_wait_ns(const struct gpui_pace *pace);

// Whether a look is due. If so, gpui_pace_end must follow it.
bool gpui_pace_begin(struct gpui_pace *pace, bool forced);
void gpui_pace_end(struct gpui_pace *pace);

#endif
