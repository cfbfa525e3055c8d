// Keeps any number of steps' times in bounded memory, and finds warm-up and noise in them.
#ifndef GPUI_ANALYSIS_STEP_BLOCKS_H
#define GPUI_ANALYSIS_STEP_BLOCKS_H

#include <stddef.h>
#include <stdint.h>

enum {
    GPUI_MAX_BLOCKS = 512 // when they run out, neighbours are merged
};

struct gpui_block {
    uint64_t start_ns;
    uint64_t steps;
    uint64_t time_ns;
    uint64_t blocked_ns;
};

// All zeros is empty.
struct gpui_blocks {
    struct gpui_block items[GPUI_MAX_BLOCKS];
    size_t count;
    unsigned doublings;
};

void gpui_blocks_add(struct gpui_blocks *blocks, struct gpui_block block);

// Standard errors of the mean step, as shares of it.
struct gpui_noise {
    double all;
    double usual; // without the odd pause
};

// The sum of the blocks after warm-up.
struct gpui_block gpui_blocks_steady(const struct gpui_blocks *blocks, struct gpui_noise *noise);

#endif
