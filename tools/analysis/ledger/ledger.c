#include "tools/analysis/ledger/ledger.h"

#include <math.h>

#include "common/system/clock.h"
#include "tools/analysis/host/topology.h"
#include "tools/analysis/jobs/job.h"
#include "tools/analysis/ledger/overlay.h"

// Many ticks of the kernel's counters, yet short enough to follow a neighbour that comes and goes.
#define WINDOW_NS (100 * GPUI_MS)

// Bounds the work on a run that idles for days, or whose times are damaged.
enum {
    MAX_WINDOWS = GPUI_LARGE_BOUND(1 << 22)
};

struct pass {
    struct gpui_ledger *ledger;
    struct gpui_overlay *timeline;
    struct gpui_segment *segment; // the first that is not yet over
    bool examined;
    struct gpui_host_time host;
    struct gpui_window_samples samples;
    struct gpui_job_threads job_threads;
    gpui_untraced_clients untraced;
    size_t block;
    struct gpui_host_process **ranks; // by their place in the job, once met
    double in_mpi_ns;                 // these two: of the open window
    double mpi_transfer_ns;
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

static bool is_exchange(const struct gpui_segment *segment) {
    return segment->kind == GPUI_SEGMENT_EXCHANGE || segment->kind == GPUI_SEGMENT_PEER_WAIT;
}

// What is judged by the whole segment, once, however many windows it spans.
static void examine(struct pass *pass) {
    struct gpui_segment *segment = pass->segment;
    pass->examined = true;
    if (is_exchange(segment)) {
        return;
    }
    gpui_exposure_add(&pass->ledger->exposure, pass->ledger->profile, segment);
    gpui_link_contention_add(&pass->ledger->link, pass->ledger->process_table, &pass->untraced,
                             segment);
    gpui_gpu_contention_add(&pass->ledger->gpu, &pass->untraced, segment);
    if (segment->kind == GPUI_SEGMENT_KERNEL) {
        uint64_t key = segment->work_kind == GPUI_WORK_GRAPH ? GPUI_GRAPH_KEY : segment->work.name;
        gpui_durations_add(&gpui_table_row(&pass->ledger->kernels, key)->times,
                           segment->work.span.duration_ns);
    }
}

static void book_exchange(struct pass *pass, double inside_ns) {
    const struct gpui_segment *segment = pass->segment;
    struct gpui_ledger *ledger = pass->ledger;
    *(segment->in_mpi ? &pass->in_mpi_ns : &ledger->nccl_ns) += inside_ns;
    if (segment->kind == GPUI_SEGMENT_EXCHANGE) {
        pass->mpi_transfer_ns += segment->in_mpi ? inside_ns : 0;
        return;
    }
    const struct gpui_job *job = ledger->profile->job_process->job;
    if (!pass->ranks) {
        pass->ranks =
            (struct gpui_host_process **)gpui_allocate(job->members.count, sizeof(void *));
    }
    struct gpui_host_process **late = &pass->ranks[segment->late];
    *late = *late ? *late
                  : gpui_process_of_rank(ledger->process_table,
                                         job->members.items[segment->late]->process);
    gpui_charge(*late, GPUI_PEERS, inside_ns, 0);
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
        pass->ledger->bucket_ns[buckets[kind]] += (double)inside_ns;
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

static void book_host_time(struct pass *pass, double blocked_ns) {
    struct gpui_ledger *ledger = pass->ledger;
    gpui_job_threads_read(&pass->job_threads, &pass->samples);
    struct gpui_loader_window loaders = gpui_follow_loaders(&pass->job_threads);
    struct gpui_submitters submitters = gpui_host_time_close_window(
        &pass->host, &pass->samples, &pass->job_threads, &loaders, blocked_ns + pass->in_mpi_ns);
    move_starved_transfer(pass, &submitters);
    for (int bucket = 0; bucket < GPUI_BUCKETS; bucket++) {
        ledger->bucket_ns[bucket] += submitters.bucket_ns[bucket];
    }
    ledger->request_ns += submitters.request_ns;
    ledger->input_ns += submitters.input_ns;
    ledger->blocked_ns[GPUI_BUCKET_STORAGE] += submitters.waits_ns[GPUI_WAIT_STORAGE];
    ledger->blocked_ns[GPUI_BUCKET_NETWORK] += submitters.waits_ns[GPUI_WAIT_NETWORK];
    gpui_loaders_add(&ledger->loaders, &loaders, pass->job_threads.throttled_share,
                     submitters.bucket_ns[GPUI_BUCKET_LOADER]);
    gpui_core_contention_add(&ledger->cores, &pass->samples, &pass->job_threads, &submitters);
    gpui_storage_contention_add(&ledger->storage, &pass->samples, &pass->job_threads,
                                submitters.waits_ns[GPUI_WAIT_STORAGE] +
                                    loaders.state_ns[GPUI_BUCKET_STORAGE]);
}

static double gpu_time_ns(const struct gpui_ledger *ledger) {
    return ledger->bucket_ns[GPUI_BUCKET_KERNEL] + ledger->bucket_ns[GPUI_BUCKET_GPU_WAIT];
}

static void fill_window(struct pass *pass, struct gpui_interval window) {
    struct gpui_ledger *ledger = pass->ledger;
    gpui_samples_read(&pass->samples, window);
    gpui_untraced_read(&pass->untraced, ledger->profile, &pass->samples);
    gpui_gpu_contention_add_window(&ledger->gpu, &pass->untraced);
    double before_ns = gpu_time_ns(ledger);
    book_segments(pass, window);
    struct gpui_progress progress = gpui_steps_within(&ledger->steps, window, &pass->block);
    book_host_time(pass, progress.blocked_ns);
    gpui_driver_contention_add(&ledger->driver, &pass->samples);
    gpui_conditions_add(&ledger->conditions, ledger->profile, &pass->samples,
                        gpu_time_ns(ledger) - before_ns, progress.steps);
}

static struct pass begin(struct gpui_ledger *ledger, const gpui_processes *run) {
    const struct gpui_profile *profile = ledger->profile;
    struct gpui_interval span = gpui_steady_span(&ledger->steps);
    ledger->neighbours = find_neighbours(profile->process, run, span);
    ledger->process_table = gpui_allocate(1, sizeof *ledger->process_table);
    *ledger->process_table = gpui_read_process_table(profile, &ledger->neighbours, span);
    ledger->gpu = gpui_gpu_contention_start(profile, ledger->process_table, span.start_ns,
                                            (double)ledger->steps.steady_ns);
    ledger->link = (struct gpui_link_contention){.profile = profile, .machine = ledger->machine};
    ledger->driver = gpui_driver_contention_start(profile, span.start_ns);
    struct pass pass = {.ledger = ledger,
                        .timeline = gpui_overlay_open(profile, ledger->coarse),
                        .samples = gpui_samples_open(ledger->process_table, span.start_ns),
                        .job_threads.profile = profile};
    pass.segment = gpui_overlay_next(pass.timeline);
    return pass;
}

static void finish(struct pass *pass) {
    struct gpui_ledger *ledger = pass->ledger;
    gpui_host_time_finish(&pass->host);
    gpui_overlay_close(pass->timeline);
    gpui_samples_close(&pass->samples);
    gpui_job_threads_free(&pass->job_threads);
    free((void *)pass->ranks);
    gpui_untraced_free(&pass->untraced);
    gpui_gpu_contention_finish(&ledger->gpu);
    gpui_link_contention_finish(&ledger->link, ledger->process_table);
    gpui_driver_contention_finish(&ledger->driver);
    gpui_storage_contention_finish(&ledger->storage, ledger->process_table);
    gpui_table_rank(&ledger->kernels);
}

struct gpui_ledger gpui_draw_ledger(const struct gpui_profile *profile, struct gpui_steps steps,
                                    bool coarse, const gpui_processes *run) {
    struct gpui_ledger ledger = {
        .profile = profile, .steps = steps, .coarse = coarse, .units = (double)steps.steady_count};
    ledger.machine = gpui_find_machine(profile->process, run);
    gpui_exposure_add_migrations(&ledger.exposure, profile->process, &steps);
    if (!steps.steady_count) {
        return ledger;
    }
    struct pass pass = begin(&ledger, run);
    uint64_t window_ns = gpui_max(WINDOW_NS, steps.steady_ns / MAX_WINDOWS);
    for (size_t i = 0; i < steps.steady.count; i++) {
        struct gpui_interval steady = steps.steady.items[i];
        for (uint64_t at_ns = steady.start_ns; at_ns < steady.end_ns; at_ns += window_ns) {
            fill_window(&pass,
                        (struct gpui_interval){at_ns, gpui_min(at_ns + window_ns, steady.end_ns)});
        }
    }
    finish(&pass);
    return ledger;
}

void gpui_ledger_free(struct gpui_ledger *ledger) {
    gpui_steps_free(&ledger->steps);
    gpui_table_free(&ledger->kernels);
    gpui_mapped_kernels_free(&ledger->mapped);
    gpui_conditions_free(&ledger->conditions);
    if (ledger->process_table) {
        gpui_process_table_free(ledger->process_table);
    }
    free(ledger->process_table);
    free(ledger->neighbours.items);
    free(ledger->gpu.rivals.items);
}
