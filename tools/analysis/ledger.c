#include "tools/analysis/ledger.h"

#include "common/system/clock.h"
#include "tools/analysis/host_time.h"

// Many ticks of the kernel's counters, yet short enough to follow a neighbour that comes and goes.
#define WINDOW_NS (100 * GPUI_MS)

// Bounds the work on a run that idles for days, or whose times are damaged.
enum {
    MAX_WINDOWS = 1 << 22
};

struct pass {
    struct gpui_ledger *ledger;
    struct gpui_timeline *timeline;
    struct gpui_segment segment; // the first that is not yet over
    bool examined;
    struct gpui_host_time host;
};

static gpui_processes find_neighbours(const struct gpui_process *process, const gpui_processes *run,
                                      struct gpui_interval span) {
    gpui_processes neighbours = {0};
    for (size_t i = 0; i < run->count; i++) {
        struct gpui_process *other = run->items[i];
        if (!gpui_same_process(process, other) && gpui_same_host(process, other) &&
            other->header.anchor_ns < span.end_ns && other->end_ns > span.start_ns) {
            *GPUI_APPEND(neighbours) = other;
        }
    }
    return neighbours;
}

// What is judged by the whole segment, once, however many windows it spans.
static void examine(struct pass *pass) {
    struct gpui_segment *segment = &pass->segment;
    gpui_gpu_rivalry_add(&pass->ledger->gpu, segment);
    if (segment->kind == GPUI_SEGMENT_KERNEL) {
        uint64_t key = segment->work_kind == GPUI_WORK_GRAPH ? GPUI_GRAPH_KEY : segment->work.name;
        gpui_durations_add(&gpui_table_row(&pass->ledger->kernels, key)->times,
                           segment->work.span.duration_ns);
    }
    pass->examined = true;
}

static void book(struct pass *pass, uint64_t inside_ns) {
    static const enum gpui_bucket buckets[] = {
        [GPUI_SEGMENT_KERNEL] = GPUI_BUCKET_KERNEL,
        [GPUI_SEGMENT_COPY] = GPUI_BUCKET_COPY,
        [GPUI_SEGMENT_QUEUED] = GPUI_BUCKET_QUEUED,
        [GPUI_SEGMENT_WAIT] = GPUI_BUCKET_GPU_WAIT,
    };
    enum gpui_segment_kind kind = pass->segment.kind;
    if (kind == GPUI_SEGMENT_HOST || kind == GPUI_SEGMENT_WAIT) {
        gpui_host_time_add(&pass->host, &pass->segment, inside_ns);
    }
    if (kind != GPUI_SEGMENT_HOST) {
        pass->ledger->bucket_ns[buckets[kind]] += (double)inside_ns;
    }
}

static void fill_window(struct pass *pass, uint64_t start_ns, uint64_t end_ns) {
    for (;;) {
        const struct gpui_segment *segment = &pass->segment;
        uint64_t inside_ns =
            gpui_between(gpui_max(segment->start_ns, start_ns), gpui_min(segment->end_ns, end_ns));
        bool starts_inside = segment->start_ns >= start_ns && segment->start_ns < end_ns;
        if (!pass->examined && (inside_ns || starts_inside)) {
            examine(pass);
        }
        if (inside_ns) {
            book(pass, inside_ns);
        }
        if (segment->end_ns > end_ns || segment->start_ns >= end_ns) {
            break;
        }
        pass->segment = gpui_timeline_next(pass->timeline);
        pass->examined = false;
    }
    gpui_host_time_close_window(&pass->host, start_ns, end_ns, pass->ledger->bucket_ns,
                                &pass->ledger->cores);
}

struct gpui_ledger gpui_draw_ledger(const struct gpui_summary *summary, struct gpui_period period,
                                    bool coarse, const gpui_processes *run) {
    struct gpui_ledger ledger = {
        .summary = summary, .steps = gpui_measure_steps(summary, period), .coarse = coarse};
    ledger.units = (double)ledger.steps.steady_count;
    if (!ledger.steps.steady_count) {
        return ledger;
    }
    const struct gpui_interval *steady = ledger.steps.steady.items;
    struct gpui_interval span = gpui_steady_span(&ledger.steps);
    uint64_t from_ns = span.start_ns;
    ledger.neighbours = find_neighbours(summary->process, run, span);
    ledger.gpu = gpui_gpu_rivalry_start(summary, &ledger.neighbours, from_ns);
    ledger.cores = gpui_core_rivalry_start(&ledger.neighbours, from_ns);
    struct pass pass = {.ledger = &ledger,
                        .timeline = gpui_timeline_open(summary, coarse),
                        .host = gpui_host_time_start(summary->process, from_ns)};
    pass.segment = gpui_timeline_next(pass.timeline);
    uint64_t window_ns = gpui_max(WINDOW_NS, ledger.steps.steady_ns / MAX_WINDOWS);
    for (size_t i = 0; i < ledger.steps.steady.count; i++) {
        for (uint64_t at_ns = steady[i].start_ns; at_ns < steady[i].end_ns; at_ns += window_ns) {
            fill_window(&pass, at_ns, gpui_min(at_ns + window_ns, steady[i].end_ns));
        }
    }
    gpui_host_time_finish(&pass.host);
    gpui_timeline_close(pass.timeline);
    gpui_gpu_rivalry_finish(&ledger.gpu);
    gpui_core_rivalry_finish(&ledger.cores);
    gpui_table_rank(&ledger.kernels);
    return ledger;
}

void gpui_ledger_free(struct gpui_ledger *ledger) {
    gpui_steps_free(&ledger->steps);
    gpui_table_free(&ledger->kernels);
    free(ledger->neighbours.items);
    free(ledger->gpu.rivals.items);
    free(ledger->cores.rivals.items);
}
