// Keeps any number of steps' times in bounded memory, and finds warm-up and noise in them.
#ifndef GPUI_ANALYSIS_STEPS_STEP_BLOCKS_H
#define GPUI_ANALYSIS_STEPS_STEP_BLOCKS_H

#include <stdbool.h>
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
    uint64_t pause_ns; // the longest gap between calls in each step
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

// The first block after warm-up.
size_t gpui_first_steady_block(const struct gpui_blocks *blocks);

struct gpui_block gpui_sum_blocks(const struct gpui_block *blocks, size_t count);

double gpui_mean_step_ns(struct gpui_block block);

// A server's pauses are its waits for requests, and so no noise.
struct gpui_noise gpui_noise_of(const struct gpui_block *blocks, size_t count, bool without_pauses);

#endif
