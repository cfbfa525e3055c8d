#include "tools/analysis/baseline/quiet.h"

#include "common/system/clock.h"

// Many turns on a GPU or a core, so that a lucky step or two is no quiet stretch.
#define STRETCH_NS (80 * GPUI_MS)
#define MIN_QUIET_NS (200 * GPUI_MS)

// The pace that this share of the steps keep or beat is the quiet one.
#define MIN_QUIET_SHARE 0.1

// Quiet stretches differ by up to this factor, and the whole run must be slower by more.
#define QUIET_VARIATION 1.1
#define MIN_SLOWDOWN 1.15

enum {
    MIN_STRETCH_STEPS = 3
};

struct stretch {
    size_t first;
    size_t count;
    struct gpui_block sum;
};

static int by_pace(const void *left, const void *right) {
    return GPUI_ORDER(gpui_mean_step_ns(((const struct stretch *)left)->sum),
                      gpui_mean_step_ns(((const struct stretch *)right)->sum));
}

struct gpui_steps gpui_quiet_steps(const struct gpui_steps *steps) {
    struct stretch stretches[GPUI_MAX_BLOCKS];
    size_t count = 0;
    for (size_t first = 0, end = 1; end <= steps->blocks.count; end++) {
        struct gpui_block sum = gpui_sum_blocks(steps->blocks.items + first, end - first);
        if (sum.time_ns >= STRETCH_NS && sum.steps >= MIN_STRETCH_STEPS) {
            stretches[count++] = (struct stretch){first, end - first, sum};
            first = end;
        }
    }
    qsort(stretches, count, sizeof *stretches, by_pace);
    bool chosen[GPUI_MAX_BLOCKS] = {0};
    struct gpui_block quiet = {0};
    double limit_ns = 0;
    for (size_t i = 0; i < count; i++) {
        if ((double)quiet.steps < MIN_QUIET_SHARE * (double)steps->steady_count) {
            limit_ns = QUIET_VARIATION * gpui_mean_step_ns(stretches[i].sum);
        }
        for (size_t j = 0;
             gpui_mean_step_ns(stretches[i].sum) <= limit_ns && j < stretches[i].count; j++) {
            size_t block = stretches[i].first + j;
            chosen[block] = true;
            quiet.steps += steps->blocks.items[block].steps;
            quiet.time_ns += steps->blocks.items[block].time_ns;
        }
    }
    double whole_ns = gpui_ratio((double)steps->steady_ns, (double)steps->steady_count);
    bool plain =
        quiet.time_ns >= MIN_QUIET_NS && whole_ns > MIN_SLOWDOWN * gpui_mean_step_ns(quiet);
    return plain ? gpui_select_steps(steps, chosen) : (struct gpui_steps){0};
}
