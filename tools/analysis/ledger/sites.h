// Sites: the places in the program at which a job's time went by, and in what state.
#ifndef GPUI_ANALYSIS_LEDGER_SITES_H
#define GPUI_ANALYSIS_LEDGER_SITES_H

#include "tools/trace/process.h"
#include "tools/trace/word_index.h"

enum gpui_site_source {
    GPUI_SITE_CALL,
    GPUI_SITE_SAMPLE,
    GPUI_SITE_NEXT_CALL, // a sample with no stack, placed at the call that its thread made next
};

// It is compared byte by byte, and so has no padding. Stacks are ids in the job's own trace.
struct gpui_site {
    uint32_t stack;  // 0: not known
    uint32_t caller; // the stack of the Python thread for which this one worked; 0: none
    // Of a sample: the thread that held its lock, or collected garbage, and where that one was.
    uint32_t holder_stack;
    uint32_t holder_pid;
    uint32_t holder_tid;
    uint32_t holder_name; // a text; 0 for a worker process that collects
    uint16_t api;         // of a call
    uint16_t result;
    uint8_t op;
    uint8_t source;
    // What the GPU did, where the job waited for it. Else IN_CALL for a call; and for a sample,
    // ON_CORE, RUNNABLE, STORAGE, NETWORK, IDLE or ASLEEP.
    uint8_t bucket;
    uint8_t wait; // these two: of a sample
    uint8_t lock;
    bool collects;    // this thread, or the one that it waited for, ran Python's collector
    bool is_pageable; // a large copy
    // The GPU had nothing meanwhile; or of a wait for the GPU, the part that others made.
    bool is_costly;
};

// The one that has the user's line.
static inline uint32_t gpui_placing_stack(const struct gpui_site *site) {
    return site->caller ? site->caller : site->stack;
}

// All the sites of one process. All zeros is an empty one.
struct gpui_site_table {
    GPUI_ARRAY(struct gpui_placed_site {
        struct gpui_site site;
        uint64_t place; // its gpui_place_key
        uint64_t holder_place;
    })
    list;
    struct gpui_intern index;
    GPUI_MAP(uint64_t) places; // by stack
};

size_t gpui_site_number(struct gpui_site_table *table, const struct gpui_process *process,
                        struct gpui_site site);
void gpui_site_table_free(struct gpui_site_table *table);

struct gpui_site_time {
    size_t number;
    double time_ns;
};

// All zeros is empty.
typedef GPUI_MAP(struct gpui_site_time) gpui_site_times;

void gpui_add_site_time(gpui_site_times *times, size_t number, double time_ns);
void gpui_site_times_free(gpui_site_times *times);

// Keeps its memory.
static inline void gpui_site_times_clear(gpui_site_times *times) {
    times->count = 0;
    gpui_word_index_clear(&times->index);
}

typedef GPUI_ARRAY(struct gpui_site_time) gpui_row_sites;

// A bounded number of them, in which any group of sites keeps its time on average.
gpui_row_sites gpui_thin_out_sites(const gpui_site_times *times);

#endif
