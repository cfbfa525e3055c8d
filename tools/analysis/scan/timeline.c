#include "tools/analysis/scan/timeline.h"

#include "tools/analysis/scan/call_reader.h"
#include "tools/analysis/scan/calls.h"
#include "tools/analysis/scan/exchanges.h"
#include "tools/analysis/scan/join.h"

enum {
    // The work that ends a gap need not be what was submitted first: another stream's copy can
    // slip ahead of a waiting kernel. This many pieces are searched for the first.
    LOOK_AHEAD = 8,
    MAX_SEGMENTS_PER_WORK = 8,
};

// The work that is ahead lies in the batches of the join.
_Static_assert((int)LOOK_AHEAD <= GPUI_LEAST_BATCH_ITEMS, "batch size");

struct gpui_timeline {
    const struct gpui_profile *profile;
    struct gpui_call_reader calls; // coarse
    struct gpui_join join;         // otherwise
    struct gpui_backlog backlog;
    uint64_t unplaced_submissions; // these two: of stand-ins that had no time of their own
    uint64_t unplaced_threads;
    const struct gpui_joined_work *ahead[LOOK_AHEAD];
    size_t ahead_first;
    size_t ahead_count;
    size_t alike_count;           // the last so many that were read are of one stream
    struct gpui_joined_work copy; // of those started, the one that ends last
    struct gpui_work collective;  // the same, of NCCL's kernels
    struct gpui_segment *draft;   // in the batch, behind the segments that are ready
    uint64_t now_ns;
    uint64_t last_tid;
    uint64_t last_device;
    uint64_t busy_until_ns[GPUI_MAX_GPUS];
};

struct gpui_timeline *gpui_timeline_open(const struct gpui_profile *profile, bool coarse) {
    struct gpui_timeline *timeline = gpui_allocate(1, sizeof *timeline);
    timeline->profile = profile;
    timeline->last_tid = profile->threads.count ? profile->threads.items[0].tid : 0;
    if (coarse) {
        timeline->calls = gpui_call_reader_open(profile->process, GPUI_CALL_MASK, 0);
    } else {
        timeline->join = gpui_join_open(profile->process);
    }
    return timeline;
}

// Begins the next segment, in its place: to copy them about would take longer than all else here.
static struct gpui_segment *draft(struct gpui_timeline *timeline, enum gpui_segment_kind kind) {
    struct gpui_segment *segment = timeline->draft;
    *segment = (struct gpui_segment){.kind = kind};
    return segment;
}

// Most segments begin here or in draft_call, which leave alone what no segment of their timeline
// has.
GPUI_ALWAYS_INLINE struct gpui_segment *draft_for(struct gpui_timeline *timeline,
                                                  enum gpui_segment_kind kind,
                                                  const struct gpui_joined_work *joined) {
    struct gpui_segment *segment = timeline->draft;
    segment->kind = kind;
    segment->tid = segment->in_call_ns = segment->buffer = 0;
    segment->maybe_queued = segment->submitting = false;
    segment->device = joined->work.device;
    segment->work_kind = joined->kind;
    segment->work = joined->work;
    segment->object = joined->call.object;
    segment->submitted_ns = joined->call.span.start_ns;
    segment->stalls = joined->call.stalls;
    return segment;
}

// Adds the draft, from now until `end_ns`. Of the empty ones, only those of kernels are kept.
static inline void extend(struct gpui_timeline *timeline, uint64_t end_ns) {
    struct gpui_segment *segment = timeline->draft;
    segment->start_ns = timeline->now_ns;
    segment->end_ns = gpui_max(end_ns, timeline->now_ns);
    segment->in_call_ns = gpui_min(segment->in_call_ns, segment->end_ns - segment->start_ns);
    if (segment->end_ns > segment->start_ns || segment->kind == GPUI_SEGMENT_KERNEL) {
        timeline->draft++;
        timeline->now_ns = segment->end_ns;
    }
}

static const struct gpui_joined_work *ahead(struct gpui_timeline *timeline, size_t distance) {
    return timeline->ahead[(timeline->ahead_first + distance) % LOOK_AHEAD];
}

static inline bool is_unblocked(struct gpui_timeline *timeline, size_t distance) {
    const struct gpui_joined_work *joined = ahead(timeline, distance);
    for (size_t earlier = 0; earlier < distance; earlier++) {
        if (ahead(timeline, earlier)->work.stream == joined->work.stream) {
            return false;
        }
    }
    return joined->call.correlation && !joined->call.gated;
}

static const struct gpui_joined_work *search_unblocked(struct gpui_timeline *timeline,
                                                       unsigned mask) {
    const struct gpui_joined_work *first = NULL;
    // The first of a stream blocks the rest.
    size_t count =
        timeline->ahead_count + 1 - gpui_min(timeline->alike_count, timeline->ahead_count);
    for (size_t i = 0; i < count && i < timeline->ahead_count; i++) {
        const struct gpui_joined_work *joined = ahead(timeline, i);
        if (gpui_kind_in(joined->kind, mask) &&
            (!first || joined->call.span.start_ns < first->call.span.start_ns) &&
            is_unblocked(timeline, i)) {
            first = joined;
        }
    }
    return first;
}

GPUI_ALWAYS_INLINE const struct gpui_joined_work *first_unblocked(struct gpui_timeline *timeline,
                                                                  unsigned mask) {
    if (!timeline->ahead_count || timeline->alike_count < timeline->ahead_count) {
        return search_unblocked(timeline, mask);
    }
    const struct gpui_joined_work *first = ahead(timeline, 0);
    return gpui_kind_in(first->kind, mask) && is_unblocked(timeline, 0) ? first : NULL;
}

static bool may_depend(const struct gpui_joined_work *kernel, const struct gpui_joined_work *copy) {
    return kernel->work.span.start_ns >= gpui_span_end(copy->work.span) &&
           (kernel->work.stream == copy->work.stream || kernel->call.follows_other_streams ||
            copy->call.on_legacy_stream);
}

static struct gpui_segment *draft_copy(struct gpui_timeline *timeline) {
    struct gpui_segment *segment = draft_for(timeline, GPUI_SEGMENT_COPY, &timeline->copy);
    segment->buffer = timeline->copy.call.buffer;
    segment->device = segment->object = 0;
    segment->work_kind = 0;
    return segment;
}

// A copy counts only while no kernel runs, and must not hide a kernel that waits for its turn.
static void add_copying(struct gpui_timeline *timeline, uint64_t until_ns) {
    uint64_t end_ns = gpui_min(gpui_span_end(timeline->copy.work.span), until_ns);
    if (end_ns <= timeline->now_ns) {
        return;
    }
    draft_copy(timeline);
    const struct gpui_joined_work *kernel = first_unblocked(timeline, GPUI_COMPUTE_MASK);
    if (kernel && !may_depend(kernel, &timeline->copy)) {
        extend(timeline, gpui_min(gpui_span_end(kernel->call.span), end_ns));
        struct gpui_segment *segment = draft_copy(timeline);
        segment->maybe_queued = true;
        segment->device = kernel->work.device;
        segment->work_kind = kernel->kind;
    }
    extend(timeline, end_ns);
}

static bool is_collective(const struct gpui_timeline *timeline,
                          const struct gpui_joined_work *joined) {
    return joined->kind == GPUI_WORK_KERNEL &&
           gpui_nccl_kind(timeline->profile->process, joined->work.name);
}

// A collective counts only while nothing else runs, and not in a gap that a kernel beside it ends.
static void add_collective(struct gpui_timeline *timeline, uint64_t until_ns) {
    uint64_t end_ns = gpui_span_end(timeline->collective.span);
    if (end_ns <= timeline->now_ns) {
        return;
    }
    for (size_t i = 0; i < timeline->ahead_count; i++) {
        const struct gpui_joined_work *next = ahead(timeline, i);
        if (gpui_kind_in(next->kind, GPUI_COMPUTE_MASK) && next->work.span.start_ns < end_ns &&
            !is_collective(timeline, next)) {
            return;
        }
    }
    struct gpui_segment *segment = draft(timeline, GPUI_SEGMENT_EXCHANGE);
    segment->device = timeline->collective.device;
    segment->work = timeline->collective;
    extend(timeline, gpui_min(end_ns, until_ns));
}

// For the time from the start of the work's call.
GPUI_ALWAYS_INLINE void add_submitted(struct gpui_timeline *timeline, enum gpui_segment_kind kind,
                                      const struct gpui_joined_work *joined, uint64_t end_ns) {
    if (end_ns > timeline->now_ns) {
        struct gpui_segment *segment = draft_for(timeline, kind, joined);
        segment->tid = joined->call.tid;
        segment->in_call_ns = UINT64_MAX;
        segment->maybe_queued = joined->call.waits;
        segment->submitting = true;
        segment->buffer = joined->call.buffer;
        extend(timeline, end_ns);
    }
}

static void explain_gap(struct gpui_timeline *timeline, uint64_t gap_end_ns) {
    const struct gpui_joined_work *first = first_unblocked(timeline, GPUI_WORK_MASK);
    if (!first) {
        draft(timeline, GPUI_SEGMENT_HOST)->tid = timeline->last_tid;
        extend(timeline, gap_end_ns);
        return;
    }
    const struct gpui_submission *call = &first->call;
    timeline->last_tid = call->tid;
    if (call->span.start_ns > timeline->now_ns) {
        struct gpui_segment *segment = draft_for(timeline, GPUI_SEGMENT_HOST, first);
        segment->tid = call->tid;
        segment->in_call_ns = call->idle_since_ns == timeline->now_ns ? call->idle_in_call_ns : 0;
        extend(timeline, gpui_min(call->span.start_ns, gap_end_ns));
    }
    add_submitted(timeline, GPUI_SEGMENT_HOST, first,
                  gpui_min(gpui_span_end(call->span), gap_end_ns));
    add_submitted(timeline, GPUI_SEGMENT_QUEUED, first, gap_end_ns);
}

static void add_hidden_wait(struct gpui_timeline *timeline, const struct gpui_joined_work *next) {
    uint64_t *busy_until_ns = &timeline->busy_until_ns[next->work.device % GPUI_MAX_GPUS];
    uint64_t start_ns = gpui_max(*busy_until_ns, gpui_span_end(next->call.span));
    uint64_t end_ns = gpui_min(timeline->now_ns, next->work.span.start_ns);
    if (is_unblocked(timeline, 0) && start_ns < end_ns) {
        struct gpui_segment *segment = draft_for(timeline, GPUI_SEGMENT_HIDDEN, next);
        segment->start_ns = start_ns;
        segment->end_ns = end_ns;
        timeline->draft++;
    }
    *busy_until_ns = gpui_max(*busy_until_ns, gpui_span_end(next->work.span));
}

static inline void look_ahead(struct gpui_timeline *timeline) {
    for (const struct gpui_joined_work *joined;
         timeline->ahead_count < LOOK_AHEAD && (joined = gpui_join_next(&timeline->join));) {
        size_t last = timeline->ahead_count++;
        timeline->ahead[(timeline->ahead_first + last) % LOOK_AHEAD] = joined;
        bool is_alike = last && joined->work.stream == ahead(timeline, last - 1)->work.stream;
        timeline->alike_count = is_alike ? timeline->alike_count + 1 : 1;
    }
}

static bool refill_from_work(struct gpui_timeline *timeline) {
    look_ahead(timeline);
    if (!timeline->ahead_count) {
        const struct gpui_segment *first = timeline->draft;
        add_copying(timeline, UINT64_MAX);
        add_collective(timeline, UINT64_MAX);
        return timeline->draft != first;
    }
    const struct gpui_joined_work *next = ahead(timeline, 0);
    uint64_t end_ns = gpui_span_end(next->work.span);
    if (timeline->profile->devices.count > 1) {
        add_hidden_wait(timeline, next);
    }
    if (gpui_max(gpui_span_end(timeline->copy.work.span),
                 gpui_span_end(timeline->collective.span)) > timeline->now_ns) {
        add_copying(timeline, next->work.span.start_ns);
        add_collective(timeline, next->work.span.start_ns);
    }
    if (next->work.span.start_ns > timeline->now_ns) {
        explain_gap(timeline, next->work.span.start_ns);
    }
    if (is_collective(timeline, next)) {
        if (end_ns > gpui_span_end(timeline->collective.span)) {
            timeline->collective = next->work;
        }
    } else if (gpui_kind_in(next->kind, GPUI_COMPUTE_MASK)) {
        const struct gpui_fastest *fastest = &timeline->profile->fastest;
        draft_for(timeline, GPUI_SEGMENT_KERNEL, next)->fastest =
            next->kind == GPUI_WORK_GRAPH ? gpui_fastest_graph(fastest, next->call.object)
                                          : gpui_fastest_kernel(fastest, &next->work);
        extend(timeline, end_ns);
    } else if (end_ns > gpui_span_end(timeline->copy.work.span)) {
        timeline->copy = *next;
    }
    timeline->ahead_first++;
    timeline->ahead_count--;
    return true;
}

static void count_submissions(struct gpui_timeline *timeline, struct gpui_segment *segment,
                              const struct gpui_call *call) {
    const struct gpui_stand_in *stand_in = timeline->calls.stand_in;
    uint64_t submissions = timeline->unplaced_submissions +
                           (stand_in ? stand_in->launches + stand_in->copies : segment->submitting);
    segment->is_summarised = stand_in != NULL;
    segment->submissions = (uint32_t)submissions;
    segment->work.threads = timeline->unplaced_threads + gpui_threads_of(&call->shape);
    bool is_hidden = timeline->calls.expansion && gpui_span_end(call->span) <= timeline->now_ns;
    timeline->unplaced_submissions = is_hidden ? submissions : 0;
    timeline->unplaced_threads = is_hidden ? segment->work.threads : 0;
}

static inline struct gpui_segment *draft_call(struct gpui_timeline *timeline,
                                              const struct gpui_call *call) {
    struct gpui_segment *segment = timeline->draft;
    segment->kind = GPUI_SEGMENT_HOST;
    segment->tid = timeline->last_tid = call->tid;
    segment->device = timeline->last_device = call->device;
    segment->in_call_ns = segment->work.threads = segment->submissions = 0;
    segment->submitting = segment->is_summarised = false;
    segment->backlog = (struct gpui_backlog){0};
    return segment;
}

static bool refill_from_calls(struct gpui_timeline *timeline) {
    const struct gpui_event *event = gpui_call_reader_next(&timeline->calls);
    if (!event) {
        return false;
    }
    const struct gpui_call *call = &event->fields.call;
    enum gpui_op op = gpui_read_op(&timeline->calls, call);
    bool takes_part =
        call->tid == timeline->last_tid || gpui_is_submitter(timeline->profile, call->tid);
    if ((takes_part || gpui_call_submits(op, call)) &&
        gpui_backlog_ends_before(&timeline->backlog, call) && timeline->backlog.has_kernels) {
        struct gpui_segment *pause = draft(timeline, GPUI_SEGMENT_WAIT);
        pause->tid = timeline->last_tid;
        pause->device = timeline->last_device;
        pause->backlog = timeline->backlog;
        extend(timeline, call->span.start_ns);
    }
    if (takes_part) {
        draft_call(timeline, call);
        extend(timeline, call->span.start_ns);
        struct gpui_segment *segment = draft_call(timeline, call);
        gpui_backlog_add(&timeline->backlog, op, call);
        if (gpui_read_blocked(&timeline->calls, op, call)) {
            segment->kind = GPUI_SEGMENT_WAIT;
            segment->backlog = timeline->backlog;
        }
        segment->in_call_ns = UINT64_MAX;
        segment->submitting = gpui_call_submits(op, call);
        count_submissions(timeline, segment, call);
        extend(timeline, gpui_span_end(call->span));
    }
    return true;
}

size_t gpui_timeline_fill(void *source, void *segments, size_t room) {
    struct gpui_timeline *timeline = source;
    struct gpui_segment *first = segments;
    for (timeline->draft = first; timeline->draft < first + room - MAX_SEGMENTS_PER_WORK;) {
        if (!(timeline->join.joiner ? refill_from_work(timeline) : refill_from_calls(timeline))) {
            struct gpui_segment *last = draft(timeline, GPUI_SEGMENT_HOST);
            last->start_ns = timeline->now_ns;
            last->end_ns = UINT64_MAX;
            last->tid = timeline->last_tid;
            timeline->draft++;
            break;
        }
    }
    return (size_t)(timeline->draft - first);
}

void gpui_timeline_close(struct gpui_timeline *timeline) {
    if (timeline->join.joiner) {
        gpui_join_close(&timeline->join);
    } else {
        gpui_call_reader_close(&timeline->calls);
    }
    free(timeline);
}
