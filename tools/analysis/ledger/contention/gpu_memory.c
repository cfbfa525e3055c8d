#include "tools/analysis/ledger/contention/gpu_memory.h"

#include <math.h>

#include "tools/analysis/ledger/ledger.h"

// A batch of input is smaller than this beside all that a job keeps on the GPU.
#define MIN_OFFLOADED_SHARE 0.1

// A job that fits itself to the room leaves some spare to work in: a share of that room, or a fixed
// amount, which is less on a small GPU.
#define SPARE_SHARE 0.15
#define SPARE_BYTES 4e9
#define MAX_SPARE_GPU_SHARE 0.2

// A job that asks again within this long still wants the memory, and was not probing for room.
#define MAX_FALLBACK_NS (10 * GPUI_SECOND)

// A trace names a call when it is first made, so the names tell of more than a part of the run.
static bool has_asked(const struct gpui_profile *profile) {
    const struct gpui_process *process = profile->process;
    bool lacks_start = process->header.overwritten_until_ns || process->window.from_ns;
    bool asked = profile->allocations.told.count > 0;
    for (size_t i = 0; lacks_start && i < process->names.apis.count; i++) {
        asked |= process->names.apis.items[i].op == GPUI_OP_MEMORY_INFO;
    }
    return asked;
}

struct gpui_memory_contention
gpui_memory_contention_start(struct gpui_rows *rows, struct gpui_interval span, bool is_compared) {
    const struct gpui_allocations *allocations = &rows->profile->allocations;
    struct gpui_memory_contention contention = {
        .allocations = allocations, .coarse = rows->coarse, .has_chosen = has_asked(rows->profile)};
    contention.retries_unseen = gpui_may_retry_unseen(rows->profile);
    if (!is_compared && !contention.retries_unseen && !contention.has_chosen &&
        !allocations->refusals.count && !allocations->most_managed_bytes &&
        !allocations->reuploaded_bytes) {
        return contention;
    }
    contention.log = gpui_read_memory_log(rows->profile, rows->process_table, span);
    contention.is_forced = gpui_allocate(allocations->refusals.count + 1, sizeof(bool));
    for (size_t i = 0; i < allocations->refusals.count; i++) {
        const struct gpui_refusal *refusal = &allocations->refusals.items[i];
        struct gpui_memory_state state = gpui_memory_at_refusal(contention.log, refusal);
        contention.is_forced[i] = gpui_is_forced(refusal, &state);
    }
    return contention;
}

void gpui_memory_contention_free(struct gpui_memory_contention *contention) {
    gpui_memory_log_free(contention->log);
    free(contention->is_forced);
}

static struct gpui_memory_state fullest_gpu(const struct gpui_memory_contention *contention,
                                            const struct gpui_profile *profile, uint64_t time_ns) {
    struct gpui_memory_state fullest = {0};
    for (size_t i = 0; i < profile->devices.count; i++) {
        struct gpui_memory_state state =
            gpui_memory_at(contention->log, profile->devices.items[i], time_ns);
        fullest = !i || state.others_bytes > fullest.others_bytes ? state : fullest;
    }
    return fullest;
}

// Returns the latest that others forced, or NULL.
static const struct gpui_refusal *count_refusals(struct gpui_memory_contention *contention,
                                                 struct gpui_open_window *window) {
    struct gpui_gpu_memory_sums *sums = &window->sums.gpu_memory;
    struct gpui_interval when = window->samples.window;
    const struct gpui_refusal *latest = NULL;
    for (size_t *next = &contention->next_refusal;
         *next < contention->allocations->refusals.count &&
         contention->allocations->refusals.items[*next].time_ns < when.end_ns;
         ++*next) {
        const struct gpui_refusal *refusal = &contention->allocations->refusals.items[*next];
        contention->has_chosen |= contention->is_forced[*next];
        if (refusal->time_ns >= when.start_ns && contention->is_forced[*next]) {
            sums->refusals++;
            latest = refusal;
        } else if (refusal->time_ns >= when.start_ns) {
            sums->own_refusals++;
        }
    }
    return latest;
}

// From each refusal that it worked around, as in tiles or smaller batches, until the next.
static double fallback_ns(const struct gpui_memory_contention *contention, size_t first,
                          struct gpui_interval window) {
    const struct gpui_refusal *refusals = contention->allocations->refusals.items;
    double sum_ns = 0;
    for (size_t i = first;
         i < contention->next_refusal && i + 1 < contention->allocations->refusals.count; i++) {
        struct gpui_interval when = {refusals[i].time_ns, refusals[i + 1].time_ns};
        if (contention->is_forced[i] && refusals[i].bytes && refusals[i].went_on &&
            !refusals[i].is_met && gpui_length_ns(when) < MAX_FALLBACK_NS) {
            sum_ns += (double)gpui_common_ns(when, window);
        }
    }
    return sum_ns;
}

// Layers that go through one staging buffer show only in what a step uploads.
static double reuploaded_bytes(const struct gpui_rows *rows) {
    const struct gpui_allocations *allocations = &rows->profile->allocations;
    return fmax((double)allocations->reuploaded_bytes,
                gpui_ratio((double)allocations->all_reuploads_bytes, (double)rows->steps.count));
}

static double offloaded_share(const struct gpui_memory_state *state, double uploaded_bytes) {
    double room_bytes = state->all_bytes - state->others_bytes;
    double spare_bytes =
        fmax(SPARE_SHARE * room_bytes, fmin(SPARE_BYTES, MAX_SPARE_GPU_SHARE * state->all_bytes));
    double kept_bytes = fmax(0, state->own_bytes - GPUI_CONTEXT_BYTES);
    bool offloads = gpui_has_real_holders(state) &&
                    uploaded_bytes > MIN_OFFLOADED_SHARE * kept_bytes &&
                    state->own_bytes + uploaded_bytes + spare_bytes > room_bytes;
    return offloads ? fmin(1, state->others_bytes / uploaded_bytes) : 0;
}

void gpui_memory_contention_open_window(struct gpui_memory_contention *contention,
                                        struct gpui_open_window *window) {
    if (!contention->log) {
        return;
    }
    struct gpui_interval when = window->samples.window;
    size_t earlier = gpui_between(1, contention->next_refusal);
    const struct gpui_refusal *refusal = count_refusals(contention, window);
    window->sums.gpu_memory.fallback_ns = fallback_ns(contention, earlier, when);
    contention->state = refusal ? gpui_memory_at_refusal(contention->log, refusal)
                                : fullest_gpu(contention, window->rows->profile,
                                              when.start_ns / 2 + when.end_ns / 2);
    contention->offloaded_share =
        offloaded_share(&contention->state, reuploaded_bytes(window->rows));
}

// With no GPU times, a free that waited counts only for what one takes that does not.
static double forced_ns(const struct gpui_memory_contention *contention, struct gpui_interval when,
                        bool pauses) {
    const struct gpui_allocations *allocations = contention->allocations;
    double sum_ns = 0;
    for (size_t at = gpui_first_recovery(allocations, when.start_ns);
         at < allocations->recoveries.count &&
         allocations->recoveries.items[at].when.start_ns < when.end_ns;
         at++) {
        struct gpui_recovery recovery = allocations->recoveries.items[at];
        if (contention->coarse && recovery.waiting_bytes) {
            recovery.when.start_ns =
                gpui_max(recovery.when.start_ns,
                         gpui_between(gpui_plain_free_ns(allocations, recovery.waiting_bytes),
                                      recovery.when.end_ns));
        }
        if (contention->is_forced[recovery.refusal] && recovery.is_pause == pauses) {
            sum_ns += (double)gpui_common_ns(recovery.when, when);
        }
    }
    return sum_ns;
}

double gpui_forced_calls_ns(const struct gpui_memory_contention *contention,
                            struct gpui_interval when) {
    return gpui_may_force_calls(contention) ? forced_ns(contention, when, false) : 0;
}

// Of a wait that is for kernels too, the uploads take what they do where the run has GPU times.
static double upload_share(const struct gpui_rows *rows, const struct gpui_segment *wait) {
    uint64_t length_ns = wait->end_ns - wait->start_ns;
    double copying_ns = (double)gpui_copying_within_ns(&wait->backlog, length_ns);
    const struct gpui_link_sums *timed = rows->timed ? &rows->timed->sums.link : NULL;
    if (timed && timed->bytes[GPUI_UPLOAD] > 0 && wait->backlog.has_kernels) {
        double bytes = (double)wait->backlog.bytes[gpui_backlog_direction(&wait->backlog)];
        copying_ns =
            fmin(copying_ns, bytes * timed->time_ns[GPUI_UPLOAD] / timed->bytes[GPUI_UPLOAD]);
    }
    return gpui_ratio(copying_ns, (double)length_ns);
}

// The driver stages pageable memory inside the call, before the GPU starts.
static double uploading_ns(const struct gpui_memory_contention *contention,
                           const struct gpui_rows *rows, const struct gpui_segment *segment,
                           double inside_ns) {
    if (segment->kind == GPUI_SEGMENT_WAIT) {
        return inside_ns * upload_share(rows, segment);
    }
    bool copies = segment->kind == GPUI_SEGMENT_COPY ||
                  (segment->submitting && segment->work_kind == GPUI_WORK_COPY);
    return copies && gpui_is_reuploaded(contention->allocations, segment->buffer) ? inside_ns : 0;
}

void gpui_memory_contention_add(const struct gpui_memory_contention *contention,
                                struct gpui_open_window *window,
                                const struct gpui_segment *segment) {
    struct gpui_gpu_memory_sums *sums = &window->sums.gpu_memory;
    struct gpui_interval inside = {gpui_max(segment->start_ns, window->samples.window.start_ns),
                                   gpui_min(segment->end_ns, window->samples.window.end_ns)};
    if (segment->kind == GPUI_SEGMENT_HOST && contention->allocations->recoveries.count) {
        sums->retry_ns += forced_ns(contention, inside, false);
        sums->pause_ns += forced_ns(contention, inside, true);
    }
    if (contention->offloaded_share > 0 && segment->kind != GPUI_SEGMENT_QUEUED) {
        double lost_ns = contention->offloaded_share *
                         uploading_ns(contention, window->rows, segment, gpui_length_ns(inside));
        bool is_staging = segment->kind == GPUI_SEGMENT_HOST;
        *(contention->has_chosen ? (is_staging ? &sums->staging_ns : &sums->upload_ns)
                                 : &sums->doubtful_ns) += lost_ns;
    }
}

// Pages that come to the GPU again, though the host did not take them, were evicted.
static void add_evictions(const struct gpui_memory_state *state, struct gpui_open_window *window) {
    struct gpui_gpu_memory_sums *sums = &window->sums.gpu_memory;
    const struct gpui_migrated *migrated = window->sums.exposure.migrated;
    double managed_bytes = (double)window->rows->profile->allocations.most_managed_bytes;
    double room_bytes = state->all_bytes - state->others_bytes - state->own_bytes;
    if (!gpui_has_real_holders(state) || managed_bytes <= fmax(0, room_bytes)) {
        return;
    }
    double share = fmin(1, state->others_bytes / (managed_bytes - room_bytes));
    sums->overfull_ns = share * window->sums.time_ns;
    if (window->rows->ever_migrated[GPUI_GPU_FAULTS].bytes > room_bytes) {
        double taken =
            gpui_ratio(migrated[GPUI_HOST_FAULTS].bytes, migrated[GPUI_GPU_FAULTS].bytes);
        sums->evicted_ns = share * fmax(0, 1 - taken) * migrated[GPUI_GPU_FAULTS].time_ns;
    }
}

static void add_holding(struct gpui_open_window *window, struct gpui_host_process *process,
                        double bytes) {
    if (bytes > 0) {
        struct gpui_activity *activity = &gpui_add_use(&window->uses, process)->activity;
        activity->gpu_byte_ns += bytes * window->sums.time_ns;
        activity->costly_gpu_byte_ns += bytes * gpui_lost_to_memory_ns(&window->sums.gpu_memory);
    }
}

void gpui_measure_gpu_memory(struct gpui_memory_contention *contention,
                             struct gpui_open_window *window) {
    const struct gpui_memory_state *state = &contention->state;
    struct gpui_gpu_memory_sums *sums = &window->sums.gpu_memory;
    if (!contention->log || (state->all_bytes <= 0 && state->others_bytes <= 0)) {
        return;
    }
    double time_ns = window->sums.time_ns;
    // A server that was refused waits for its next request, and not for room.
    sums->pause_ns = fmax(0, sums->pause_ns - window->sums.request_ns - window->sums.input_ns);
    add_evictions(state, window);
    if (contention->retries_unseen) {
        gpui_book_unseen_retries(&contention->in_driver, state, window);
    }
    sums->known_ns = time_ns;
    sums->all_byte_ns = state->all_bytes * time_ns;
    sums->own_byte_ns = state->own_bytes * time_ns;
    sums->others_byte_ns = state->others_bytes * time_ns;
    sums->chosen_ns = contention->has_chosen ? time_ns : 0;
    for (size_t i = 0; i < state->count; i++) {
        add_holding(window, state->holders[i].process, state->holders[i].bytes);
    }
    add_holding(window, window->rows->process_table->unnamed, state->hidden_bytes);
    if (!window->rows->short_device || gpui_lost_to_memory_ns(sums) > 0) {
        window->rows->short_device = state->device;
    }
}
