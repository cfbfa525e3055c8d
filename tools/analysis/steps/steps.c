#include "tools/analysis/steps/steps.h"

#include <math.h>

#include "tools/analysis/scan/calls.h"
#include "tools/analysis/steps/range_marks.h"
#include "tools/analysis/steps/sequence.h"

enum {
    // A step with more than twice the typical copies, and this many more, saves a checkpoint.
    SPARE_COPIES = 8,
    // The first steps load modules and fill caches, which would look like a server's tail.
    COLD_STEPS = 10,
};

// Totals at a boundary between steps.
struct boundary {
    uint64_t time_ns;
    uint64_t steps;
    uint64_t odd_steps;
    uint64_t blocked_ns;
    uint64_t correlation; // of the marker call
    uint64_t pause_ns;
};

enum timing {
    BY_MARKER_CALL,
    BY_MARKER_WORK, // the host runs ahead of the GPU, so its times are not the steps'
    BY_WAITS,       // the same with no GPU times: the two are level only after a wait
};

struct marking {
    struct gpui_steps steps;
    enum timing timing;
    uint64_t length_at_signature;
    bool signature_seen;
    uint64_t length_at_first_marker;
    struct gpui_position at_marker;
    struct boundary latest;          // at the last marker call
    struct boundary closed;          // at the last one that was timed
    struct boundary stalled;         // at the first launch that found the queue full
    struct boundary *awaiting_work;  // BY_MARKER_WORK only
    struct gpui_range_marks *ranges; // where they mark the steps
    struct gpui_blocks blocks;
    uint64_t calls_until_ns;
    uint64_t pause_ns; // the longest since the last marker call
    double pauses[3];  // their count, sum and sum of squares
};

static void close_steps(struct marking *marking, struct boundary to) {
    struct boundary from = marking->closed;
    if (to.steps <= from.steps || to.time_ns < from.time_ns) {
        return;
    }
    marking->closed = to;
    if (!from.steps || (to.odd_steps != from.odd_steps && marking->timing != BY_WAITS)) {
        return;
    }
    gpui_blocks_add(&marking->blocks,
                    (struct gpui_block){from.time_ns, to.steps - from.steps,
                                        to.time_ns - from.time_ns, to.blocked_ns - from.blocked_ns,
                                        gpui_between(from.pause_ns, to.pause_ns)});
    struct gpui_steps *steps = &marking->steps;
    if (!steps->steady.count ||
        steps->steady.items[steps->steady.count - 1].end_ns != from.time_ns) {
        GPUI_APPEND(steps->steady)->start_ns = from.time_ns;
    }
    steps->steady.items[steps->steady.count - 1].end_ns = to.time_ns;
}

static bool is_marker(struct marking *marking, const struct gpui_sequence *sequence,
                      uint64_t signature, enum gpui_op op) {
    const struct gpui_marker *marker = &marking->steps.period.marker;
    if (!marker->signature || marking->ranges) {
        return signature && gpui_sequence_counts(sequence, op) &&
               (!marking->ranges ||
                gpui_range_has_begun(marking->ranges, sequence->position.time_ns));
    }
    if (signature != marker->signature) {
        return false;
    }
    uint64_t gap = sequence->position.length - marking->length_at_signature + 1;
    bool matches = marker->gap ? marking->signature_seen && gap == marker->gap
                               : !marking->signature_seen || gap > 1;
    marking->signature_seen = true;
    marking->length_at_signature = sequence->position.length;
    return matches;
}

static void count_pause(struct marking *marking, uint64_t step_ns) {
    if (marking->latest.steps > COLD_STEPS) {
        double pause_ns = (double)marking->pause_ns;
        marking->pauses[0]++;
        marking->pauses[1] += pause_ns;
        marking->pauses[2] += pause_ns * pause_ns;
        gpui_durations_add(&marking->steps.services, gpui_between(marking->pause_ns, step_ns));
    }
}

static void mark(struct marking *marking, const struct gpui_position *position,
                 const struct gpui_call *call) {
    const struct gpui_period *period = &marking->steps.period;
    bool typical =
        !period->length ||
        (gpui_similar_length(position->length - marking->at_marker.length, period->length) &&
         position->copies - marking->at_marker.copies <= 2 * period->copies + SPARE_COPIES);
    if (typical) {
        count_pause(marking, gpui_between(marking->at_marker.time_ns, position->time_ns));
    }
    if (!marking->latest.steps) {
        marking->length_at_first_marker = position->length;
    }
    marking->at_marker = *position;
    marking->latest = (struct boundary){position->time_ns,
                                        marking->latest.steps + 1,
                                        marking->latest.odd_steps + !typical,
                                        position->blocked_ns,
                                        call->correlation,
                                        marking->latest.pause_ns + marking->pause_ns};
    marking->pause_ns = 0;
    if (marking->awaiting_work) {
        marking->awaiting_work[call->correlation % GPUI_JOIN_SLOTS] = marking->latest;
    } else if (marking->timing == BY_MARKER_CALL || marking->latest.steps == 1) {
        close_steps(marking, marking->latest);
    }
}

static void add_call(struct marking *marking, struct gpui_sequence *sequence,
                     const struct gpui_call *call) {
    uint64_t waits_before = sequence->position.waits;
    uint64_t blocked_before_ns = sequence->position.blocked_ns;
    uint64_t signature = gpui_sequence_add(sequence, call);
    if (signature) {
        marking->pause_ns =
            gpui_max(marking->pause_ns, gpui_between(marking->calls_until_ns, call->span.start_ns));
        marking->calls_until_ns = gpui_max(marking->calls_until_ns, gpui_span_end(call->span));
    }
    if (is_marker(marking, sequence, signature, gpui_op_of(sequence->profile->process, call))) {
        mark(marking, &sequence->position, call);
    }
    // The first step's launches are slow for another reason: they load modules.
    if (!marking->stalled.steps && marking->latest.steps > 1 &&
        sequence->position.blocked_ns > blocked_before_ns) {
        marking->stalled = marking->latest;
    }
    if (marking->timing == BY_WAITS && marking->latest.steps &&
        sequence->position.waits > waits_before) {
        // The step under way is over too, so this is where the next one starts.
        close_steps(marking, (struct boundary){.time_ns = gpui_span_end(call->span),
                                               .steps = marking->latest.steps + 1,
                                               .blocked_ns = sequence->position.blocked_ns});
    }
}

static void add_work(struct marking *marking, const struct gpui_work *work) {
    struct boundary boundary = marking->awaiting_work[work->correlation % GPUI_JOIN_SLOTS];
    if (boundary.correlation == work->correlation && work->span.duration_ns) {
        boundary.time_ns = work->span.start_ns;
        close_steps(marking, boundary);
    }
}

// Returns the start of the first block.
static uint64_t total_blocks(struct gpui_steps *steps) {
    struct gpui_block steady = gpui_sum_blocks(steps->blocks.items, steps->blocks.count);
    steps->steady_count = steady.time_ns ? steady.steps : 0;
    steps->steady_ns = steady.time_ns;
    steps->blocked_ns = steady.blocked_ns;
    steps->noise = gpui_noise_of(steps->blocks.items, steps->blocks.count, false);
    return steady.start_ns;
}

static void keep_steady(struct marking *marking) {
    struct gpui_steps *steps = &marking->steps;
    for (size_t i = gpui_first_steady_block(&marking->blocks); i < marking->blocks.count; i++) {
        *GPUI_APPEND(steps->blocks) = marking->blocks.items[i];
    }
    uint64_t start_ns = total_blocks(steps);
    steps->count = marking->latest.steps;
    steps->mean_length =
        gpui_ratio((double)(marking->at_marker.length - marking->length_at_first_marker),
                   (double)steps->count - 1);
    const double *pauses = marking->pauses;
    steps->pause_variation =
        sqrt(fmax(0, gpui_ratio(pauses[0] * pauses[2], pauses[1] * pauses[1]) - 1));
    size_t kept = 0;
    for (size_t i = 0; i < steps->steady.count; i++) {
        struct gpui_interval interval = steps->steady.items[i];
        interval.start_ns = gpui_max(interval.start_ns, start_ns);
        if (interval.start_ns < interval.end_ns) {
            steps->steady.items[kept++] = interval;
        }
    }
    steps->steady.count = kept;
}

struct gpui_steps gpui_measure_steps(const struct gpui_profile *profile,
                                     struct gpui_period period) {
    struct gpui_process *process = profile->process;
    struct marking marking = {.steps.period = period};
    marking.ranges =
        period.marker.is_range ? gpui_range_marks_open(process, period.marker.range) : NULL;
    unsigned mask = marking.ranges ? GPUI_CALL_MASK : GPUI_SEQUENCE_MASK;
    if (!period.waits && profile->has_gpu_times) {
        marking.timing = BY_MARKER_WORK;
        marking.awaiting_work = gpui_allocate(GPUI_JOIN_SLOTS, sizeof *marking.awaiting_work);
        mask |= GPUI_WORK_MASK;
    } else if (!period.waits) {
        marking.timing = BY_WAITS;
    }
    // A process that was killed has calls for a moment longer than it has GPU times.
    bool cut_off = profile->has_gpu_times && profile->last_submission_ns > process->work_end_ns;
    struct gpui_sequence sequence = gpui_sequence_start(profile, period.marker.busiest_thread);
    struct gpui_cursor *cursor =
        gpui_cursor_open(process, mask, process->header.overwritten_until_ns);
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor));) {
        if (cut_off && event->fields.span.start_ns > process->work_end_ns) {
            break;
        }
        if (gpui_kind_in(event->kind, GPUI_CALL_MASK)) {
            add_call(&marking, &sequence, &event->fields.call);
        } else if (marking.awaiting_work) {
            add_work(&marking, &event->fields.work);
        }
    }
    if (marking.timing == BY_WAITS && marking.closed.steps * 2 < marking.latest.steps) {
        // It never waited, so the host keeps the GPU's pace only once the queue is full.
        if (marking.stalled.steps > marking.closed.steps &&
            marking.stalled.steps < marking.latest.steps) {
            marking.closed = marking.stalled;
        }
        close_steps(&marking, marking.latest);
    }
    gpui_cursor_close(cursor);
    gpui_sequence_end(&sequence);
    gpui_range_marks_close(marking.ranges);
    free(marking.awaiting_work);
    keep_steady(&marking);
    return marking.steps;
}

static uint64_t block_end_ns(const struct gpui_steps *steps, size_t block) {
    return block + 1 < steps->blocks.count ? steps->blocks.items[block + 1].start_ns : UINT64_MAX;
}

struct gpui_steps gpui_select_steps(const struct gpui_steps *steps, const bool *chosen) {
    struct gpui_steps part = {
        .period = steps->period, .count = steps->count, .mean_length = steps->mean_length};
    size_t first = 0;
    for (size_t block = 0; block < steps->blocks.count; block++) {
        uint64_t start_ns = steps->blocks.items[block].start_ns;
        uint64_t end_ns = block_end_ns(steps, block);
        while (first < steps->steady.count && steps->steady.items[first].end_ns <= start_ns) {
            first++;
        }
        for (size_t i = first;
             chosen[block] && i < steps->steady.count && steps->steady.items[i].start_ns < end_ns;
             i++) {
            uint64_t from_ns = gpui_max(start_ns, steps->steady.items[i].start_ns);
            if (!part.steady.count || part.steady.items[part.steady.count - 1].end_ns != from_ns) {
                GPUI_APPEND(part.steady)->start_ns = from_ns;
            }
            part.steady.items[part.steady.count - 1].end_ns =
                gpui_min(end_ns, steps->steady.items[i].end_ns);
        }
        if (chosen[block]) {
            *GPUI_APPEND(part.blocks) = steps->blocks.items[block];
        }
    }
    total_blocks(&part);
    return part;
}

struct gpui_progress gpui_steps_within(const struct gpui_steps *steps, struct gpui_interval window,
                                       size_t *block) {
    struct gpui_progress progress = {0};
    for (; *block < steps->blocks.count; ++*block) {
        const struct gpui_block *at = &steps->blocks.items[*block];
        uint64_t end_ns = block_end_ns(steps, *block);
        uint64_t inside_ns = gpui_common_ns((struct gpui_interval){at->start_ns, end_ns}, window);
        double share = gpui_ratio((double)inside_ns, (double)at->time_ns);
        progress.steps += share * (double)at->steps;
        progress.blocked_ns += share * (double)at->blocked_ns;
        if (end_ns >= window.end_ns) {
            break;
        }
    }
    return progress;
}

void gpui_steps_free(struct gpui_steps *steps) {
    free(steps->steady.items);
    free(steps->blocks.items);
    gpui_durations_free(&steps->services);
}
