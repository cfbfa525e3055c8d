// What a thread keeps between windows: its open summary, and its counters. Both lie in the shared
// memory, so that a kill loses no count.
#ifndef GPUI_BUFFERS_COUNTING_H
#define GPUI_BUFFERS_COUNTING_H

#include "common/system/hot.h"
#include "common/system/intern.h"
#include "libgpuinterpose/buffers/shared.h"

// Leads from a call and its kernel's handle straight to its counter.
struct gpui_counter_slot {
    uint64_t key; // 0: free
    uint32_t counter;
    uint32_t content;
};

struct gpui_counting {
    // All that an untimed call reads comes first.
    uint64_t epoch;     // calls go untimed only while this is gpui_counting_epoch; 0: never
    uint32_t remaining; // untimed calls until the next sample
    uint32_t slot_mask;
    struct gpui_counter_slot *slots;
    struct gpui_counter *counters; // all threads'

    uint32_t used_slots;
    uint32_t next_counter; // in its block
    struct gpui_intern counter_ids;
    uint64_t unloads; // when the slots were last cleared
    uint64_t seen_epoch;

    uint32_t remaining_before; // after the last timed call
    uint32_t skipped;          // the untimed calls between the last sample and the next
    uint64_t sampled_ns;       // the end of the last sample
    uint64_t timed_ns;         // and of the last timed call
    uint64_t mean_gap_ns;
    uint64_t unplaced_ns; // these two: of untimed calls, until there is a summary to take them
    uint64_t unplaced_stall_ns;
    uint64_t count_ns;     // what it takes to count one
    uint64_t waited_ns;    // the end of its last recorded wait
    uint64_t last_wait_ns; // and of any
    uint64_t cuts_paid_until_ns;
    uint64_t waits_paid_until_ns;
    uint64_t others_paid_until_ns;
    bool has_launched; // since then, before the open summary
    bool after_wait;
};

struct gpui_thread_recorder;

extern uint64_t gpui_counting_epoch;
extern bool gpui_between_windows;

static inline bool gpui_is_between_windows(void) {
    return __atomic_load_n(&gpui_between_windows, __ATOMIC_RELAXED);
}

// Has the next call of every thread timed.
static inline uint64_t gpui_interrupt_counting(void) {
    return __atomic_add_fetch(&gpui_counting_epoch, 1, __ATOMIC_RELEASE);
}

// Since the last timed one.
static inline uint32_t gpui_untimed_calls(const struct gpui_counting *counting) {
    return counting->remaining_before - counting->remaining;
}

// Handles are addresses, and leave the top ten bits free.
static inline uint64_t gpui_slot_key(uint32_t api, uint64_t handle) {
    return (uint64_t)api << 54 ^ handle;
}

// That of the key, or a free one.
static inline struct gpui_counter_slot *gpui_find_slot(const struct gpui_counting *counting,
                                                       uint64_t key) {
    for (uint64_t probe = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 40;; probe++) {
        struct gpui_counter_slot *slot = &counting->slots[probe & counting->slot_mask];
        if (GPUI_LIKELY(slot->key == key) || !slot->key) {
            return slot;
        }
    }
}

// NULL if none is left, and then the call needs a record.
struct gpui_counter *gpui_counter_of(struct gpui_counting *counting, struct gpui_counter_key key);

// False if memory has run out.
bool gpui_add_slot(struct gpui_counting *counting, struct gpui_counter_slot slot);
void gpui_clear_slots(struct gpui_counting *counting);

// Writes the thread's open summary, of which no call came after `latest_ns`.
void gpui_summary_end(struct gpui_thread_recorder *recorder, uint64_t latest_ns);

// Takes an open summary from its thread, which only one caller can. False if there is none.
bool gpui_summary_take(struct gpui_calling_thread *thread, struct gpui_summary *summary);

#endif
