#include "tools/analysis/ledger/overlay.h"

#include "tools/analysis/jobs/job.h"
#include "tools/analysis/scan/exchanges.h"

struct gpui_segment_cutter {
    const struct gpui_profile *profile;
    struct gpui_read_ahead uncut;
    struct gpui_segment rest; // of the timeline's last segment
    struct gpui_segment part; // the last that was cut from it
    struct gpui_cursor *calls;
    const struct gpui_event *call; // the first that is not over
    struct gpui_span_reader waits[2];
    struct gpui_span_reader late_launches;
};

static struct gpui_segment cut(struct gpui_segment *rest, uint64_t at_ns) {
    struct gpui_segment first = *rest;
    first.end_ns = gpui_min(at_ns, rest->end_ns);
    first.in_call_ns = gpui_min(rest->in_call_ns, first.end_ns - first.start_ns);
    rest->start_ns = first.end_ns;
    rest->in_call_ns -= first.in_call_ns;
    rest->submissions = 0;
    return first;
}

static struct gpui_segment cut_exchange(struct gpui_segment_cutter *cutter, struct gpui_span span,
                                        bool on_gpu) {
    const struct gpui_logged_span *wait = gpui_span_at(&cutter->waits[on_gpu], span.start_ns);
    bool waiting = wait && wait->end_ns > cutter->rest.start_ns;
    struct gpui_segment segment = cut(&cutter->rest, waiting ? wait->end_ns : gpui_span_end(span));
    segment.kind = waiting ? GPUI_SEGMENT_PEER_WAIT : GPUI_SEGMENT_EXCHANGE;
    segment.late = waiting ? wait->detail : 0;
    return segment;
}

// A thread that only communicates is always in some call, and holds nothing up by that.
static const struct gpui_exchange *next_blocking_call(struct gpui_segment_cutter *cutter) {
    for (; cutter->call; cutter->call = gpui_cursor_next(cutter->calls)) {
        const struct gpui_exchange *call = &cutter->call->fields.exchange;
        if (gpui_span_end(call->span) > gpui_max(cutter->rest.start_ns, call->span.start_ns) &&
            gpui_exchange_blocks(gpui_api_of(&cutter->profile->process->names, call->api)->op) &&
            gpui_is_submitter(cutter->profile, call->tid)) {
            return call;
        }
    }
    return NULL;
}

static struct gpui_segment cut_next(struct gpui_segment_cutter *cutter) {
    struct gpui_segment *rest = &cutter->rest;
    if (rest->kind == GPUI_SEGMENT_EXCHANGE) {
        return cut_exchange(cutter, rest->work.span, true);
    }
    const struct gpui_exchange *call = next_blocking_call(cutter);
    if (!call || call->span.start_ns > rest->start_ns) {
        return cut(rest, call ? call->span.start_ns : UINT64_MAX);
    }
    uint64_t in_call_ns = rest->in_call_ns; // CUDA's calls lie outside MPI's, as a rule
    struct gpui_segment segment = cut_exchange(cutter, call->span, false);
    rest->in_call_ns = gpui_min(in_call_ns, rest->end_ns - rest->start_ns);
    segment.tid = call->tid;
    segment.in_mpi = true;
    return segment;
}

// Cuts the part that a late rank explains off a wait for the GPU. False if there is none.
static bool cut_late_launch(struct gpui_segment_cutter *cutter, const struct gpui_segment *wait) {
    const struct gpui_logged_span *late = NULL;
    while ((late = gpui_span_peek(&cutter->late_launches)) && late->end_ns <= wait->start_ns) {
        cutter->late_launches.next++;
    }
    if (!late || late->start_ns > wait->start_ns) {
        return false;
    }
    cutter->rest = *wait;
    cutter->part = cut(&cutter->rest, late->end_ns);
    cutter->part.kind = GPUI_SEGMENT_PEER_WAIT;
    cutter->part.late = late->detail;
    return true;
}

static const struct gpui_segment *next_segment(struct gpui_segment_cutter *cutter) {
    if (cutter->rest.start_ns >= cutter->rest.end_ns) {
        struct gpui_segment *segment = gpui_read_ahead_next(&cutter->uncut, sizeof *segment);
        if (segment->kind == GPUI_SEGMENT_WAIT && cut_late_launch(cutter, segment)) {
            return &cutter->part;
        }
        bool of_host = segment->kind == GPUI_SEGMENT_HOST || segment->kind == GPUI_SEGMENT_WAIT;
        if (segment->kind != GPUI_SEGMENT_EXCHANGE && !(cutter->call && of_host)) {
            return segment;
        }
        cutter->rest = *segment;
    }
    cutter->part = cut_next(cutter);
    return &cutter->part;
}

static size_t cut_batch(void *cutter, void *items, size_t room) {
    struct gpui_segment *segments = items;
    for (size_t i = 0; i < room; i++) {
        segments[i] = *next_segment(cutter);
    }
    return room;
}

static void close_cutter(struct gpui_segment_cutter *cutter) {
    if (cutter) {
        gpui_read_ahead_stop(&cutter->uncut);
        gpui_cursor_close(cutter->calls);
        free(cutter);
    }
}

// NULL if there is nothing to cut.
static struct gpui_segment_cutter *open_cutter(const struct gpui_profile *profile,
                                               struct gpui_timeline *timeline) {
    struct gpui_segment_cutter *cutter = gpui_allocate(1, sizeof *cutter);
    cutter->profile = profile;
    cutter->calls = gpui_cursor_open(profile->process, 1 << GPUI_EXCHANGE, 0);
    cutter->call = gpui_cursor_next(cutter->calls);
    for (size_t i = 0; profile->job_process && i < GPUI_COUNT_OF(cutter->waits); i++) {
        cutter->waits[i].log = &profile->job_process->waits[i];
    }
    cutter->late_launches.log = profile->job_process ? &profile->job_process->late_launches : NULL;
    if (!cutter->call && !profile->has_nccl && !gpui_span_peek(&cutter->late_launches)) {
        close_cutter(cutter);
        return NULL;
    }
    cutter->uncut =
        gpui_read_ahead_start(gpui_timeline_fill, timeline, sizeof(struct gpui_segment), false);
    return cutter;
}

struct gpui_overlay gpui_overlay_open(const struct gpui_profile *profile, bool coarse) {
    struct gpui_timeline *timeline = gpui_timeline_open(profile, coarse);
    struct gpui_segment_cutter *cutter = open_cutter(profile, timeline);
    struct gpui_read_ahead segments = gpui_read_ahead_start(
        cutter ? cut_batch : gpui_timeline_fill, cutter ? (void *)cutter : timeline,
        sizeof(struct gpui_segment), gpui_is_worth_spreading(profile->process));
    return (struct gpui_overlay){segments, timeline, cutter};
}

void gpui_overlay_close(struct gpui_overlay *overlay) {
    gpui_read_ahead_stop(&overlay->segments);
    close_cutter(overlay->cutter);
    gpui_timeline_close(overlay->timeline);
}
