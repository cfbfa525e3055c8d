// Finds one buffer being sent to several devices in turn, and times the whole of that.
#ifndef GPUI_ANALYSIS_SCAN_TRANSFERS_BROADCASTS_H
#define GPUI_ANALYSIS_SCAN_TRANSFERS_BROADCASTS_H

#include "tools/analysis/scan/transfers/routes.h"

// The copies to one device.
struct gpui_broadcast_leg {
    uint64_t device;
    uint64_t failed;
    uint64_t result; // of the last that failed
    struct gpui_flow timed;
    double overlapped_ns; // with the other legs
};

// All those of one size, by one call, to the same devices.
struct gpui_broadcast {
    uint64_t api;
    uint64_t bytes; // of the buffer
    uint64_t count;
    uint64_t timed_count;
    struct gpui_flow whole; // what arrived, from the start of the first copy to the end of the last
    size_t leg_count;
    struct gpui_broadcast_leg legs[GPUI_MAX_GPUS];
};

typedef GPUI_MAP(struct gpui_broadcast) gpui_broadcasts;

struct gpui_broadcast_search;

struct gpui_broadcast_search *gpui_broadcast_search_start(gpui_broadcasts *found);

// Returns a ticket for the copy's GPU work, or 0.
uint32_t gpui_broadcast_add_call(struct gpui_broadcast_search *search, const struct gpui_call *call,
                                 uint64_t to_device);
void gpui_broadcast_add_work(struct gpui_broadcast_search *search, uint32_t ticket,
                             const struct gpui_work *work);

void gpui_broadcast_search_end(struct gpui_broadcast_search *search);

#endif
