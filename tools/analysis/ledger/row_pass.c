#include "tools/analysis/ledger/row_pass.h"

#include <math.h>
#include <string.h>

#include "common/system/clock.h"
#include "tools/analysis/host/table_reader.h"
#include "tools/analysis/host/topology.h"
#include "tools/analysis/jobs/job.h"
#include "tools/analysis/ledger/activity.h"
#include "tools/analysis/ledger/overlay.h"
#include "tools/analysis/ledger/replay.h"
#include "tools/analysis/steps/step_timing.h"

// Many ticks of the kernel's counters, yet short enough to follow a neighbour that comes and goes.
#define WINDOW_NS (100 * GPUI_MS)

enum {
    // Bounds the work on a run that idles for days, or whose times are damaged.
    MAX_WINDOWS = GPUI_LARGE_BOUND(1 << 22),
    // Bounds memory: in a longer run, a row has several windows.
    MAX_ROWS = GPUI_LARGE_BOUND(4096),
};

struct pass {
    struct gpui_rows *rows;
    struct gpui_row_builder builder;
    struct gpui_sums sums; // these two: of the open window
    struct gpui_uses uses;
    bool is_steady;
    struct gpui_gpu_contention gpu;
    struct gpui_link_contention link;
    struct gpui_driver_contention driver;
    struct gpui_replay replay;
    struct gpui_migration_reader migrations;
    struct gpui_overlay *timeline;
    struct gpui_segment *segment; // the first that is not yet over
    bool examined;
    struct gpui_host_time host;
    struct gpui_window_samples samples;
    struct gpui_job_threads job_threads;
    gpui_untraced_clients untraced;
    struct gpui_step_cursor step;
    struct gpui_host_process **ranks; // by their place in the job, once met
    double in_mpi_ns;                 // these two: of the open window
    double mpi_transfer_ns;
};

static bool is_exchange(const struct gpui_segment *segment) {
    return segment->kind == GPUI_SEGMENT_EXCHANGE || segment->kind == GPUI_SEGMENT_PEER_WAIT;
}

// What is judged by the whole segment, once, however many windows it spans.
static void examine(struct pass *pass) {
    struct gpui_segment *segment = pass->segment;
    pass->examined = true;
    if (segment->backlog.has_callback &&
        gpui_works_on_host(&pass->job_threads, gpui_length_ns(pass->samples.window))) {
        segment->kind = GPUI_SEGMENT_HOST;
        segment->backlog = (struct gpui_backlog){0};
    }
    double lost_ns = 0;
    if (!is_exchange(segment)) {
        gpui_exposure_add(&pass->sums.exposure, pass->rows->profile, segment);
        lost_ns += gpui_link_contention_add(&pass->link, &pass->untraced, segment);
        lost_ns += gpui_gpu_contention_add(&pass->gpu, &pass->untraced, segment);
    }
    gpui_replay_add(&pass->replay, segment, lost_ns);
    bool is_kernel = segment->kind == GPUI_SEGMENT_KERNEL;
    if (is_kernel || (pass->rows->coarse && segment->submitting)) {
        pass->sums.launches++;
        pass->sums.launched_threads += (double)segment->work.threads;
    }
    if (is_kernel && pass->is_steady) {
        uint64_t key = segment->work_kind == GPUI_WORK_GRAPH ? GPUI_GRAPH_KEY : segment->work.name;
        gpui_durations_add(&gpui_table_row(&pass->rows->kernels, key)->times,
                           segment->work.span.duration_ns);
    }
}

static void book_exchange(struct pass *pass, double inside_ns) {
    const struct gpui_segment *segment = pass->segment;
    struct gpui_rows *rows = pass->rows;
    *(segment->in_mpi ? &pass->in_mpi_ns : &pass->sums.nccl_ns) += inside_ns;
    if (segment->kind == GPUI_SEGMENT_EXCHANGE) {
        pass->mpi_transfer_ns += segment->in_mpi ? inside_ns : 0;
        return;
    }
    const struct gpui_job *job = rows->profile->job_process->job;
    if (!pass->ranks) {
        pass->ranks =
            (struct gpui_host_process **)gpui_allocate(job->members.count, sizeof(void *));
    }
    struct gpui_host_process **late = &pass->ranks[segment->late];
    *late = *late ? *late
                  : gpui_process_of_rank(rows->process_table,
                                         job->members.items[segment->late]->process);
    gpui_charge(&pass->uses, *late, GPUI_PEERS, inside_ns, 0);
}

static void book(struct pass *pass, uint64_t inside_ns) {
    static const enum gpui_bucket buckets[] = {
        [GPUI_SEGMENT_KERNEL] = GPUI_BUCKET_KERNEL,
        [GPUI_SEGMENT_COPY] = GPUI_BUCKET_COPY,
        [GPUI_SEGMENT_QUEUED] = GPUI_BUCKET_QUEUED,
        [GPUI_SEGMENT_WAIT] = GPUI_BUCKET_GPU_WAIT,
        [GPUI_SEGMENT_EXCHANGE] = GPUI_BUCKET_EXCHANGE,
        [GPUI_SEGMENT_PEER_WAIT] = GPUI_BUCKET_PEER_WAIT,
    };
    enum gpui_segment_kind kind = pass->segment->kind;
    if (is_exchange(pass->segment)) {
        book_exchange(pass, (double)inside_ns);
    }
    if (kind == GPUI_SEGMENT_HOST || kind == GPUI_SEGMENT_WAIT || pass->segment->in_mpi) {
        gpui_host_time_add(&pass->host, pass->segment, inside_ns);
    }
    if (kind != GPUI_SEGMENT_HOST) {
        pass->sums.bucket_ns[buckets[kind]] += (double)inside_ns;
    }
}

static void book_segments(struct pass *pass, struct gpui_interval window) {
    for (;;) {
        const struct gpui_segment *segment = pass->segment;
        uint64_t inside_ns =
            gpui_common_ns((struct gpui_interval){segment->start_ns, segment->end_ns}, window);
        bool starts_inside =
            segment->start_ns >= window.start_ns && segment->start_ns < window.end_ns;
        if (!pass->examined && (inside_ns || starts_inside)) {
            examine(pass);
        }
        if (inside_ns && segment->kind != GPUI_SEGMENT_HIDDEN) {
            book(pass, inside_ns);
        }
        if (segment->end_ns > window.end_ns || segment->start_ns >= window.end_ns) {
            break;
        }
        pass->segment = gpui_overlay_next(pass->timeline);
        pass->examined = false;
    }
}

// Of the waiting for a core, only what the rest of the window has no room for is sure to have
// fallen into MPI calls: a thread that has just been woken seldom waits.
static void move_starved_transfer(struct pass *pass, struct gpui_submitters *submitters) {
    double elsewhere_ns = gpui_length_ns(pass->samples.window) - pass->in_mpi_ns;
    double starved_ns =
        pass->mpi_transfer_ns *
        fmin(1, gpui_ratio(fmax(0, submitters->runnable_ns - elsewhere_ns), pass->in_mpi_ns));
    submitters->bucket_ns[GPUI_BUCKET_EXCHANGE] -= starved_ns;
    submitters->bucket_ns[GPUI_BUCKET_RUNNABLE] +=
        starved_ns * (1 - pass->job_threads.throttled_share);
    submitters->bucket_ns[GPUI_BUCKET_THROTTLED] += starved_ns * pass->job_threads.throttled_share;
    pass->in_mpi_ns = 0;
    pass->mpi_transfer_ns = 0;
}

static void book_host_time(struct pass *pass) {
    struct gpui_rows *rows = pass->rows;
    struct gpui_sums *sums = &pass->sums;
    struct gpui_job_threads *threads = &pass->job_threads;
    struct gpui_loader_window loaders = gpui_follow_loaders(threads);
    struct gpui_submitters submitters = gpui_host_time_close_window(
        &pass->host, &pass->samples, threads, &loaders, sums->sync_ns + pass->in_mpi_ns);
    move_starved_transfer(pass, &submitters);
    for (int bucket = 0; bucket < GPUI_BUCKETS; bucket++) {
        sums->bucket_ns[bucket] += submitters.bucket_ns[bucket];
    }
    sums->request_ns = submitters.request_ns;
    sums->input_ns = submitters.input_ns;
    sums->blocked_ns[GPUI_BUCKET_STORAGE] = submitters.waits_ns[GPUI_WAIT_STORAGE];
    sums->blocked_ns[GPUI_BUCKET_NETWORK] = submitters.waits_ns[GPUI_WAIT_NETWORK];
    gpui_loaders_add(&sums->loaders, &rows->loader, &loaders, threads->throttled_share,
                     submitters.bucket_ns[GPUI_BUCKET_LOADER]);
    gpui_core_contention_add(&sums->cores, &pass->uses, &pass->samples, threads, &submitters);
    gpui_storage_contention_add(&sums->storage, &pass->uses, &pass->samples, threads,
                                submitters.waits_ns[GPUI_WAIT_STORAGE] +
                                    loaders.state_ns[GPUI_BUCKET_STORAGE]);
    rows->affinity = submitters.affinity ? submitters.affinity : rows->affinity;
    sums->saved_ns = gpui_replay_close_window(
        &pass->replay,
        (struct gpui_replay_window){submitters.on_core_ns, submitters.runnable_ns,
                                    submitters.slept_ns, submitters.slept_for_partner_ns},
        rows->coarse);
}

static void measure_window(struct pass *pass, struct gpui_interval window,
                           enum gpui_row_kind kind) {
    struct gpui_rows *rows = pass->rows;
    struct gpui_sums *sums = &pass->sums;
    *sums = (struct gpui_sums){.time_ns = gpui_length_ns(window)};
    pass->is_steady = kind != GPUI_ODD_ROW;
    if (pass->is_steady) {
        struct gpui_progress progress = gpui_steps_within(&rows->steps, window, &pass->step);
        sums->steady_ns = sums->time_ns;
        sums->steps = progress.steps;
        sums->sync_ns = progress.blocked_ns;
        sums->pause_ns = progress.pause_ns;
    }
    gpui_samples_read(&pass->samples, window);
    gpui_activity_add(&pass->uses, rows->profile, &pass->samples,
                      gpui_text(&rows->profile->process->names, rows->host.group.siblings),
                      sums->steps);
    gpui_untraced_read(&pass->untraced, rows->profile, &pass->samples, &pass->uses);
    gpui_gpu_contention_add_window(&pass->gpu, &pass->untraced, sums->time_ns);
    gpui_job_threads_read(&pass->job_threads, &pass->samples);
    book_segments(pass, window);
    book_host_time(pass);
    gpui_driver_contention_add(&pass->driver, &sums->driver, &pass->uses, &pass->samples);
    gpui_migrations_read(&pass->migrations, window.end_ns, sums->exposure.migrated);
    gpui_conditions_add(&sums->conditions, &rows->host, rows->profile, &pass->samples,
                        sums->bucket_ns[GPUI_BUCKET_KERNEL] +
                            sums->bucket_ns[GPUI_BUCKET_GPU_WAIT]);
    gpui_add_window(&pass->builder, rows, window, kind, sums, &pass->uses);
    gpui_uses_free(&pass->uses);
}

static void measure(struct pass *pass, struct gpui_interval stretch, enum gpui_row_kind kind,
                    uint64_t window_ns) {
    for (uint64_t at_ns = stretch.start_ns; at_ns < stretch.end_ns; at_ns += window_ns) {
        measure_window(
            pass, (struct gpui_interval){at_ns, gpui_min(at_ns + window_ns, stretch.end_ns)}, kind);
    }
}

static void begin(struct pass *pass, const gpui_processes *run, struct gpui_interval span) {
    struct gpui_rows *rows = pass->rows;
    const struct gpui_profile *profile = rows->profile;
    rows->neighbours = gpui_find_neighbours(profile->process, run, span);
    rows->process_table = gpui_allocate(1, sizeof *rows->process_table);
    *rows->process_table = gpui_read_process_table(profile, &rows->neighbours, span);
    pass->gpu = gpui_gpu_contention_start(profile, rows->process_table, span.start_ns,
                                          &pass->sums.gpu, &pass->uses);
    pass->link = (struct gpui_link_contention){.profile = profile,
                                               .machine = rows->machine,
                                               .process_table = rows->process_table,
                                               .sums = &pass->sums.link,
                                               .uses = &pass->uses};
    pass->driver = gpui_driver_contention_start(profile, span.start_ns);
    pass->timeline = gpui_overlay_open(profile, rows->coarse);
    pass->segment = gpui_overlay_next(pass->timeline);
    pass->samples = gpui_samples_open(rows->process_table);
    pass->job_threads.profile = profile;
    pass->builder.row_ns = gpui_max(WINDOW_NS, (span.end_ns - span.start_ns) / MAX_ROWS);
    gpui_migrations_read(&pass->migrations, span.start_ns, NULL);
}

static void finish(struct pass *pass) {
    struct gpui_rows *rows = pass->rows;
    gpui_close_rows(&pass->builder, rows);
    rows->gpu = pass->gpu.sharing;
    rows->disk = pass->job_threads.disk;
    rows->remote = pass->job_threads.remote;
    gpui_table_rank(&rows->kernels);
    gpui_host_time_finish(&pass->host);
    gpui_overlay_close(pass->timeline);
    gpui_samples_close(&pass->samples);
    gpui_job_threads_free(&pass->job_threads);
    free((void *)pass->ranks);
    gpui_untraced_free(&pass->untraced);
    gpui_gpu_contention_finish(&pass->gpu);
    free(pass->link.rivals.items);
    gpui_driver_contention_finish(&pass->driver);
    gpui_replay_free(&pass->replay);
}

static void measure_all(struct pass *pass, const gpui_processes *run) {
    const struct gpui_steps *steps = &pass->rows->steps;
    struct gpui_interval span = gpui_steady_span(steps);
    begin(pass, run, span);
    uint64_t window_ns = gpui_max(WINDOW_NS, (span.end_ns - span.start_ns) / MAX_WINDOWS);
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

struct gpui_rows *gpui_measure_rows(const struct gpui_profile *profile, struct gpui_period period,
                                    const gpui_processes *run, const struct gpui_profile *other) {
    struct gpui_rows *rows = gpui_allocate(1, sizeof *rows);
    rows->profile = profile;
    rows->steps = gpui_measure_steps(profile, period);
    rows->coarse = !profile->has_gpu_times || (other && !other->has_gpu_times);
    rows->machine = gpui_find_machine(profile->process, run);
    rows->mapped = gpui_time_mapped(profile, &rows->steps, other);
    struct pass *pass = gpui_allocate(1, sizeof *pass);
    pass->rows = rows;
    pass->migrations = gpui_migrations_open(profile->process);
    if (rows->steps.steady_count) {
        measure_all(pass, run);
    }
    gpui_migrations_read(&pass->migrations, UINT64_MAX, NULL);
    memcpy(rows->ever_migrated, pass->migrations.all, sizeof rows->ever_migrated);
    gpui_cursor_close(pass->migrations.cursor);
    free(pass);
    return rows;
}
