#include "tools/output/html/instances.h"

#include <math.h>

#include "tools/analysis/ledger/overlay.h"
#include "tools/analysis/scan/calls.h"
#include "tools/output/sentences/explanation.h"

// A gap in which the samples do not show the cause still counts for this much of its length, so
// that there is an instance where threads' states were not seen.
#define UNSEEN_WEIGHT 0.01

struct search {
    const struct gpui_ledger *ledger;
    struct gpui_instance worst[GPUI_SYMPTOMS];
    double scores[GPUI_SYMPTOMS];
    struct gpui_instance gap; // the host's segments in a row, so far
    struct gpui_slices samples;
    size_t steady; // the first steady interval that is not over
};

static void offer(struct search *search, enum gpui_symptom symptom, double score,
                  struct gpui_instance instance, const char *what) {
    if (score > search->scores[symptom]) {
        search->scores[symptom] = score;
        search->worst[symptom] = instance;
        search->worst[symptom].what = what;
    }
}

// Intervals are asked for in order of their start.
static bool is_steady(struct search *search, struct gpui_interval when) {
    const struct gpui_steps *steps = search->ledger->steps;
    while (search->steady < steps->steady.count &&
           steps->steady.items[search->steady].end_ns <= when.start_ns) {
        search->steady++;
    }
    return search->steady < steps->steady.count &&
           2 * (double)gpui_common_ns(steps->steady.items[search->steady], when) >
               gpui_length_ns(when);
}

// A gap is as bad as the time for which the samples show one of its threads held up in it.
static void close_gap(struct search *search) {
    struct gpui_instance gap = search->gap;
    double length_ns = gpui_length_ns(gap.when);
    search->gap = (struct gpui_instance){0};
    offer(search, GPUI_HOST_GAP, length_ns, gap, "The GPU had nothing from it");
    if (length_ns <= fmin(search->scores[GPUI_NO_CORE], search->scores[GPUI_BLOCKED])) {
        return;
    }
    double runnable_ns = UNSEEN_WEIGHT * length_ns;
    double blocked_ns = runnable_ns;
    gpui_slices_read(&search->samples, gap.when);
    for (size_t i = 0; i < search->samples.window.count; i++) {
        const struct gpui_slice *slice = &search->samples.window.items[i];
        const struct gpui_thread_sample *sample = &slice->fields.thread;
        bool blocked = sample->wait == GPUI_WAIT_STORAGE || sample->wait == GPUI_WAIT_NETWORK;
        runnable_ns += slice->share * (double)sample->runnable_ns;
        blocked_ns += blocked ? slice->inside_ns - slice->share * (double)sample->on_core_ns : 0;
    }
    offer(search, GPUI_NO_CORE, fmin(length_ns, runnable_ns), gap, "The GPU had nothing from it");
    offer(search, GPUI_BLOCKED, fmin(length_ns, blocked_ns), gap, "The GPU had nothing from it");
}

static void offer_work(struct search *search, const struct gpui_segment *segment) {
    const struct gpui_profile *profile = search->ledger->profile;
    const struct gpui_work *work = &segment->work;
    struct gpui_instance run = {gpui_interval_of(work->span), .correlation = work->correlation};
    double length_ns = gpui_length_ns(run.when);
    if (segment->kind == GPUI_SEGMENT_KERNEL) {
        double excess_ns =
            length_ns - (double)gpui_fastest_kernel(&profile->fastest, work)->time_ns;
        offer(search, GPUI_LOST_TURN, excess_ns, run, "A kernel ran furthest over its best time");
        offer(search, GPUI_SLOW_KERNEL, excess_ns, run, "A kernel ran furthest over its best time");
        return;
    }
    offer(search, GPUI_LONG_COPY, length_ns, run, "Its longest copy ran");
    offer(search, GPUI_PAGEABLE_COPY,
          gpui_is_pageable(work->source, work->destination) ? length_ns : 0, run,
          "Its longest copy of pageable memory ran");
    offer(search, GPUI_SLOW_COPY, length_ns - gpui_fastest_copy_ns(&profile->fastest, work), run,
          "A copy ran furthest over its best time");
}

static void offer_segment(struct search *search, const struct gpui_segment *segment) {
    struct gpui_instance here = {{segment->start_ns, segment->end_ns},
                                 .tid = segment->tid,
                                 .correlation = segment->work.correlation};
    double length_ns = gpui_length_ns(here.when);
    if (segment->kind == GPUI_SEGMENT_HOST) {
        here.when.start_ns =
            search->gap.when.end_ns ? search->gap.when.start_ns : segment->start_ns;
        search->gap = here;
        return;
    }
    if (search->gap.when.end_ns) {
        close_gap(search);
    }
    if (segment->kind == GPUI_SEGMENT_QUEUED) {
        bool of_copy = segment->work_kind == GPUI_WORK_COPY;
        offer(search, GPUI_LOST_TURN, length_ns, here, "Its work was ready, and did not run");
        offer(search, GPUI_SLOW_COPY, of_copy ? length_ns : 0, here,
              "Its copy was ready, and did not run");
    } else if (segment->kind == GPUI_SEGMENT_WAIT) {
        for (enum gpui_symptom symptom = GPUI_LOST_TURN; symptom <= GPUI_LONG_COPY; symptom++) {
            offer(search, symptom, length_ns, here, "A call waited for the GPU");
        }
    } else if (segment->kind == GPUI_SEGMENT_PEER_WAIT) {
        offer(search, GPUI_LATE_PEER, length_ns, here, "It waited for a later rank");
    } else if (segment->kind == GPUI_SEGMENT_EXCHANGE) {
        offer(search, GPUI_LONG_EXCHANGE, length_ns, here, "It exchanged data with other ranks");
    } else {
        offer_work(search, segment);
    }
}

static void search_segments(struct search *search) {
    const struct gpui_profile *profile = search->ledger->profile;
    struct gpui_interval span = gpui_steady_span(search->ledger->steps);
    struct gpui_overlay overlay = gpui_overlay_open(profile, search->ledger->coarse);
    search->samples = gpui_slices_open(profile->process, 1 << GPUI_THREAD_SAMPLE, span.start_ns);
    search->steady = 0;
    for (struct gpui_segment segment = {0}; segment.end_ns < span.end_ns;) {
        segment = *gpui_overlay_next(&overlay);
        if (segment.kind == GPUI_SEGMENT_HIDDEN) {
            continue;
        }
        if (is_steady(search, (struct gpui_interval){segment.start_ns, segment.end_ns})) {
            offer_segment(search, &segment);
        } else if (search->gap.when.end_ns) {
            close_gap(search);
        }
    }
    gpui_slices_close(&search->samples);
    gpui_overlay_close(&overlay);
}

static void search_allocations(struct search *search) {
    const struct gpui_profile *profile = search->ledger->profile;
    struct gpui_cursor *cursor = gpui_cursor_open(profile->process, 1 << GPUI_CALL_ALLOC, 0);
    search->steady = 0;
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor));) {
        const struct gpui_call *call = &event->fields.call;
        struct gpui_instance here = {gpui_interval_of(call->span), .tid = call->tid};
        if (is_steady(search, here.when)) {
            offer(search, GPUI_SLOW_ALLOCATION,
                  gpui_length_ns(here.when) - (double)gpui_fastest_call_ns(&profile->fastest, call),
                  here, "A call into the driver ran furthest over its best time");
        }
    }
    gpui_cursor_close(cursor);
}

struct gpui_instance *gpui_worst_instances(const struct gpui_ledger *ledger,
                                           const gpui_findings *findings) {
    struct search search = {.ledger = ledger};
    unsigned wanted = 0;
    for (size_t i = 0; i < findings->count; i++) {
        wanted |= 1U << gpui_symptom_of(&findings->items[i]);
    }
    if (wanted & ~(1U << GPUI_SLOW_STEP | 1U << GPUI_SLOW_ALLOCATION)) {
        search_segments(&search);
    }
    if (wanted & 1U << GPUI_SLOW_ALLOCATION) {
        search_allocations(&search);
    }
    struct gpui_instance *instances = gpui_allocate(findings->count + 1, sizeof *instances);
    for (size_t i = 0; i < findings->count; i++) {
        struct gpui_instance worst = search.worst[gpui_symptom_of(&findings->items[i])];
        instances[i] = worst.what ? worst : gpui_slowest_step(ledger);
    }
    return instances;
}

// The block whose steps are nearest to `target_ns`.
static struct gpui_instance step_nearest(const struct gpui_ledger *ledger, double target_ns,
                                         const char *what) {
    struct gpui_instance nearest = {0};
    double least_ns = INFINITY;
    for (size_t i = 0; i < ledger->steps->blocks.count; i++) {
        struct gpui_block block = ledger->steps->blocks.items[i];
        double distance_ns = fabs(gpui_block_step_ns(ledger, block) - target_ns);
        if (distance_ns < least_ns) {
            least_ns = distance_ns;
            nearest = (struct gpui_instance){
                {block.start_ns, block.start_ns + block.time_ns}, what, .steps = block.steps};
        }
    }
    return nearest;
}

struct gpui_instance gpui_slowest_step(const struct gpui_ledger *ledger) {
    double most_ns = 0;
    for (size_t i = 0; i < ledger->steps->blocks.count; i++) {
        most_ns = fmax(most_ns, gpui_block_step_ns(ledger, ledger->steps->blocks.items[i]));
    }
    return step_nearest(ledger, most_ns, "It was at its slowest");
}

struct gpui_instance gpui_typical_step(const struct gpui_ledger *ledger) {
    return step_nearest(ledger, gpui_step_ns(ledger), "It ran at its mean pace");
}
