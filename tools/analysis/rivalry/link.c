#include "tools/analysis/rivalry/link.h"

#include <math.h>
#include <string.h>

#include "common/system/clock.h"
#include "tools/analysis/wiring.h"

// A copy starts within about 10 us of being ready.
#define MIN_DELAY_NS (50.0 * GPUI_US)

// A copy's time varies this much by itself.
#define COPY_VARIATION 1.15

// Under constant contention no copy is slower than the run's fastest. Suspects are charged this
// share of its time even so, to be at hand if a baseline shows a loss.
#define TOKEN_SHARE 0.01

static uint64_t copies_key(uint64_t device, enum gpui_direction direction) {
    return device * GPUI_DIRECTIONS + direction;
}

static void guess_copies(struct gpui_process *process) {
    struct gpui_backlog backlog = {0};
    struct gpui_cursor *cursor = gpui_cursor_open(process, GPUI_CALL_MASK, 0);
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor));) {
        const struct gpui_call *call = &event->fields.call;
        enum gpui_op op = gpui_op_of(process, call);
        gpui_backlog_add(&backlog, op, call);
        uint64_t copying_ns = gpui_copying_within_ns(&backlog, call->span.duration_ns);
        if (copying_ns && gpui_call_blocked(op, call) &&
            call->device < process->names.devices.count) {
            gpui_span_log_add(
                gpui_extracted_log(process,
                                   copies_key(call->device, gpui_backlog_direction(&backlog))),
                (struct gpui_logged_span){call->span.start_ns, call->span.start_ns + copying_ns,
                                          0});
        }
    }
    gpui_cursor_close(cursor);
}

static void extract_copies(struct gpui_process *process) {
    if (!process->work_end_ns) {
        guess_copies(process);
        return;
    }
    struct gpui_cursor *cursor = gpui_cursor_open(process, 1 << GPUI_WORK_COPY, 0);
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor));) {
        const struct gpui_work *work = &event->fields.work;
        enum gpui_direction direction = gpui_direction_of(work);
        if (work->device < process->names.devices.count &&
            (direction == GPUI_UPLOAD || direction == GPUI_DOWNLOAD)) {
            gpui_span_log_add(
                gpui_extracted_log(process, copies_key(work->device, direction)),
                (struct gpui_logged_span){work->span.start_ns, gpui_span_end(work->span), 0});
        }
    }
    gpui_cursor_close(cursor);
}

static void add_rivals(struct gpui_link_rivalry *rivalry, const struct gpui_witness *witness) {
    struct gpui_process *process = witness->process;
    for (uint64_t device = 1; device < process->names.devices.count; device++) {
        for (enum gpui_direction direction = GPUI_UPLOAD; direction <= GPUI_DOWNLOAD; direction++) {
            const struct gpui_span_log *copies =
                gpui_extract(process, extract_copies, copies_key(device, direction));
            if (copies) {
                *GPUI_APPEND(rivalry->rivals) =
                    (struct gpui_link_rival){.actor = witness->actor,
                                             .device = &process->names.devices.items[device],
                                             .direction = direction,
                                             .guessed = !process->work_end_ns,
                                             .copies.events.log = copies};
            }
        }
    }
}

// Not until a copy is large enough to have any.
static void find_rivals(struct gpui_link_rivalry *rivalry, const struct gpui_cast *cast) {
    if (rivalry->knows_rivals) {
        return;
    }
    gpui_extract_from_neighbours(cast, extract_copies);
    for (size_t i = 0; i < cast->witnesses.count; i++) {
        if (cast->witnesses.items[i].actor != cast->job) {
            add_rivals(rivalry, &cast->witnesses.items[i]);
        }
    }
    rivalry->knows_rivals = true;
}

struct overlaps {
    double same_gpu_ns;
    double other_gpu_ns;
    int sharers; // on the same GPU
};

// GPUs under different host bridges have no link in common.
static bool may_share_path(const struct gpui_machine *machine, const struct gpui_device *own,
                           const struct gpui_device *other) {
    const struct gpui_machine_gpu *a = gpui_wiring_of(machine, own);
    const struct gpui_machine_gpu *b = gpui_wiring_of(machine, other);
    return !a || !b || a->pairs[b - machine->gpus].path < GPUI_PATH_NODE;
}

// That of its copy, which a wait with no GPU times does not have.
static uint64_t device_of(const struct gpui_segment *segment) {
    return segment->kind == GPUI_SEGMENT_WAIT ? segment->device : segment->work.device;
}

static struct overlaps ask_rivals(struct gpui_link_rivalry *rivalry,
                                  const struct gpui_segment *segment,
                                  enum gpui_direction direction) {
    const struct gpui_device *device =
        gpui_device_of(&rivalry->summary->process->names, device_of(segment));
    struct overlaps sum = {0};
    for (size_t i = 0; i < rivalry->rivals.count; i++) {
        struct gpui_link_rival *rival = &rivalry->rivals.items[i];
        rival->latest_ns =
            device && rival->direction == direction
                ? gpui_overlap_during(&rival->copies,
                                      (struct gpui_interval){segment->start_ns, segment->end_ns})
                : 0;
        if (rival->latest_ns > 0 && !may_share_path(rivalry->machine, device, rival->device)) {
            rival->latest_ns = 0;
        }
        if (device && rival->latest_ns > 0) {
            rival->same_gpu = strcmp(rival->device->uuid, device->uuid) == 0;
            *(rival->same_gpu ? &sum.same_gpu_ns : &sum.other_gpu_ns) += rival->latest_ns;
            sum.sharers += rival->same_gpu;
        }
    }
    return sum;
}

static double charge(const struct gpui_link_rivalry *rivalry, bool same_gpu, double lost_ns,
                     double all_ns, bool timed) {
    lost_ns = fmin(lost_ns, all_ns);
    for (size_t i = 0; lost_ns > 0 && i < rivalry->rivals.count; i++) {
        const struct gpui_link_rival *rival = &rivalry->rivals.items[i];
        if (rival->same_gpu == same_gpu) {
            gpui_charge(rival->actor, GPUI_LINK, lost_ns * rival->latest_ns / all_ns,
                        !same_gpu || rival->guessed || !timed);
        }
    }
    return lost_ns;
}

// Of the segment, which is the part of a copy that nothing else of the job's hid.
static double stretch_ns(struct gpui_link_rivalry *rivalry, const struct gpui_segment *segment,
                         struct overlaps overlaps) {
    const struct gpui_work *work = &segment->work;
    double length_ns = (double)(segment->end_ns - segment->start_ns);
    double duration_ns = (double)work->span.duration_ns;
    double fastest_ns = gpui_fastest_copy_ns(rivalry->summary, work);
    double overlap_ns = fmin(overlaps.same_gpu_ns, length_ns);
    rivalry->bytes[gpui_direction_of(work)] += (double)work->bytes * length_ns / duration_ns;
    rivalry->time_ns[gpui_direction_of(work)] += length_ns;
    rivalry->overlapped_ns += overlap_ns;
    // Under constant contention even its fastest run was slowed, so at least a fair share is lost.
    double fair_ns = overlap_ns * overlaps.sharers / (overlaps.sharers + 1);
    return fmax(fair_ns, duration_ns > COPY_VARIATION * fastest_ns
                             ? length_ns * (1 - fastest_ns / duration_ns)
                             : 0);
}

static bool meets_strangers(const struct gpui_cast *cast, const gpui_strangers *strangers,
                            uint64_t device, double lost_ns) {
    const struct gpui_gpu_company *company = gpui_company_on(strangers, device);
    bool meets = company && (company->named.count || company->unnamed > 0);
    if (meets) {
        gpui_suspect_company(company, cast, GPUI_LINK, lost_ns);
    }
    return meets;
}

static void add_wait(struct gpui_link_rivalry *rivalry, const struct gpui_cast *cast,
                     const gpui_strangers *strangers, const struct gpui_segment *segment) {
    const struct gpui_backlog *backlog = &segment->backlog;
    enum gpui_direction direction = gpui_backlog_direction(backlog);
    uint64_t length_ns = segment->end_ns - segment->start_ns;
    struct gpui_link_waits *waits = &rivalry->waits;
    waits->bytes += backlog->awaited ? (double)backlog->bytes[direction] : 0;
    waits->all_ns += (double)length_ns;
    double overlapped_ns = charge(rivalry, true, (double)gpui_copying_within_ns(backlog, length_ns),
                                  ask_rivals(rivalry, segment, direction).same_gpu_ns, false);
    waits->overlapped_ns += overlapped_ns;
    if (gpui_is_all_copies(backlog)) {
        double left_ns = (double)length_ns - overlapped_ns;
        waits->copies_only_ns += (double)length_ns;
        waits->stranger_ns +=
            meets_strangers(cast, strangers, segment->device, left_ns) ? left_ns : 0;
    }
}

void gpui_link_rivalry_add(struct gpui_link_rivalry *rivalry, const struct gpui_cast *cast,
                           const gpui_strangers *strangers, const struct gpui_segment *segment) {
    if (gpui_backlog_direction(&segment->backlog) != GPUI_NO_CROSSING) {
        find_rivals(rivalry, cast);
        add_wait(rivalry, cast, strangers, segment);
        return;
    }
    bool copying = segment->kind == GPUI_SEGMENT_COPY;
    double length_ns = (double)(segment->end_ns - segment->start_ns);
    if (!gpui_fills_link(&segment->work) ||
        !(copying || (segment->kind == GPUI_SEGMENT_QUEUED && length_ns > MIN_DELAY_NS))) {
        return;
    }
    find_rivals(rivalry, cast);
    struct overlaps overlaps = ask_rivals(rivalry, segment, gpui_direction_of(&segment->work));
    struct gpui_link_loss *loss = copying ? &rivalry->stretched : &rivalry->queued;
    double left_ns = copying ? stretch_ns(rivalry, segment, overlaps) : length_ns;

    double lost_ns = charge(rivalry, true, left_ns, overlaps.same_gpu_ns, true);
    loss->traced_ns += lost_ns;
    left_ns -= lost_ns;
    if (copying) { // another GPU has engines of its own, so nothing queues behind its copies
        rivalry->other_gpu_overlapped_ns += fmin(overlaps.other_gpu_ns, length_ns);
        left_ns = lost_ns > 0 ? left_ns : fmax(left_ns, TOKEN_SHARE * length_ns);
        lost_ns = charge(rivalry, false, left_ns, overlaps.other_gpu_ns, true);
        loss->other_gpu_ns += lost_ns;
        left_ns -= lost_ns;
    }
    if (meets_strangers(cast, strangers, segment->work.device, left_ns)) {
        rivalry->had_strangers = true;
        loss->stranger_ns += left_ns;
    }
}

void gpui_link_rivalry_finish(struct gpui_link_rivalry *rivalry, const struct gpui_cast *cast) {
    gpui_charge_strangers(cast, GPUI_LINK,
                          rivalry->stretched.stranger_ns + rivalry->queued.stranger_ns +
                              rivalry->waits.stranger_ns,
                          false);
    free(rivalry->rivals.items);
    rivalry->rivals.items = NULL;
    rivalry->rivals.count = 0;
}
