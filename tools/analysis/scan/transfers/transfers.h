// What the profile's pass learns of a process's transfers, over its whole trace.
#ifndef GPUI_ANALYSIS_SCAN_TRANSFERS_TRANSFERS_H
#define GPUI_ANALYSIS_SCAN_TRANSFERS_TRANSFERS_H

#include "tools/analysis/scan/transfers/broadcasts.h"
#include "tools/analysis/scan/transfers/staging.h"
#include "tools/analysis/scan/transfers/unwaited.h"
#include "tools/trace/cursor.h"

// A host buffer that the program pinned.
struct gpui_pinning {
    uint64_t api;
    uint64_t stack;
    uint64_t bytes;
};

struct gpui_transfers {
    gpui_routes routes; // by device and direction
    gpui_broadcasts broadcasts;
    struct gpui_unwaited unwaited;
    struct gpui_staging staging;
    GPUI_ARRAY(struct gpui_pinning) pinnings;
    struct gpui_intern pinning_index; // by address
    uint64_t mapped_launches;
    bool asked_for_mapping;
    uint64_t managed_bytes;
};

struct gpui_transfer_pass;

struct gpui_transfer_pass *gpui_transfers_start(struct gpui_transfers *transfers,
                                                const struct gpui_process *process);

// Takes events of any kind, in order of their start.
void gpui_transfers_add(struct gpui_transfer_pass *pass, const struct gpui_event *event);

void gpui_transfers_finish(struct gpui_transfer_pass *pass);
void gpui_transfers_free(struct gpui_transfers *transfers);

// The last one at this address, or NULL.
const struct gpui_pinning *gpui_pinning_at(const struct gpui_transfers *transfers,
                                           uint64_t address);

#endif
