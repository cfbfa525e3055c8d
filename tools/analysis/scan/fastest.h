// The shortest time that each kind of work took in a trace, as the best sign of its time alone.
#ifndef GPUI_ANALYSIS_SCAN_FASTEST_H
#define GPUI_ANALYSIS_SCAN_FASTEST_H

#include "tools/analysis/scan/backlog.h"
#include "tools/trace/word_index.h"

enum {
    // Fewer runs of some work may be so by chance.
    GPUI_MIN_RUNS = 8
};

struct gpui_fastest_time {
    uint64_t time_ns;
    uint64_t count;
    uint64_t slow_count; // of the runs that took about twice as long, or more
};

// Work that often took twice its fastest time has also run with no rival.
static inline bool gpui_has_run_alone(struct gpui_fastest_time fastest) {
    return fastest.slow_count >= GPUI_MIN_RUNS;
}

// All zeros is empty.
struct gpui_fastest {
    GPUI_MAP(struct gpui_fastest_time) times; // of all but kernels
    GPUI_CACHE_GAP(for_kernels);
    GPUI_MAP(struct gpui_fastest_time) kernels;
};

// It may be on another thread than the rest, if no backlog is added.
void gpui_fastest_add_kernel(struct gpui_fastest *fastest, const struct gpui_work *work);
// Of any other work. `graph` is the object of the work's call.
void gpui_fastest_add_work(struct gpui_fastest *fastest, enum gpui_kind kind,
                           const struct gpui_work *work, uint64_t graph);
void gpui_fastest_add_call(struct gpui_fastest *fastest, const struct gpui_call *call);
void gpui_fastest_add_backlog(struct gpui_fastest *fastest, const struct gpui_backlog *backlog);

// All zeros, for work that never ran.
extern const struct gpui_fastest_time gpui_no_fastest_time;

static inline const struct gpui_fastest_time *gpui_find_fastest(const struct gpui_fastest *fastest,
                                                                enum gpui_kind kind, uint64_t what,
                                                                uint64_t size) {
    const struct gpui_fastest_time *found = GPUI_MAP_FIND(fastest->times, kind, what, size);
    return found ? found : &gpui_no_fastest_time;
}

// Of this kernel at this size.
static inline const struct gpui_fastest_time *
gpui_fastest_kernel(const struct gpui_fastest *fastest, const struct gpui_work *work) {
    const struct gpui_fastest_time *found =
        GPUI_MAP_FIND(fastest->kernels, work->name, work->threads, 0);
    return found ? found : &gpui_no_fastest_time;
}

static inline const struct gpui_fastest_time *gpui_fastest_graph(const struct gpui_fastest *fastest,
                                                                 uint64_t graph) {
    return graph ? gpui_find_fastest(fastest, GPUI_WORK_GRAPH, graph, 0) : &gpui_no_fastest_time;
}

// Of a copy, at the best rate of those within a factor of two in size.
double gpui_fastest_copy_ns(const struct gpui_fastest *fastest, const struct gpui_work *work);

// Of a call that allocates, frees or pins this much or more.
uint64_t gpui_fastest_call_ns(const struct gpui_fastest *fastest, const struct gpui_call *call);

// Of that function, at any size.
uint64_t gpui_fastest_of_api_ns(const struct gpui_fastest *fastest, const struct gpui_call *call);

// Of the work between two waits, from its first call; zeros unless at the light level.
struct gpui_fastest_time gpui_fastest_backlog(const struct gpui_fastest *fastest,
                                              const struct gpui_backlog *backlog);

#endif
