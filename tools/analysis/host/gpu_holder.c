#include "tools/analysis/host/gpu_holder.h"

#include "tools/analysis/scan/call_reader.h"
#include "tools/analysis/scan/calls.h"
#include "tools/analysis/scan/copies.h"
#include "tools/trace/extracts.h"

// A switch between processes takes up to about this long, during which no kernel is seen to run.
// It also bridges the gaps between a process's kernels, in which it keeps the GPU.
#define SWITCH_NS (200 * GPUI_US)

// The `detail` of a use of the GPU.
enum use_flag {
    COPY = 1 << 0, // on a copy engine, which takes no turns with kernels
    GUESSED = 1 << 1,
    BURST = 1 << 2, // of short pieces of work, one after the other
};

struct gpui_gpu_holder {
    struct gpui_logged_span next;
    struct gpui_logged_span latest_compute; // of those read, the one that ends last
    uint64_t copying_until_ns;
    struct gpui_process *process;
    uint64_t device;
    struct gpui_cursor *work;
    bool has_read_work; // all of it
    uint64_t timed_until_ns;
    struct gpui_call_reader calls;   // from where its GPU times end: all of a light trace
    bool launched;                   // since its last wait
    struct gpui_span_reader outline; // in place of the cursors
};

static bool read_work(struct gpui_gpu_holder *holder) {
    for (const struct gpui_event *event; (event = gpui_cursor_next(holder->work));) {
        const struct gpui_work *work = &event->fields.work;
        if (work->span.start_ns > holder->timed_until_ns) {
            continue;
        }
        if (work->device == holder->device && work->span.duration_ns) {
            bool copy = event->kind == GPUI_WORK_COPY &&
                        !(gpui_is_on_device(work->source) && gpui_is_on_device(work->destination));
            holder->next = (struct gpui_logged_span){work->span.start_ns, gpui_span_end(work->span),
                                                     copy ? COPY : 0};
            return true;
        }
    }
    return false;
}

// Launches that follow each other sooner than a switch keep the GPU in between.
static uint64_t launching_until_ns(const struct gpui_call *call,
                                   const struct gpui_stand_in *stand_in) {
    uint64_t end_ns = gpui_span_end(call->span);
    return stand_in && stand_in->launches
               ? gpui_min(stand_in->until_ns, end_ns + (stand_in->launches - 1) * 2 * SWITCH_NS)
               : end_ns;
}

// Its kernels are surely outstanding while it launches them, and while it then waits.
static bool read_call(struct gpui_gpu_holder *holder) {
    for (const struct gpui_event *event; (event = gpui_call_reader_next(&holder->calls));) {
        const struct gpui_call *call = &event->fields.call;
        if (call->device != holder->device) {
            continue;
        }
        enum gpui_op op = gpui_read_op(&holder->calls, call);
        bool launches = event->kind == GPUI_CALL_LAUNCH && gpui_call_submits(op, call);
        if (launches || (holder->launched && gpui_call_waits(op, call))) {
            holder->launched = launches;
            holder->next = (struct gpui_logged_span){
                call->span.start_ns, launching_until_ns(call, holder->calls.stand_in), GUESSED};
            return true;
        }
    }
    return false;
}

static inline bool read_outline(struct gpui_gpu_holder *holder) {
    const struct gpui_logged_span *span = gpui_span_peek(&holder->outline);
    if (span) {
        holder->next = *span;
        holder->outline.next++;
    }
    return span != NULL;
}

static bool read_trace(struct gpui_gpu_holder *holder) {
    holder->has_read_work = holder->has_read_work || !read_work(holder);
    return !holder->has_read_work || read_call(holder);
}

static inline void read_next(struct gpui_gpu_holder *holder) {
    if (!(holder->work ? read_trace(holder) : read_outline(holder))) {
        holder->next.start_ns = UINT64_MAX;
    }
}

static struct gpui_gpu_holder *open_trace(struct gpui_process *process, uint64_t device,
                                          uint64_t from_ns) {
    struct gpui_gpu_holder *holder = gpui_allocate(1, sizeof *holder);
    holder->process = process;
    holder->device = device;
    holder->work = gpui_cursor_open(process, GPUI_WORK_MASK, from_ns);
    holder->timed_until_ns = gpui_timed_until_ns(process);
    holder->calls =
        gpui_call_reader_open(process, GPUI_CALL_MASK, gpui_max(from_ns, holder->timed_until_ns));
    gpui_cursor_skip_kernel_details(holder->work, GPUI_WORK_KERNEL);
    gpui_cursor_skip_kernel_details(holder->calls.cursor, GPUI_CALL_LAUNCH);
    holder->launched = holder->timed_until_ns != 0;
    read_next(holder);
    return holder;
}

// Work that is shorter than a switch, and follows sooner than one, was done in the same turn.
static void draw_outline(struct gpui_process *process, uint64_t device) {
    struct gpui_span_log *log = gpui_extracted_log(process->extracts, device);
    struct gpui_gpu_holder *holder = open_trace(process, device, 0);
    while (holder->next.start_ns != UINT64_MAX) {
        struct gpui_logged_span burst = holder->next;
        bool may_grow = !(burst.detail & COPY) && burst.end_ns - burst.start_ns < SWITCH_NS;
        const struct gpui_logged_span *next = &holder->next;
        for (read_next(holder); may_grow && next->start_ns < burst.end_ns + SWITCH_NS &&
                                next->detail == (burst.detail & ~(uint64_t)BURST) &&
                                next->end_ns - next->start_ns < SWITCH_NS;
             read_next(holder)) {
            burst.end_ns = gpui_max(burst.end_ns, next->end_ns);
            burst.detail |= BURST;
        }
        gpui_span_log_add(log, burst);
    }
    gpui_gpu_holder_close(holder);
}

static void mark_used(struct gpui_process *process, unsigned kinds, uint64_t from_ns, bool *used) {
    size_t count = process->names.devices.count;
    struct gpui_cursor *cursor = gpui_cursor_open(process, kinds, from_ns);
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor));) {
        uint64_t device = event->kind == GPUI_CALL_LAUNCH ? event->fields.call.device
                          : event->kind == GPUI_SUMMARY   ? event->fields.summary.device
                                                          : event->fields.work.device;
        used[device < count ? device : 0] = true;
    }
    gpui_cursor_close(cursor);
}

// Only of the GPUs that it used, of the many that it may see.
static void draw_outlines(struct gpui_process *process) {
    size_t count = process->names.devices.count;
    bool *used = gpui_allocate(count, sizeof *used);
    if (count > 2) {
        mark_used(process, GPUI_WORK_MASK | 1 << GPUI_SUMMARY, 0, used);
        mark_used(process, 1 << GPUI_CALL_LAUNCH, gpui_timed_until_ns(process), used);
    }
    for (uint64_t device = 1; device < count; device++) {
        if (used[device] || count == 2) {
            draw_outline(process, device);
        }
    }
    free(used);
}

void gpui_gpu_holder_prepare(struct gpui_process *process) {
    gpui_extract_unless_busy(process->extracts, draw_outlines);
}

struct gpui_gpu_holder *gpui_gpu_holder_open(struct gpui_process *process, const char *uuid,
                                             uint64_t from_ns) {
    return open_trace(process, gpui_device_with(&process->names, uuid), from_ns);
}

struct gpui_gpu_holder *gpui_gpu_holder_open_outline(struct gpui_process *process,
                                                     const char *uuid) {
    struct gpui_gpu_holder *holder = gpui_allocate(1, sizeof *holder);
    holder->outline.log =
        gpui_extract(process->extracts, draw_outlines, gpui_device_with(&process->names, uuid));
    read_next(holder);
    return holder;
}

static inline void add_compute(struct gpui_holding *holding, struct gpui_logged_span use,
                               uint64_t start_ns, uint64_t end_ns, uint64_t *counted_until_ns) {
    uint64_t from_ns = gpui_max(*counted_until_ns, gpui_between(SWITCH_NS, use.start_ns));
    uint64_t held_ns = gpui_between(from_ns, gpui_min(end_ns, use.end_ns + SWITCH_NS));
    if (held_ns) {
        *counted_until_ns = from_ns + held_ns;
        holding->held_ns += held_ns;
        holding->guessed_ns += use.detail & GUESSED ? held_ns : 0;
        // Of a burst that reaches into the stretch, nearly all that does so lies inside it.
        bool inside = use.detail & BURST ? use.start_ns < end_ns && use.end_ns > start_ns
                                         : use.start_ns >= start_ns && use.end_ns <= end_ns;
        bool nested = inside && !(use.detail & GUESSED);
        holding->nested_ns += nested ? held_ns : 0;
    }
}

void gpui_gpu_holder_during(struct gpui_gpu_holder *holder, uint64_t start_ns, uint64_t end_ns,
                            struct gpui_holding *holding) {
    *holding = (struct gpui_holding){
        .copying_ns = gpui_between(start_ns, gpui_min(end_ns, holder->copying_until_ns))};
    uint64_t counted_until_ns = start_ns;
    add_compute(holding, holder->latest_compute, start_ns, end_ns, &counted_until_ns);
    for (; holder->next.start_ns < end_ns + SWITCH_NS; read_next(holder)) {
        struct gpui_logged_span use = holder->next;
        if (use.detail & COPY) {
            uint64_t from_ns = gpui_max(gpui_max(start_ns, use.start_ns), holder->copying_until_ns);
            holding->copying_ns += gpui_between(from_ns, gpui_min(end_ns, use.end_ns));
            holder->copying_until_ns = gpui_max(holder->copying_until_ns, use.end_ns);
        } else {
            add_compute(holding, use, start_ns, end_ns, &counted_until_ns);
            if (use.end_ns > holder->latest_compute.end_ns) {
                holder->latest_compute = use;
            }
        }
    }
}

void gpui_gpu_holder_close(struct gpui_gpu_holder *holder) {
    if (holder->work) {
        gpui_cursor_close(holder->work);
        gpui_call_reader_close(&holder->calls);
    }
    free(holder);
}
