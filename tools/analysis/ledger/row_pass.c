#include "tools/analysis/ledger/row_pass.h"

#include "tools/analysis/host/process_table.h"
#include "tools/analysis/host/topology.h"
#include "tools/analysis/jobs/job.h"
#include "tools/analysis/ledger/collection.h"
#include "tools/analysis/ledger/contention/driver.h"
#include "tools/analysis/ledger/contention/gpu.h"
#include "tools/analysis/ledger/contention/gpu_memory.h"
#include "tools/analysis/ledger/contention/gpu_outside.h"
#include "tools/analysis/ledger/contention/link.h"
#include "tools/analysis/ledger/contention/locks.h"
#include "tools/analysis/ledger/contention/side_threads.h"
#include "tools/analysis/ledger/exposure.h"
#include "tools/analysis/ledger/host_time.h"
#include "tools/analysis/ledger/last_refusal.h"
#include "tools/analysis/ledger/long_segment.h"
#include "tools/analysis/ledger/overlay.h"
#include "tools/analysis/ledger/replay.h"
#include "tools/analysis/ledger/site_calls.h"
#include "tools/analysis/ledger/site_samples.h"
#include "tools/analysis/ledger/timed_rows.h"
#include "tools/analysis/steps/steps.h"

// Many ticks of the kernel's counters, yet short enough to follow a neighbour that comes and goes.
#define WINDOW_NS (100 * GPUI_MS)

// A long run with no calls has only a service's samples, which are about this far apart.
#define OUTSIDE_WINDOW_NS (2 * GPUI_SECOND)

enum {
    // Bounds the work on a run that idles for days, or whose times are damaged.
    MAX_WINDOWS = GPUI_LARGE_BOUND(1 << 22),
    // Bounds memory: in a longer run, a row has several windows.
    MAX_ROWS = GPUI_LARGE_BOUND(4096),
};

struct pass {
    struct gpui_open_window window;
    struct gpui_row_builder builder;
    struct gpui_step_cursor step;
    struct gpui_overlay timeline;
    struct gpui_segment *segment; // the first that is not yet over
    bool examined;
    double lost_share; // of that segment
    struct gpui_long_segment long_segment;
    struct gpui_call_sites_pass call_sites;
    struct gpui_sample_sites_pass sample_sites;
    struct gpui_host_time host;
    struct gpui_gpu_contention gpu;
    struct gpui_outside_gpus outside;
    struct gpui_link_contention link;
    struct gpui_driver_contention driver;
    struct gpui_lock_contention locks;
    struct gpui_side_threads side_threads;
    struct gpui_memory_contention memory;
    bool is_compared;
    bool times_kernels;
    struct gpui_replay replay;
    struct gpui_migration_reader migrations;
    struct gpui_host_process **ranks; // by their place in the job, once met
};

static bool is_exchange(enum gpui_segment_kind kind) {
    return kind == GPUI_SEGMENT_EXCHANGE || kind == GPUI_SEGMENT_PEER_WAIT;
}

// Such a segment has no backlog, lies in no call, and keeps its kind.
static bool is_on_gpu(enum gpui_segment_kind kind) {
    return kind == GPUI_SEGMENT_KERNEL || kind == GPUI_SEGMENT_QUEUED;
}

static inline bool concerns_copy(const struct gpui_segment *segment, enum gpui_segment_kind kind) {
    return kind == GPUI_SEGMENT_COPY || segment->work_kind == GPUI_WORK_COPY ||
           segment->work.bytes ||
           (!is_on_gpu(kind) && gpui_backlog_direction(&segment->backlog) != GPUI_NO_CROSSING);
}

// What is judged by the whole segment, once, however many windows it spans. Returns the kind that
// the segment then has.
GPUI_ALWAYS_INLINE enum gpui_segment_kind examine(struct pass *pass, struct gpui_segment *segment,
                                                  enum gpui_segment_kind kind) {
    struct gpui_open_window *window = &pass->window;
    if (!is_on_gpu(kind) && !segment->start_ns && window->rows->coarse) { // before the first call
        segment->start_ns = window->samples.window.start_ns;
    }
    if (!is_on_gpu(kind) && segment->backlog.has_callback && gpui_works_on_host(window)) {
        segment->kind = kind = GPUI_SEGMENT_HOST;
        segment->backlog = (struct gpui_backlog){0};
    }
    double lost_ns = 0;
    if (!is_exchange(kind)) {
        if (concerns_copy(segment, kind)) {
            gpui_exposure_add(window, segment);
            lost_ns += gpui_link_contention_add(&pass->link, window, segment);
            kind = is_on_gpu(kind) ? kind : segment->kind;
        }
        lost_ns += gpui_gpu_contention_add(&pass->gpu, segment, kind);
        kind = is_on_gpu(kind) ? kind : segment->kind;
    }
    gpui_replay_add(&pass->replay, segment, kind, lost_ns);
    pass->lost_share =
        lost_ns > 0
            ? gpui_fmin(1, gpui_ratio(lost_ns, (double)(segment->end_ns - segment->start_ns)))
            : 0;
    bool is_kernel = kind == GPUI_SEGMENT_KERNEL;
    if (is_kernel || segment->submissions) {
        window->sums.launches += is_kernel ? 1 : segment->submissions;
        window->sums.launched_threads += (double)segment->work.threads;
    }
    if (is_kernel && pass->times_kernels && window->sums.steady_ns > 0) {
        uint64_t key = segment->work_kind == GPUI_WORK_GRAPH ? GPUI_GRAPH_KEY : segment->work.name;
        gpui_durations_add(&gpui_table_row(&window->rows->kernels, key)->times,
                           segment->work.span.duration_ns);
    }
    return kind;
}

static void charge_late_rank(struct pass *pass, const struct gpui_segment *segment,
                             double inside_ns) {
    struct gpui_rows *rows = pass->window.rows;
    const struct gpui_job *job = rows->profile->job_process->job;
    if (!pass->ranks) {
        pass->ranks =
            (struct gpui_host_process **)gpui_allocate(job->members.count, sizeof(void *));
    }
    struct gpui_host_process **late = &pass->ranks[segment->late];
    *late = *late ? *late
                  : gpui_process_of_rank(rows->process_table,
                                         job->members.items[segment->late]->process);
    gpui_charge(&pass->window.uses, *late, GPUI_PEERS, inside_ns, 0);
}

// `part` is what lies in the open window, and is not empty.
GPUI_ALWAYS_INLINE void book(struct pass *pass, const struct gpui_segment *segment,
                             enum gpui_segment_kind kind, struct gpui_interval part) {
    static const enum gpui_bucket buckets[] = {
        [GPUI_SEGMENT_KERNEL] = GPUI_BUCKET_KERNEL,
        [GPUI_SEGMENT_COPY] = GPUI_BUCKET_COPY,
        [GPUI_SEGMENT_QUEUED] = GPUI_BUCKET_QUEUED,
        [GPUI_SEGMENT_HOST] = GPUI_BUCKET_IN_CALL, // for sites; its time is divided later
        [GPUI_SEGMENT_WAIT] = GPUI_BUCKET_GPU_WAIT,
        [GPUI_SEGMENT_EXCHANGE] = GPUI_BUCKET_EXCHANGE,
        [GPUI_SEGMENT_PEER_WAIT] = GPUI_BUCKET_PEER_WAIT,
    };
    uint64_t inside_ns = part.end_ns - part.start_ns;
    if (gpui_has_looks_to_place(&pass->locks)) {
        gpui_place_lock_looks(&pass->locks, &pass->window, segment);
    }
    if (kind == GPUI_SEGMENT_PEER_WAIT) {
        charge_late_rank(pass, segment, (double)inside_ns);
    }
    if (kind == GPUI_SEGMENT_HOST || kind == GPUI_SEGMENT_WAIT ||
        (is_exchange(kind) && segment->in_mpi)) {
        gpui_host_time_add(&pass->host, segment, inside_ns);
    } else if (is_exchange(kind)) {
        pass->window.sums.nccl_ns += (double)inside_ns;
    }
    if (gpui_memory_may_cost(&pass->memory)) {
        gpui_memory_contention_add(&pass->memory, &pass->window, segment);
    }
    if (kind != GPUI_SEGMENT_HOST) {
        pass->window.sums.bucket_ns[buckets[kind]] += (double)inside_ns;
    }
    if (pass->side_threads.threads.count) {
        gpui_side_threads_add(&pass->side_threads, &pass->window, segment, part);
    }
    gpui_place_calls(&pass->call_sites, &pass->window, part, buckets[kind], pass->lost_share);
    gpui_place_samples(&pass->sample_sites, &pass->window, segment, buckets[kind]);
}

static void examine_part(struct pass *pass, struct gpui_segment *segment, uint64_t window_end_ns) {
    struct gpui_sums *sums = &pass->window.sums;
    bool is_long = segment->end_ns > window_end_ns && segment->end_ns != UINT64_MAX &&
                   segment->kind != GPUI_SEGMENT_HIDDEN;
    pass->long_segment.length_ns = 0;
    if (is_long) {
        gpui_begin_long_segment(&pass->long_segment, sums);
    }
    examine(pass, segment, segment->kind);
    if (is_long) {
        double length_ns = (double)(segment->end_ns - segment->start_ns);
        gpui_defer_long_segment(&pass->long_segment, sums, length_ns, pass->lost_share * length_ns);
    }
}

// Of any segment. Returns whether it is over by the window's end.
__attribute__((noinline)) static bool book_part(struct pass *pass, struct gpui_segment *segment,
                                                struct gpui_interval window) {
    uint64_t inside_ns =
        gpui_common_ns((struct gpui_interval){segment->start_ns, segment->end_ns}, window);
    bool starts_inside = segment->start_ns >= window.start_ns && segment->start_ns < window.end_ns;
    if (!pass->examined && (inside_ns || starts_inside)) {
        pass->examined = true;
        examine_part(pass, segment, window.end_ns);
    }
    if (inside_ns && pass->long_segment.length_ns > 0) {
        gpui_book_long_segment(&pass->long_segment, &pass->window.sums, (double)inside_ns);
    }
    if (inside_ns && segment->kind != GPUI_SEGMENT_HIDDEN) {
        uint64_t start_ns = gpui_max(segment->start_ns, window.start_ns);
        book(pass, segment, segment->kind, (struct gpui_interval){start_ns, start_ns + inside_ns});
    }
    bool is_over = segment->end_ns <= window.end_ns && segment->start_ns < window.end_ns;
    pass->examined &= !is_over;
    return is_over;
}

// The same for one of a common kind that lies within the window, with all else left out.
GPUI_ALWAYS_INLINE void book_whole(struct pass *pass, struct gpui_segment *segment,
                                   enum gpui_segment_kind kind) {
    struct gpui_interval whole = {segment->start_ns, segment->end_ns};
    book(pass, segment, examine(pass, segment, kind), whole);
}

__attribute__((noinline)) static void book_segments(struct pass *pass,
                                                    struct gpui_interval window) {
    struct gpui_segment *segment = pass->segment;
    for (;; segment = gpui_overlay_next(&pass->timeline)) {
        bool is_within = segment->start_ns > window.start_ns &&
                         segment->start_ns < segment->end_ns && segment->end_ns <= window.end_ns;
        if (is_within && segment->kind == GPUI_SEGMENT_KERNEL) {
            book_whole(pass, segment, GPUI_SEGMENT_KERNEL);
        } else if (is_within && segment->kind == GPUI_SEGMENT_QUEUED) {
            book_whole(pass, segment, GPUI_SEGMENT_QUEUED);
        } else if (is_within && segment->kind == GPUI_SEGMENT_HOST) {
            book_whole(pass, segment, GPUI_SEGMENT_HOST);
        } else if (!book_part(pass, segment, window)) {
            break;
        }
    }
    pass->segment = segment;
}

static void measure_window(struct pass *pass, struct gpui_interval when, enum gpui_row_kind kind) {
    struct gpui_open_window *window = &pass->window;
    struct gpui_rows *rows = window->rows;
    struct gpui_sums *sums = &window->sums;
    *sums = (struct gpui_sums){.time_ns = gpui_length_ns(when)};
    if (kind != GPUI_ODD_ROW) {
        struct gpui_progress progress = gpui_steps_within(&rows->steps, when, &pass->step);
        sums->steady_ns = sums->time_ns;
        sums->steps = progress.steps;
        sums->sync_ns = progress.blocked_ns;
        sums->pause_ns = progress.pause_ns;
    }
    gpui_samples_read(&window->samples, when);
    gpui_measure_activity(window);
    gpui_untraced_read(&window->untraced, rows->profile, &window->samples, &window->uses);
    window->threads.in_request = kind == GPUI_TAIL_ROW;
    gpui_job_threads_read(&window->threads, rows, &window->samples,
                          gpui_read_lock_looks(&pass->locks, window));
    gpui_mark_helpers(&pass->locks, &window->threads);
    gpui_side_threads_open_window(&pass->side_threads, window);
    gpui_memory_contention_open_window(&pass->memory, window);
    bool is_outside = gpui_is_outside(rows->profile->process);
    gpui_begin_samples(&pass->sample_sites, window);
    if (is_outside) {
        gpui_book_outside_gpu(&pass->outside, window, &pass->host);
    } else {
        gpui_gpu_contention_open_window(&pass->gpu);
        book_segments(pass, when);
    }
    gpui_finish_calls(&pass->call_sites, window);
    gpui_finish_samples(&pass->sample_sites, window);
    gpui_measure_host_time(&pass->host, window);
    gpui_measure_cores(window);
    gpui_measure_storage(window);
    gpui_charge_holders(&pass->locks, window);
    if (is_outside) {
        gpui_book_outside_turns(&pass->outside, window);
    } else {
        gpui_replay_window(&pass->replay, window);
        sums->saved_ns += pass->long_segment.moved_ns;
        pass->long_segment.moved_ns = 0;
    }
    gpui_measure_driver(&pass->driver, window);
    gpui_migrations_read(&pass->migrations, window, when.end_ns);
    gpui_measure_gpu_memory(&pass->memory, window);
    gpui_conditions_add(&sums->conditions, &rows->host, rows->profile, &window->samples,
                        sums->bucket_ns[GPUI_BUCKET_KERNEL] +
                            sums->bucket_ns[GPUI_BUCKET_GPU_WAIT]);
    gpui_take_out_windows(window);
    gpui_add_window(&pass->builder, rows, when, kind, sums, &window->uses);
    gpui_add_window_sites(&pass->builder, kind, &window->sites);
    gpui_site_times_clear(&window->sites);
    gpui_uses_clear(&window->uses);
}

static void measure(struct pass *pass, struct gpui_interval stretch, enum gpui_row_kind kind,
                    uint64_t window_ns) {
    for (uint64_t at_ns = stretch.start_ns; at_ns < stretch.end_ns; at_ns += window_ns) {
        measure_window(
            pass, (struct gpui_interval){at_ns, gpui_min(at_ns + window_ns, stretch.end_ns)}, kind);
    }
}

static void begin(struct pass *pass, struct gpui_interval span) {
    struct gpui_rows *rows = pass->window.rows;
    const struct gpui_profile *profile = rows->profile;
    rows->neighbours = gpui_find_neighbours(profile->process, span);
    rows->process_table = gpui_allocate(1, sizeof *rows->process_table);
    *rows->process_table = gpui_read_process_table(profile, &rows->neighbours, span);
    pass->gpu = gpui_gpu_contention_start(&pass->window, span.start_ns);
    if (gpui_is_outside(profile->process)) {
        pass->outside = gpui_outside_gpus_start(rows, span);
    }
    pass->memory = gpui_memory_contention_start(rows, span, pass->is_compared);
    pass->replay.memory = &pass->memory;
    pass->timeline = gpui_overlay_open(profile, rows->coarse);
    pass->segment = gpui_overlay_next(&pass->timeline);
    pass->window.samples = gpui_samples_open(rows->process_table);
    pass->window.callers = gpui_find_callers(profile);
    pass->builder.row_ns = gpui_max(WINDOW_NS, (span.end_ns - span.start_ns) / MAX_ROWS);
    gpui_migrations_read(&pass->migrations, &pass->window, span.start_ns);
}

static void finish(struct pass *pass) {
    struct gpui_rows *rows = pass->window.rows;
    gpui_close_rows(&pass->builder, rows);
    gpui_mark_heavy_collection(rows);
    gpui_table_rank(&rows->kernels);
    gpui_uses_free(&pass->window.uses);
    gpui_site_times_free(&pass->window.sites);
    gpui_overlay_close(&pass->timeline);
    gpui_samples_close(&pass->window.samples);
    gpui_job_threads_free(&pass->window.threads);
    free((void *)pass->ranks);
    gpui_untraced_free(&pass->window.untraced);
    gpui_gpu_contention_free(&pass->gpu);
    gpui_outside_gpus_free(&pass->outside, rows);
    free(pass->link.rivals.items);
    gpui_driver_contention_free(&pass->driver);
    gpui_side_threads_free(&pass->side_threads);
    gpui_lock_contention_free(&pass->locks);
    gpui_memory_contention_free(&pass->memory);
    gpui_replay_free(&pass->replay);
    gpui_callers_free(&pass->window.callers);
    free(pass->sample_sites.looks.items);
}

static void measure_all(struct pass *pass) {
    const struct gpui_steps *steps = &pass->window.rows->steps;
    struct gpui_interval span = gpui_steady_span(steps);
    begin(pass, span);
    uint64_t window_ns = gpui_max(WINDOW_NS, (span.end_ns - span.start_ns) / MAX_WINDOWS);
    if (gpui_is_outside(pass->window.rows->profile->process)) {
        window_ns = gpui_max(window_ns, gpui_min(pass->builder.row_ns, OUTSIDE_WINDOW_NS));
    }
    uint64_t done_ns = span.start_ns;
    for (size_t i = 0; i < steps->steady.count; i++) {
        struct gpui_interval steady = steps->steady.items[i];
        measure(pass, (struct gpui_interval){done_ns, steady.start_ns}, GPUI_ODD_ROW, window_ns);
        for (size_t j = 0; j < steps->slowest.count; j++) { // requests have one steady interval
            struct gpui_interval slow = steps->slowest.items[j];
            slow.start_ns = gpui_max(slow.start_ns, steady.start_ns);
            measure(pass, (struct gpui_interval){steady.start_ns, slow.start_ns}, GPUI_STEADY_ROW,
                    window_ns);
            measure(pass, slow, GPUI_TAIL_ROW, window_ns);
            steady.start_ns = gpui_max(slow.start_ns, slow.end_ns);
        }
        measure(pass, steady, GPUI_STEADY_ROW, window_ns);
        done_ns = steady.end_ns;
    }
    finish(pass);
}

// It takes over `timed`, which may be NULL.
static struct gpui_rows *measure_rows(const struct gpui_profile *profile, struct gpui_steps steps,
                                      const struct gpui_profile *other, bool times_kernels,
                                      bool coarse, struct gpui_rows *timed) {
    struct gpui_rows *rows = gpui_allocate(1, sizeof *rows);
    rows->profile = profile;
    rows->steps = steps;
    rows->coarse = coarse;
    if (timed) {
        gpui_attach_timed_rows(rows, timed);
    }
    rows->launch_cost_ns =
        other && gpui_has_summaries(other->process) ? gpui_whole_cost_ns(profile) : 0;
    rows->graph_cost_ns = other ? gpui_whole_graph_cost_ns(profile, other) : 0;
    rows->machine = gpui_find_machine(profile->process);
    rows->mapped = gpui_time_mapped(profile, &rows->steps, other);
    struct pass *pass = gpui_allocate(1, sizeof *pass);
    pass->window.rows = rows;
    pass->is_compared = other != NULL;
    pass->times_kernels = times_kernels;
    rows->last_refusal = gpui_find_last_refusal(profile, &rows->steps);
    if (rows->steps.steady_count) {
        measure_all(pass);
    }
    gpui_migrations_read(&pass->migrations, &pass->window, UINT64_MAX);
    gpui_cursor_close(pass->migrations.cursor);
    free(pass);
    return rows;
}

struct gpui_rows *gpui_measure_rows(const struct gpui_profile *profile, struct gpui_period period,
                                    const struct gpui_profile *other) {
    bool coarse = !profile->has_gpu_times || (other && !other->has_gpu_times);
    struct gpui_interval part = gpui_timed_part(profile);
    struct gpui_rows *timed = NULL;
    if (coarse && part.end_ns && (!other || gpui_timed_part(other).end_ns)) {
        struct gpui_steps steps = gpui_measure_steps(profile, period);
        gpui_restrict_steps(&steps, &(gpui_intervals){&part, 1, 1});
        timed = measure_rows(profile, steps, other, other != NULL, false, NULL);
    }
    return measure_rows(profile, gpui_measure_steps(profile, period), other, other != NULL, coarse,
                        timed);
}

struct gpui_rows *gpui_measure_rows_within(const struct gpui_profile *profile,
                                           struct gpui_period period, const gpui_intervals *times) {
    struct gpui_steps steps = gpui_measure_steps(profile, period);
    gpui_restrict_steps(&steps, times);
    return measure_rows(profile, steps, NULL, true, !profile->has_gpu_times, NULL);
}
