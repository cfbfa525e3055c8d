#include "tools/analysis/ledger/mapped.h"

#include <math.h>
#include <string.h>

#include "tools/analysis/scan/join.h"

enum {
    MAX_TALLIES = 1024
};

struct tally {
    struct gpui_mapped_kernel kernel;
    struct gpui_durations mapped;
    struct gpui_durations on_device;
    struct gpui_durations other_grids; // on the device; of the first tally with this name
    double copies_ns;
    double pageable_ns;   // of that
    uint64_t with_copies; // of the launches on the device
};

struct pass {
    GPUI_ARRAY(struct tally) tallies;
    struct gpui_intern index;
    struct gpui_intern by_name; // value: the first tally + 1
};

struct likeness {
    uint64_t name; // a hash, which is the same in every run
    uint64_t threads;
};

static struct likeness likeness_of(const struct gpui_process *process, uint64_t name,
                                   uint64_t threads) {
    const char *text = gpui_text(&process->names, name);
    return (struct likeness){gpui_hash(text, strlen(text)), threads};
}

static bool is_mapped(const struct gpui_process *process, const struct gpui_record *record) {
    const struct gpui_call *call = &record->fields.call;
    return call->source == GPUI_MEMORY_PINNED && gpui_op_of(process, call) == GPUI_OP_KERNEL;
}

static void find_launches(struct pass *pass, struct gpui_process *process,
                          const struct gpui_steps *steps) {
    size_t at = 0;
    struct gpui_cursor *cursor = gpui_cursor_open(process, 1 << GPUI_CALL_LAUNCH, 0);
    gpui_cursor_keep_only(cursor, is_mapped);
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor));) {
        const struct gpui_call *call = &event->fields.call;
        struct likeness likeness = likeness_of(process, call->name, gpui_threads_of(&call->shape));
        if (pass->tallies.count == MAX_TALLIES &&
            !gpui_intern_find(&pass->index, &likeness, sizeof likeness)) {
            continue;
        }
        struct tally *tally = GPUI_KEYED(pass->tallies, pass->index, &likeness, sizeof likeness);
        uint64_t *first = gpui_lookup(&pass->by_name, &likeness.name, sizeof likeness.name);
        *first = *first ? *first : pass->tallies.count;
        struct gpui_mapped_kernel *kernel = &tally->kernel;
        kernel->title = kernel->title ? kernel->title : gpui_kernel_title(process, call->name);
        kernel->buffer = call->object;
        kernel->bytes = call->bytes;
        kernel->launches++;
        while (at < steps->steady.count && steps->steady.items[at].end_ns <= call->span.start_ns) {
            at++;
        }
        kernel->steady_launches +=
            at < steps->steady.count && steps->steady.items[at].start_ns <= call->span.start_ns;
    }
    gpui_cursor_close(cursor);
}

static void add_other_grid(struct pass *pass, struct likeness likeness,
                           const struct gpui_work *work) {
    uint32_t id = gpui_intern_find(&pass->by_name, &likeness.name, sizeof likeness.name);
    if (id && pass->tallies.items) {
        gpui_durations_add(
            &pass->tallies.items[pass->by_name.entries[id - 1].value - 1].other_grids,
            work->span.duration_ns);
    }
}

// A launch on the device is charged with the uploads since the kernel before it, and the downloads
// until the next.
static void time_launches(struct pass *pass, struct gpui_process *process, bool mapped_too) {
    struct tally *last = NULL;
    bool last_had_copies = false;
    double uploads_ns = 0;
    double pageable_ns = 0;
    struct gpui_join join = gpui_join_open(process);
    for (const struct gpui_joined_work *joined; (joined = gpui_join_next(&join));) {
        const struct gpui_work *work = &joined->work;
        double copy_ns = (double)work->span.duration_ns;
        enum gpui_direction way = joined->kind == GPUI_WORK_COPY ? gpui_direction_of(work) : 0;
        double slow_ns = gpui_is_pageable(work->source, work->destination) ? copy_ns : 0;
        if (way == GPUI_UPLOAD) {
            uploads_ns += copy_ns;
            pageable_ns += slow_ns;
        } else if (way == GPUI_DOWNLOAD && last) {
            last->copies_ns += copy_ns;
            last->pageable_ns += slow_ns;
            last->with_copies += !last_had_copies && gpui_fills_link(work);
            last_had_copies |= gpui_fills_link(work);
        }
        if (joined->kind != GPUI_WORK_KERNEL) {
            continue;
        }
        struct likeness likeness = likeness_of(process, work->name, work->threads);
        uint32_t id = gpui_intern_find(&pass->index, &likeness, sizeof likeness);
        struct tally *tally = id && joined->call.correlation ? &pass->tallies.items[id - 1] : NULL;
        last = joined->call.buffer ? NULL : tally;
        if (last) {
            gpui_durations_add(&last->on_device, work->span.duration_ns);
            last_had_copies = uploads_ns > 0;
            last->copies_ns += uploads_ns;
            last->pageable_ns += pageable_ns;
            last->with_copies += last_had_copies;
        } else if (tally && mapped_too) {
            gpui_durations_add(&tally->mapped, work->span.duration_ns);
        } else if (!id && !mapped_too && joined->call.correlation && !joined->call.buffer) {
            add_other_grid(pass, likeness, work);
        }
        uploads_ns = 0;
        pageable_ns = 0;
    }
    gpui_join_close(&join);
}

// 0 if neither run made a large copy with such memory.
static double round_trip_ns(const struct gpui_profile *const *runs, size_t count, uint64_t bytes,
                            bool pageable) {
    double rates[GPUI_DIRECTIONS] = {0};
    for (size_t i = 0; i < count; i++) {
        const gpui_routes *routes = &runs[i]->transfers.routes;
        for (size_t j = 0; j < routes->count; j++) {
            const struct gpui_route *route = &routes->items[j];
            rates[route->direction] =
                fmax(rates[route->direction],
                     gpui_bytes_per_ns(pageable ? route->pageable : route->pinned));
        }
    }
    double best = fmax(rates[GPUI_UPLOAD], rates[GPUI_DOWNLOAD]);
    return gpui_ratio((double)bytes, rates[GPUI_UPLOAD] > 0 ? rates[GPUI_UPLOAD] : best) +
           gpui_ratio((double)bytes, rates[GPUI_DOWNLOAD] > 0 ? rates[GPUI_DOWNLOAD] : best);
}

static double median_ns(const struct gpui_durations *durations) {
    return durations->count ? gpui_durations_percentile_ns(durations, 0.5) : 0;
}

static void time_copies(struct tally *tally, const struct gpui_profile *const *runs, size_t count) {
    struct gpui_mapped_kernel *kernel = &tally->kernel;
    // Data that was copied once, for many launches, is no stand-in for a buffer that is shared.
    kernel->copies_seen = tally->with_copies * 2 > tally->on_device.count;
    if (kernel->copies_seen) {
        kernel->copy_ns = tally->copies_ns / (double)tally->with_copies;
        kernel->pageable_copies = tally->pageable_ns * 2 > tally->copies_ns;
        return;
    }
    kernel->copy_ns = round_trip_ns(runs, count, kernel->bytes, false);
    if (kernel->copy_ns <= 0) {
        kernel->copy_ns = round_trip_ns(runs, count, kernel->bytes, true);
        kernel->pageable_copies = kernel->copy_ns > 0;
    }
}

static int by_cost_falling(const void *left, const void *right) {
    const struct gpui_mapped_kernel *a = left;
    const struct gpui_mapped_kernel *b = right;
    int order = GPUI_ORDER((b->mapped_ns - b->device_ns) * (double)b->launches,
                           (a->mapped_ns - a->device_ns) * (double)a->launches);
    return order ? order : GPUI_ORDER(b->bytes * b->launches, a->bytes * a->launches);
}

gpui_mapped_kernels gpui_time_mapped(const struct gpui_profile *profile,
                                     const struct gpui_steps *steps,
                                     const struct gpui_profile *other) {
    gpui_mapped_kernels kernels = {0};
    if (!profile->transfers.mapped_launches) {
        return kernels;
    }
    const struct gpui_profile *runs[] = {profile, other};
    size_t run_count = other && other != profile ? 2 : 1;
    struct pass pass = {0};
    find_launches(&pass, profile->process, steps);
    for (size_t i = 0; i < run_count; i++) {
        if (!(runs[i]->process->header.flags & GPUI_NO_KERNEL_ARGUMENTS) || i == 0) {
            time_launches(&pass, runs[i]->process, i == 0);
        }
    }
    for (size_t i = 0; i < pass.tallies.count; i++) {
        struct tally *tally = &pass.tallies.items[i];
        struct gpui_mapped_kernel *kernel = &tally->kernel;
        kernel->profile = profile;
        kernel->mapped_ns = median_ns(&tally->mapped);
        // In the same run, another grid means other work; in a run made to compare with, the same
        // work.
        kernel->other_grid = !tally->on_device.count && tally->other_grids.count;
        kernel->device_ns = median_ns(kernel->other_grid ? &tally->other_grids : &tally->on_device);
        time_copies(tally, runs, run_count);
        *GPUI_APPEND(kernels) = *kernel;
        gpui_durations_free(&tally->mapped);
        gpui_durations_free(&tally->on_device);
        gpui_durations_free(&tally->other_grids);
    }
    free(pass.tallies.items);
    gpui_intern_free(&pass.index);
    gpui_intern_free(&pass.by_name);
    GPUI_SORT(kernels, by_cost_falling);
    return kernels;
}

void gpui_mapped_kernels_free(gpui_mapped_kernels *kernels) {
    for (size_t i = 0; i < kernels->count; i++) {
        free(kernels->items[i].title);
    }
    free(kernels->items);
}
