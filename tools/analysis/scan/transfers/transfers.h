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
    GPUI_CACHE_GAP(for_calls);
    struct gpui_unwaited unwaited;
    struct gpui_staging staging;
    GPUI_MAP(struct gpui_pinning) pinnings; // the last at each address
    uint64_t mapped_launches;
    bool asked_for_mapping;
    uint64_t managed_bytes;
};

struct gpui_transfer_pass;

struct gpui_transfer_pass *gpui_transfers_start(struct gpui_transfers *transfers,
                                                const struct gpui_process *process);

// What the work of a copy needs to know of its call. All zeros: it crosses no link.
struct gpui_copy_ticket {
    uint32_t route; // + 1
    uint32_t broadcast;
};

// Events come in order of their start. These two follow the copies as they ran.
struct gpui_copy_ticket gpui_transfers_add_copy(struct gpui_transfer_pass *pass, enum gpui_op op,
                                                const struct gpui_call *call);
void gpui_transfers_add_work(struct gpui_transfer_pass *pass, enum gpui_kind kind,
                             const struct gpui_work *work, struct gpui_copy_ticket ticket);

// These three follow the order of all calls, copies too, and may be on another thread.
void gpui_transfers_add_call(struct gpui_transfer_pass *pass, enum gpui_op op,
                             const struct gpui_call *call);
// A faster way for a call of which gpui_launches_kernel holds.
void gpui_transfers_add_launch(struct gpui_transfer_pass *pass, const struct gpui_call *call);
void gpui_transfers_add_exchange(struct gpui_transfer_pass *pass,
                                 const struct gpui_exchange *exchange);

void gpui_transfers_finish(struct gpui_transfer_pass *pass);
void gpui_transfers_free(struct gpui_transfers *transfers);

#endif
