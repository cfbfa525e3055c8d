// A thread's calls: its writer, the call that it is in now, and its unfinished polling loop.
// A lane outlives its thread and serves the next, so short-lived threads do not cost a chunk each.
#ifndef GPUI_RECORDER_LANE_H
#define GPUI_RECORDER_LANE_H

#include "libgpuinterpose/recorder/guest.h"
#include "libgpuinterpose/recorder/quick_clock.h"
#include "libgpuinterpose/recorder/writer.h"

// The state of the choice of calls that get a stack.
struct gpui_stack_sampling {
    uint32_t halvings;
    uint32_t calls_since_wait;
    uint64_t paid_until_ns;
    uint64_t slow_waits; // a bit for each place, by a hash, that was slow when last met
};

struct gpui_lane {
    struct gpui_lane *next;
    uint32_t holder; // 0: free
    uint32_t tid;    // the same, for the holder alone to read
    uint64_t in_call_until_ns;
    enum gpui_kind open_kind;
    bool polling;
    bool attached; // the process has started all that it will
    uint64_t random;
    struct gpui_quick_clock clock;
    struct gpui_stack_sampling stacks;
    struct gpui_writer writer;
    struct gpui_writer range_writer;
    union gpui_fields poll;
};

// NULL until gpui_lane_acquire.
extern GPUI_THREAD_LOCAL struct gpui_lane *gpui_own_lane;

// This thread's lane, or NULL if memory has run out.
struct gpui_lane *gpui_lane_acquire(void);

// 32 bits. Samples are taken at random, since a fixed stride would keep hitting the same calls of a
// periodic program.
static inline uint32_t gpui_lane_draw(struct gpui_lane *lane) {
    lane->random = lane->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(lane->random >> 32);
}

// Shows in the file that a call is under way, until gpui_lane_record or gpui_lane_keep_polling.
static inline void gpui_lane_enter(struct gpui_lane *lane, enum gpui_kind kind, uint32_t api,
                                   uint64_t start_ns) {
    __atomic_store_n(&lane->in_call_until_ns, UINT64_MAX, __ATOMIC_RELAXED);
    lane->open_kind = kind;
    if (lane->writer.chunk) {
        struct gpui_chunk_header *header = &lane->writer.chunk->header;
        header->open_api = api;
        header->open_polls = 0;
        header->open_tid = lane->tid;
        __atomic_store_n(&header->open_start_ns, start_ns, __ATOMIC_RELEASE);
    }
}

// Ends the call with no record.
static inline void gpui_lane_leave(struct gpui_lane *lane) {
    __atomic_store_n(&lane->in_call_until_ns, 0, __ATOMIC_RELAXED);
    if (lane->writer.chunk) {
        __atomic_store_n(&lane->writer.chunk->header.open_start_ns, 0, __ATOMIC_RELEASE);
    }
}

static inline void gpui_lane_record(struct gpui_lane *lane, enum gpui_kind kind,
                                    const union gpui_fields *call) {
    gpui_lane_leave(lane);
    gpui_write_event(&lane->writer, kind, call);
}

// Holds back a query that was answered "not ready", as the start of a polling loop.
void gpui_lane_keep_polling(struct gpui_lane *lane, const union gpui_fields *query);

// Shows in the file how far the loop in lane->poll has come, in case it is never recorded.
void gpui_lane_publish_polling(struct gpui_lane *lane);

// Records the polling loop, if there is one, as one wait.
void gpui_lane_end_polling(struct gpui_lane *lane);

// The same for the calling thread's lane, if it has one.
void gpui_lane_flush_own(void);

// Counts the call that this thread is in, and will not return from, as lost.
void gpui_lane_abandon_own(void);

// The lane that a thread holds, or NULL. Another thread may read only in_call_until_ns.
const struct gpui_lane *gpui_lane_of(uint32_t tid);

void gpui_lanes_forget(void);

#endif
