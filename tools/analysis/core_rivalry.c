#include "tools/analysis/core_rivalry.h"

#include <math.h>

struct gpui_core_rivalry gpui_core_rivalry_start(const gpui_processes *neighbours,
                                                 uint64_t from_ns) {
    struct gpui_core_rivalry rivalry = {0};
    for (size_t i = 0; i < neighbours->count; i++) {
        *GPUI_APPEND(rivalry.rivals) = (struct gpui_core_rival){
            neighbours->items[i], gpui_thread_usage_open(neighbours->items[i], from_ns), 0};
    }
    return rivalry;
}

void gpui_core_rivalry_add(struct gpui_core_rivalry *rivalry, uint64_t start_ns, uint64_t end_ns,
                           const struct gpui_submitters *submitters, double costly_ns) {
    double weight = gpui_ratio(costly_ns, submitters->runnable_ns);
    for (size_t i = 0; i < rivalry->rivals.count; i++) {
        struct gpui_core_rival *rival = &rivalry->rivals.items[i];
        gpui_thread_usage_read(&rival->usage, start_ns, end_ns);
        for (size_t j = 0; j < rival->usage.window.count; j++) {
            const struct gpui_thread_sample *sample = &rival->usage.window.items[j];
            if (CPU_ISSET(sample->core, &submitters->cores)) {
                rival->held_ns += weight * (double)sample->on_core_ns;
            }
        }
    }
    rivalry->vacated_ns += costly_ns;
    rivalry->own_held_ns += weight * submitters->others_on_core_ns;
    rivalry->runnable_ns += submitters->runnable_ns;
    rivalry->affinity = submitters->affinity ? submitters->affinity : rivalry->affinity;
}

void gpui_core_rivalry_finish(struct gpui_core_rivalry *rivalry) {
    for (size_t i = 0; i < rivalry->rivals.count; i++) {
        gpui_thread_usage_close(&rivalry->rivals.items[i].usage);
    }
}
