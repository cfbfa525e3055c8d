// Which way a copy crosses the link between the host and a GPU.
#ifndef GPUI_ANALYSIS_SCAN_COPIES_H
#define GPUI_ANALYSIS_SCAN_COPIES_H

#include "common/format/records.h"

enum gpui_direction {
    GPUI_NO_CROSSING,
    GPUI_UPLOAD,
    GPUI_DOWNLOAD,
    GPUI_DIRECTIONS,
};

enum {
    // A smaller copy is all latency, and may go through the engine that runs kernels.
    GPUI_MIN_LINK_BYTES = 128 * 1024
};

static inline bool gpui_is_on_device(uint64_t memory) {
    return memory == GPUI_MEMORY_DEVICE || memory == GPUI_MEMORY_ARRAY;
}

static inline bool gpui_is_pageable(uint64_t source, uint64_t destination) {
    return source == GPUI_MEMORY_PAGEABLE || destination == GPUI_MEMORY_PAGEABLE;
}

static inline enum gpui_direction gpui_direction_of(const struct gpui_work *work) {
    if (gpui_is_on_host(work->source) == gpui_is_on_host(work->destination)) {
        return GPUI_NO_CROSSING;
    }
    return gpui_is_on_host(work->source) ? GPUI_UPLOAD : GPUI_DOWNLOAD;
}

static inline bool gpui_fills_link(const struct gpui_work *work) {
    return work->bytes >= GPUI_MIN_LINK_BYTES && gpui_direction_of(work) != GPUI_NO_CROSSING;
}

// A copy from GPUI_MEMORY_KINDS is a memset.
static inline uint64_t gpui_copy_key(uint64_t source, uint64_t destination) {
    return source << 8 | destination;
}

#endif
