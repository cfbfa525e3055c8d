// Measures how a job's calls to allocate, free and pin coincided with those of other processes,
// on whichever GPU: the driver has one lock for them all.
#ifndef GPUI_ANALYSIS_RIVALRY_DRIVER_H
#define GPUI_ANALYSIS_RIVALRY_DRIVER_H

#include "tools/analysis/host/scene.h"
#include "tools/analysis/rivalry/overlap.h"

struct gpui_driver_rival {
    struct gpui_actor *actor;
    struct gpui_overlap calls;
    double latest_ns;
};

struct gpui_driver_rivalry {
    const struct gpui_summary *summary;
    struct gpui_cursor *cursor;
    const struct gpui_event *next;
    GPUI_ARRAY(struct gpui_driver_rival) rivals;
    double calls;
    double bytes;
    double time_ns;
    double fastest_ns;    // the same calls, each at its fastest
    double overlapped_ns; // beyond that, while a traced process was in such a call
    double suspected_ns;  // the rest, while an untraced user of the driver was busy in the kernel
};

struct gpui_driver_rivalry gpui_driver_rivalry_start(const struct gpui_summary *summary,
                                                     uint64_t from_ns);

// Charges GPUI_DRIVER to the scene's actors.
void gpui_driver_rivalry_add(struct gpui_driver_rivalry *rivalry, const struct gpui_scene *scene);

void gpui_driver_rivalry_finish(struct gpui_driver_rivalry *rivalry);

#endif
