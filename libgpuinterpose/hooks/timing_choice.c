#include "libgpuinterpose/hooks/timing_choice.h"

#include "common/system/hot.h"
#include "libgpuinterpose/cuda/driver_state.h"
#include "libgpuinterpose/hooks/counted_call.h"
#include "libgpuinterpose/hooks/stack_choice.h"

// A timed call finds its code out of the caches, and costs about 1 us.
#define SAMPLE_PACE_NS GPUI_MS

enum {
    MOST_SKIPPED = 511,
    // Means move by one part in this many at each sample.
    SMOOTHING = 4,
};

// What an untimed call does to find its counter, between two readings of the clock.
static void time_counting(struct gpui_thread_recorder *recorder, uint64_t key) {
    struct gpui_counting *counting = &recorder->counting;
    uint64_t before_ns = gpui_quick_now_ns(&recorder->clock);
    volatile uint64_t count = counting->counters[gpui_find_slot(counting, key)->counter].count;
    (void)count;
    uint64_t took_ns = gpui_quick_now_ns(&recorder->clock) - before_ns;
    if (took_ns < GPUI_US) { // else it was interrupted, or the clock was set
        counting->count_ns = (counting->count_ns * (SMOOTHING - 1) + took_ns) / SMOOTHING;
    }
}

GPUI_HOT void gpui_let_go_untimed(struct gpui_thread_recorder *recorder,
                                  struct gpui_counter_slot slot) {
    struct gpui_counting *counting = &recorder->counting;
    if (counting->slots && !counting->remaining) {
        time_counting(recorder, slot.key);
    }
    if (!counting->slots || gpui_find_slot(counting, slot.key)->key != slot.key) {
        gpui_add_slot(counting, slot);
    }
}

GPUI_HOT void gpui_forget_unloaded(struct gpui_counting *counting) {
    uint64_t unloads = gpui_unload_count();
    if (counting->unloads != unloads) {
        counting->unloads = unloads;
        gpui_clear_slots(counting);
    }
}

// The sample stands for the calls that were skipped before it, which took no longer than all that
// time. Their number is random, since a fixed stride would keep hitting the same calls of a loop.
static void take_sample(struct gpui_thread_recorder *recorder, struct gpui_span span) {
    struct gpui_counting *counting = &recorder->counting;
    struct gpui_summary *summary = &recorder->shown->summary;
    uint64_t passed_ns = span.start_ns - counting->sampled_ns;
    uint64_t skipped_ns = counting->skipped * span.duration_ns;
    skipped_ns = skipped_ns < passed_ns ? skipped_ns : passed_ns;
    counting->unplaced_ns += skipped_ns;
    counting->unplaced_stall_ns += span.duration_ns >= GPUI_SLOW_CALL_NS ? skipped_ns : 0;
    if (summary->span.start_ns) {
        summary->call_ns += counting->unplaced_ns;
        summary->stalled_ns += counting->unplaced_stall_ns;
        counting->unplaced_ns = 0;
        counting->unplaced_stall_ns = 0;
    }
    uint64_t most = 2 * (SAMPLE_PACE_NS / (counting->mean_gap_ns + 1));
    most = most < MOST_SKIPPED ? most : MOST_SKIPPED;
    // While launches stall, the host is ahead of the GPU, and timing them costs the job nothing.
    counting->skipped = span.duration_ns >= GPUI_SLOW_CALL_NS
                            ? 0
                            : (uint32_t)(gpui_thread_draw(recorder) * (most + 1) >> 32);
    counting->remaining = counting->skipped;
    counting->sampled_ns = gpui_span_end(span);
}

static void follow_pace(struct gpui_thread_recorder *recorder,
                        const struct gpui_timed_call *timed) {
    struct gpui_counting *counting = &recorder->counting;
    struct gpui_call_totals *totals = &recorder->shown->totals[GPUI_BETWEEN_WINDOWS];
    uint32_t untimed = gpui_untimed_calls(counting);
    uint64_t end_ns = gpui_span_end(timed->span);
    uint64_t passed_ns = end_ns - counting->timed_ns;
    bool has_paused = !counting->timed_ns || (counting->after_wait && !untimed) ||
                      gpui_follows_another(counting, end_ns);
    totals->calls += untimed;
    totals->own_ns += untimed * counting->count_ns;
    totals->busy_ns += has_paused ? timed->span.duration_ns : passed_ns;
    if (!gpui_is_sampled(gpui_counted_as(timed->api, timed->op))) {
        return;
    }
    if (!has_paused) {
        uint64_t gap_ns = passed_ns / (untimed + 1);
        gap_ns = gap_ns < 2 * SAMPLE_PACE_NS ? gap_ns : 2 * SAMPLE_PACE_NS;
        counting->mean_gap_ns = (counting->mean_gap_ns * (SMOOTHING - 1) + gap_ns) / SMOOTHING;
    }
    if (!counting->remaining) {
        take_sample(recorder, timed->span);
    }
}

GPUI_HOT void gpui_resume_counting(struct gpui_thread_recorder *recorder,
                                   const struct gpui_timed_call *timed) {
    struct gpui_counting *counting = &recorder->counting;
    const struct gpui_summary *summary = &recorder->shown->summary;
    follow_pace(recorder, timed);
    counting->remaining_before = counting->remaining;
    counting->timed_ns = gpui_span_end(timed->span);
    recorder->stacks.calls_until_ns = counting->timed_ns;
    bool is_in_tight_loop = counting->timed_ns < counting->last_wait_ns + GPUI_SLOW_CALL_NS;
    counting->after_wait = gpui_is_wait(timed->op) || timed->op == GPUI_OP_POLL;
    counting->last_wait_ns = counting->after_wait ? counting->timed_ns : counting->last_wait_ns;
    bool has_record = !summary->span.start_ns && !recorder->polling;
    if (has_record && counting->after_wait) {
        counting->has_launched = false;
        counting->waited_ns = counting->timed_ns;
        gpui_interrupt_counting(); // ends the summaries of the threads that work for this one
    } else if (has_record && gpui_op_kind(timed->op) == GPUI_CALL_LAUNCH) {
        counting->has_launched = true;
    }
    // First, so that whatever changes after these looks ends the epoch too.
    counting->seen_epoch = __atomic_load_n(&gpui_counting_epoch, __ATOMIC_ACQUIRE);
    gpui_forget_unloaded(counting);
    bool may_skip =
        summary->span.start_ns && counting->slots && !recorder->polling &&
        (!counting->after_wait || (is_in_tight_loop && summary->flags & GPUI_SUMMARY_DENSE)) &&
        gpui_is_between_windows() && !gpui_any_capture();
    counting->epoch = may_skip ? counting->seen_epoch : 0;
}

void gpui_suspend_counting(struct gpui_thread_recorder *recorder) {
    struct gpui_counting *counting = &recorder->counting;
    gpui_summary_end(recorder, recorder->clock.latest_ns);
    recorder->shown->totals[GPUI_BETWEEN_WINDOWS].calls += gpui_untimed_calls(counting);
    counting->remaining_before = counting->remaining;
    counting->timed_ns = 0;
    counting->has_launched = true;
}
