#include "tools/analysis/ledger/ledger.h"

#include <math.h>

#include "tools/analysis/ledger/contention/gpu.h"

// A thread that is woken gets its core within the scheduler's slice.
#define MAX_WAKING_NS (3.0 * GPUI_MS)

struct gpui_ledger gpui_empty_ledger(const struct gpui_rows *rows) {
    return (struct gpui_ledger){.rows = rows,
                                .profile = rows->profile,
                                .steps = &rows->steps,
                                .process_table = rows->process_table,
                                .coarse = rows->coarse};
}

void gpui_ledger_add_row(struct gpui_ledger *ledger, const struct gpui_ledger_row *row) {
    ledger->span.start_ns = ledger->span.end_ns ? ledger->span.start_ns : row->when.start_ns;
    ledger->span.end_ns = row->when.end_ns;
    gpui_add_up_row(ledger->rows, row, &ledger->sums, &ledger->uses);
}

// Any busy thread gets a little of the waiting, as if it were a loader. So do those that take the
// requests, of which the samples tell about half.
bool gpui_waits_for_loader(const struct gpui_ledger *ledger) {
    const struct gpui_profile *profile = ledger->profile;
    double handling = 2 * gpui_ratio((double)profile->handling_ns, gpui_working_ns(profile));
    return !gpui_has_thread_each(ledger->steps) &&
           ledger->sums.bucket_ns[GPUI_BUCKET_LOADER] >
               fmax(ledger->sums.pause_ns / 2,
                    fmax(GPUI_MIN_IDLE_SHARE, handling) * ledger->sums.time_ns);
}

// As far as the pauses have room. Returns how much it moved.
static double move_to_idle(struct gpui_sums *sums, enum gpui_bucket bucket, double most_ns) {
    double room_ns = sums->pause_ns - sums->bucket_ns[GPUI_BUCKET_IDLE];
    double moved_ns = fmax(0, fmin(fmin(most_ns, room_ns), sums->bucket_ns[bucket]));
    sums->bucket_ns[bucket] -= moved_ns;
    sums->bucket_ns[GPUI_BUCKET_IDLE] += moved_ns;
    return moved_ns;
}

// The pauses between requests are known exactly, and the samples tell how much of them was work on
// a request, as before its first call.
static void book_pauses(struct gpui_ledger *ledger) {
    struct gpui_sums *sums = &ledger->sums;
    double *bucket_ns = sums->bucket_ns;
    bucket_ns[GPUI_BUCKET_ASLEEP] += bucket_ns[GPUI_BUCKET_IDLE];
    bucket_ns[GPUI_BUCKET_IDLE] = 0;
    move_to_idle(sums, GPUI_BUCKET_ASLEEP, INFINITY);
    move_to_idle(sums, GPUI_BUCKET_UNSAMPLED, INFINITY);
    move_to_idle(sums, GPUI_BUCKET_LOADER, gpui_waits_for_loader(ledger) ? 0 : INFINITY);
    // Samples miss the sleep of threads that are awake together, or that live for one request.
    double together_ns = (ledger->steps->overlap - 1) * (sums->time_ns - sums->pause_ns);
    double missed_ns = gpui_has_thread_each(ledger->steps)
                           ? sums->pause_ns - bucket_ns[GPUI_BUCKET_IDLE]
                           : together_ns;
    // That sleep was booked like the time awake, and so partly as a wait for a core.
    double running = gpui_ratio(bucket_ns[GPUI_BUCKET_ON_CORE],
                                bucket_ns[GPUI_BUCKET_ON_CORE] + bucket_ns[GPUI_BUCKET_RUNNABLE]);
    missed_ns -= move_to_idle(sums, GPUI_BUCKET_ON_CORE, running * missed_ns);
    // Until its thread is woken, a request is still in the queue.
    double not_running_ns =
        sums->pause_ns - bucket_ns[GPUI_BUCKET_IDLE] - bucket_ns[GPUI_BUCKET_ON_CORE];
    sums->saved_ns -=
        move_to_idle(sums, GPUI_BUCKET_RUNNABLE,
                     fmax(missed_ns, fmin(not_running_ns, MAX_WAKING_NS * sums->steps)));
    ledger->units /= ledger->steps->overlap; // a moment counts for each request that is under way
}

void gpui_set_idle_time_aside(struct gpui_ledger *ledger) {
    if (gpui_has_requests(ledger->steps)) {
        book_pauses(ledger);
    }
    ledger->serves = true;
    ledger->idle_ns = ledger->sums.bucket_ns[GPUI_BUCKET_IDLE];
    ledger->sums.bucket_ns[GPUI_BUCKET_IDLE] = 0;
}

void gpui_settle_ledger(struct gpui_ledger *ledger, bool serves) {
    struct gpui_sums *sums = &ledger->sums;
    const struct gpui_steps *steps = ledger->steps;
    if (sums->time_ns <= 0) {
        return;
    }
    ledger->units = sums->steps > 0 ? sums->steps * sums->time_ns / sums->steady_ns
                                    : sums->time_ns * gpui_ratio((double)steps->steady_count,
                                                                 (double)steps->steady_ns);
    ledger->wall_ns = sums->time_ns;
    const struct gpui_link_sums *link = &sums->link;
    double untraced_link_ns = link->stretched.untraced_ns + link->queued.untraced_ns;
    ledger->unconfirmed_ns =
        gpui_settle_with_untraced(&sums->gpu, &ledger->uses, ledger->process_table,
                                  ledger->rows->gpu.side_by_side, sums->time_ns) +
        (gpui_met_untraced_copies(link) ? 0 : untraced_link_ns);
    gpui_charge_untraced(&ledger->uses, ledger->process_table, GPUI_LINK,
                         untraced_link_ns + link->waits.untraced_ns, false);
    gpui_settle_cores(&ledger->uses, GPUI_CORES);
    gpui_settle_cores(&ledger->uses, GPUI_LOADER_CORES);
    gpui_settle_storage(&sums->storage, &ledger->uses, ledger->process_table);
    if (serves) {
        gpui_set_idle_time_aside(ledger);
    }
}

struct gpui_ledger gpui_sum_rows(const struct gpui_rows *rows, struct gpui_selection selection,
                                 bool serves) {
    struct gpui_ledger ledger = gpui_empty_ledger(rows);
    for (size_t i = 0; i < rows->list.count; i++) {
        const struct gpui_ledger_row *row = &rows->list.items[i];
        if ((selection.kinds >> row->kind & 1) && row->when.start_ns >= selection.when.start_ns &&
            row->when.start_ns < selection.when.end_ns) {
            gpui_ledger_add_row(&ledger, row);
        }
    }
    gpui_settle_ledger(&ledger, serves);
    return ledger;
}

struct gpui_gpu_view gpui_slowest_gpu(const struct gpui_ledger *ledger) {
    struct gpui_gpu_view slowest = {0};
    for (size_t i = 0; i < ledger->rows->host.gpu_count; i++) {
        struct gpui_gpu_view gpu = {&ledger->rows->host.gpus[i], &ledger->sums.conditions.gpus[i]};
        if (gpu.state->device && gpu.sums->kernel_ns > 0 &&
            (!slowest.state || gpui_clock_mhz(gpu) < gpui_clock_mhz(slowest))) {
            slowest = gpu;
        }
    }
    return slowest;
}
