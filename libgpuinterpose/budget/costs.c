#include "libgpuinterpose/budget/costs.h"

#include "libgpuinterpose/buffers/shared.h"

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

// Until launches have been timed without CUPTI: its share of a launch's time on an H100.
#define ASSUMED_CUPTI_SHARE 0.26
// What an H100 spends on two events. No call's time shows it.
#define EVENT_PAIR_NS 3400.0
// The mean outside windows is of about this many of the latest launches, once it has a twentieth.
#define USUAL_LAUNCHES 20000.0

enum {
    WORDS = sizeof(struct gpui_call_totals) / sizeof(uint64_t)
};

union words {
    struct gpui_call_totals totals;
    uint64_t words[WORDS];
};

static union words sum_threads(enum gpui_totals_part part) {
    union words sum = {0};
    uint32_t count = LOAD(gpui_shared->thread_count);
    for (uint32_t i = 0; i < count && i < GPUI_MAX_CALLING_THREADS; i++) {
        const union words *thread = (const union words *)&gpui_shared->threads[i].totals[part];
        for (int word = 0; word < WORDS; word++) {
            sum.words[word] += LOAD(thread->words[word]);
        }
    }
    return sum;
}

// 0 if it is not known.
static double usual_launch_ns(const struct gpui_call_totals *gained) {
    static double launches;
    static double launch_ns;
    double kept = USUAL_LAUNCHES / (USUAL_LAUNCHES + (double)gained->launches);
    launches = launches * kept + (double)gained->launches;
    launch_ns = launch_ns * kept + (double)gained->launch_ns;
    return launches >= USUAL_LAUNCHES / 20 ? launch_ns / launches : 0;
}

// CUPTI's records come up to a quarter of a second after their calls.
static double new_nodes(const struct gpui_call_totals *traced) {
    static uint64_t seen;
    uint64_t records = LOAD(gpui_shared->window.cupti_records);
    uint64_t known = seen + traced->submissions - traced->graphs;
    uint64_t more = traced->graphs && records > known ? records - known : 0;
    seen += more;
    return (double)more;
}

struct gpui_costs gpui_look_at_costs(enum gpui_time_source source,
                                     struct gpui_call_totals totals[GPUI_TOTALS_PARTS]) {
    static union words seen[GPUI_TOTALS_PARTS];
    struct gpui_costs costs = {0};
    for (enum gpui_totals_part part = 0; part < GPUI_TOTALS_PARTS; part++) {
        union words now = sum_threads(part);
        union words gained;
        for (int word = 0; word < WORDS; word++) {
            gained.words[word] = now.words[word] - seen[part].words[word];
        }
        seen[part] = now;
        totals[part] = now.totals;
        costs.gained[part] = gained.totals;
    }
    const struct gpui_call_totals *traced = &costs.gained[GPUI_IN_WINDOWS];
    double usual_ns = usual_launch_ns(&costs.gained[GPUI_BETWEEN_WINDOWS]);
    costs.is_assumed = source == GPUI_TIMES_CUPTI && usual_ns <= 0;
    if (source != GPUI_TIMES_NONE && traced->launches) {
        double mean_ns = (double)traced->launch_ns / (double)traced->launches;
        double assumed_ns = costs.is_assumed ? ASSUMED_CUPTI_SHARE * mean_ns : 0;
        costs.driver_ns =
            (usual_ns > 0 ? mean_ns - usual_ns : assumed_ns) * (double)traced->submissions;
    }
    if (source == GPUI_TIMES_CUPTI) {
        costs.nodes = new_nodes(&totals[GPUI_IN_WINDOWS]);
        costs.gpu_ns = costs.nodes * GPUI_ASSUMED_NODE_NS;
    } else if (source == GPUI_TIMES_EVENTS) {
        costs.gpu_ns = (double)traced->submissions * EVENT_PAIR_NS;
    }
    return costs;
}
