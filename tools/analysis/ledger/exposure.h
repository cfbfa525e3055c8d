// What transfers that a program may not know of took of its steady time.
#ifndef GPUI_ANALYSIS_LEDGER_EXPOSURE_H
#define GPUI_ANALYSIS_LEDGER_EXPOSURE_H

#include "tools/analysis/scan/timeline.h"
#include "tools/analysis/steps/steps.h"

struct gpui_migrated {
    double time_ns;
    double faults;
    double bytes;
};

// Of copies, only the parts that no kernel hid.
struct gpui_exposure {
    struct gpui_flow pageable[GPUI_DIRECTIONS];
    double passage_ns[GPUI_MAX_PASSAGES];
    struct gpui_migrated migrated[GPUI_MIGRATION_TYPES];
    struct gpui_migrated ever_migrated[GPUI_MIGRATION_TYPES]; // in the whole trace
};

void gpui_exposure_add(struct gpui_exposure *exposure, const struct gpui_profile *profile,
                       const struct gpui_segment *segment);
void gpui_exposure_add_migrations(struct gpui_exposure *exposure, struct gpui_process *process,
                                  const struct gpui_steps *steps);

#endif
