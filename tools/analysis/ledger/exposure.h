// What transfers that a program may not know of took of its time.
#ifndef GPUI_ANALYSIS_LEDGER_EXPOSURE_H
#define GPUI_ANALYSIS_LEDGER_EXPOSURE_H

#include "tools/analysis/scan/timeline.h"

struct gpui_migrated {
    double time_ns;
    double faults;
    double bytes;
};

// Of copies, only the parts that no kernel hid.
struct gpui_exposure {
    struct gpui_flow pageable[GPUI_DIRECTIONS];
    double peer_flow_ns[GPUI_MAX_PEER_FLOWS];
    struct gpui_migrated migrated[GPUI_MIGRATION_TYPES];
};

void gpui_exposure_add(struct gpui_exposure *exposure, const struct gpui_profile *profile,
                       const struct gpui_segment *segment);

struct gpui_migration_reader {
    struct gpui_cursor *cursor;
    const struct gpui_event *next;
    uint64_t until_ns[GPUI_MIGRATION_TYPES]; // bursts of several GPUs or threads overlap
    struct gpui_migrated all[GPUI_MIGRATION_TYPES];
};

struct gpui_migration_reader gpui_migrations_open(struct gpui_process *process);

// Adds those that start before `until_ns` to the reader's own sums, and to `migrated` unless that
// is NULL.
void gpui_migrations_read(struct gpui_migration_reader *reader, uint64_t until_ns,
                          struct gpui_migrated *migrated);

#endif
