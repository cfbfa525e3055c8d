// Measures who else used a job's disk while the job, or its loader, was blocked on storage.
#ifndef GPUI_ANALYSIS_RIVALRY_STORAGE_H
#define GPUI_ANALYSIS_RIVALRY_STORAGE_H

#include "tools/analysis/host/crew.h"

struct gpui_storage_rivalry {
    struct gpui_traffic traffic; // the job's own
    const char *disk;            // these two may be NULL
    const char *remote;
    double blocked_ns;
    double disk_bytes; // of that disk, or of all where it is not known
    // Rates of traffic, weighted by the job's time blocked:
    double own_rate;
    double disk_rate;
    double others_share; // of the disk's traffic; set at the end
};

void gpui_storage_rivalry_add(struct gpui_storage_rivalry *rivalry, const struct gpui_scene *scene,
                              const struct gpui_crew *crew, double blocked_ns);

// Charges GPUI_DISK to the cast.
void gpui_storage_rivalry_finish(struct gpui_storage_rivalry *rivalry,
                                 const struct gpui_cast *cast);

#endif
