#include "tools/analysis/ledger/contention/link.h"

#include <math.h>
#include <string.h>

#include "tools/analysis/host/overlap.h"
#include "tools/analysis/host/topology.h"
#include "tools/analysis/ledger/ledger.h"
#include "tools/analysis/scan/call_reader.h"

// A copy starts within about 10 us of being ready.
#define MIN_DELAY_NS (50.0 * GPUI_US)

// Under constant contention no copy is slower than the run's fastest. Suspects are charged this
// share of its time even so, to be at hand if a baseline shows a loss.
#define TOKEN_SHARE 0.01

// A copy that has to wait to start has met another on its engine. Less of that, against the time
// of the copies, is no sign of an untraced one.
#define MIN_QUEUED_SHARE 0.03

// With no GPU times, work that moves this many bytes in a nanosecond is mostly its copies,
#define MIN_COPYING_RATE 10.0
// and it has met others' if it loses this much of its time.
#define MIN_SLOWER_SHARE 0.2

// One direction of one GPU of a traced neighbour.
struct gpui_link_rival {
    struct gpui_host_process *host_process;
    const struct gpui_device *device;
    enum gpui_direction direction;
    struct gpui_overlap copies;
    double latest_ns;
    bool same_gpu; // as the latest copy
    bool guessed;  // from its calls, since it has no GPU times
};

static uint64_t copies_key(uint64_t device, enum gpui_direction direction) {
    return device * GPUI_DIRECTIONS + direction;
}

static void guess_copies(struct gpui_process *process) {
    struct gpui_backlog backlog = {0};
    struct gpui_call_reader calls = gpui_call_reader_open(process, GPUI_CALL_MASK, 0);
    gpui_cursor_skip_kernel_details(calls.cursor, GPUI_CALL_LAUNCH);
    for (const struct gpui_event *event; (event = gpui_call_reader_next(&calls));) {
        const struct gpui_call *call = &event->fields.call;
        enum gpui_op op = gpui_read_op(&calls, call);
        gpui_backlog_add(&backlog, op, call);
        uint64_t copying_ns = gpui_copying_within_ns(&backlog, call->span.duration_ns);
        if (copying_ns && gpui_read_blocked(&calls, op, call) &&
            call->device < process->names.devices.count) {
            gpui_span_log_add(
                gpui_extracted_log(process->extracts,
                                   copies_key(call->device, gpui_backlog_direction(&backlog))),
                (struct gpui_logged_span){call->span.start_ns, call->span.start_ns + copying_ns,
                                          0});
        }
    }
    gpui_call_reader_close(&calls);
}

static bool has_timed_copies(const struct gpui_process *process) {
    return process->work_end_ns && !gpui_has_summaries(process);
}

static void extract_copies(struct gpui_process *process) {
    if (!has_timed_copies(process)) {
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
                gpui_extracted_log(process->extracts, copies_key(work->device, direction)),
                (struct gpui_logged_span){work->span.start_ns, gpui_span_end(work->span), 0});
        }
    }
    gpui_cursor_close(cursor);
}

static void add_rivals(struct gpui_link_contention *contention,
                       const struct gpui_host_trace *trace) {
    struct gpui_process *process = trace->process;
    for (uint64_t device = 1; device < process->names.devices.count; device++) {
        for (enum gpui_direction direction = GPUI_UPLOAD; direction <= GPUI_DOWNLOAD; direction++) {
            const struct gpui_span_log *copies =
                gpui_extract(process->extracts, extract_copies, copies_key(device, direction));
            if (copies) {
                *GPUI_PUSH(contention->rivals) =
                    (struct gpui_link_rival){.host_process = trace->host_process,
                                             .device = &process->names.devices.items[device],
                                             .direction = direction,
                                             .guessed = !has_timed_copies(process),
                                             .copies.events.log = copies};
            }
        }
    }
}

// Not until a copy is large enough to have any.
static void find_rivals(struct gpui_link_contention *contention,
                        const struct gpui_process_table *process_table) {
    gpui_extract_from_neighbours(process_table, extract_copies);
    for (size_t i = 0; i < process_table->traces.count; i++) {
        if (process_table->traces.items[i].host_process != process_table->job) {
            add_rivals(contention, &process_table->traces.items[i]);
        }
    }
    contention->knows_rivals = true;
}

struct overlaps {
    double same_gpu_ns;
    double other_gpu_ns;
    int sharers; // on the same GPU
};

// GPUs under different host bridges have no link in common.
static bool may_share_path(const struct gpui_machine *machine, const struct gpui_device *own,
                           const struct gpui_device *other) {
    const struct gpui_machine_gpu *a = gpui_topology_of(machine, own);
    const struct gpui_machine_gpu *b = gpui_topology_of(machine, other);
    return !a || !b || a->pairs[b - machine->gpus].path < GPUI_PATH_NODE;
}

static struct overlaps ask_rivals(struct gpui_link_contention *contention,
                                  const struct gpui_rows *rows, const struct gpui_segment *segment,
                                  enum gpui_direction direction) {
    if (!contention->knows_rivals) {
        find_rivals(contention, rows->process_table);
    }
    // That of its copy, which a wait with no GPU times does not have.
    uint64_t id = segment->kind == GPUI_SEGMENT_WAIT ? segment->device : segment->work.device;
    const struct gpui_device *device = gpui_device_of(&rows->profile->process->names, id);
    struct overlaps sum = {0};
    for (size_t i = 0; i < contention->rivals.count; i++) {
        struct gpui_link_rival *rival = &contention->rivals.items[i];
        rival->latest_ns =
            device && rival->direction == direction
                ? gpui_overlap_during(&rival->copies,
                                      (struct gpui_interval){segment->start_ns, segment->end_ns})
                : 0;
        if (rival->latest_ns > 0 && !may_share_path(rows->machine, device, rival->device)) {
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

static double charge(const struct gpui_link_contention *contention, struct gpui_uses *uses,
                     bool same_gpu, double lost_ns, double all_ns, bool timed) {
    lost_ns = fmin(lost_ns, all_ns);
    for (size_t i = 0; lost_ns > 0 && i < contention->rivals.count; i++) {
        const struct gpui_link_rival *rival = &contention->rivals.items[i];
        if (rival->same_gpu == same_gpu) {
            gpui_charge(uses, rival->host_process, GPUI_LINK, lost_ns * rival->latest_ns / all_ns,
                        !same_gpu || rival->guessed || !timed);
        }
    }
    return lost_ns;
}

// Of the segment, which is the part of a copy that nothing else of the job's hid.
static double stretch_ns(struct gpui_link_contention *contention, struct gpui_open_window *window,
                         const struct gpui_segment *segment, struct overlaps overlaps,
                         double busy_clients) {
    const struct gpui_work *work = &segment->work;
    double length_ns = (double)(segment->end_ns - segment->start_ns);
    double duration_ns = (double)work->span.duration_ns;
    double fastest_ns = gpui_fastest_copy_ns(&window->rows->profile->fastest, work);
    double overlap_ns = fmin(overlaps.same_gpu_ns, length_ns);
    window->sums.link.bytes[gpui_direction_of(work)] +=
        (double)work->bytes * length_ns / duration_ns;
    window->sums.link.time_ns[gpui_direction_of(work)] += length_ns;
    window->sums.link.overlapped_ns += overlap_ns;
    double slower_ns = duration_ns > GPUI_WORK_VARIATION * fastest_ns
                           ? length_ns * (1 - fastest_ns / duration_ns)
                           : 0;
    // Copiers share the link evenly, and its own speed varies. Under constant contention even the
    // fastest copy was slowed.
    double sharers = fmax(1, overlaps.sharers ? overlaps.sharers : busy_clients);
    double fair_ns = (overlaps.sharers ? overlap_ns : length_ns) * sharers / (sharers + 1);
    fair_ns = fmax(0, fair_ns - contention->queued_ns / (sharers + 1));
    contention->queued_ns = 0;
    window->sums.link.beyond_share_ns += fmax(0, slower_ns - fair_ns);
    return overlaps.sharers ? fair_ns : fmin(fair_ns, slower_ns);
}

// A context whose process does not run copies nothing.
static double count_busy(const struct gpui_gpu_clients *clients) {
    double count = clients->unnamed;
    for (size_t i = 0; i < clients->named.count; i++) {
        count += clients->named.items[i].is_running;
    }
    return count;
}

// What a backlog that is mostly copies took beyond its fastest run; negative for any other.
static double slower_ns(const struct gpui_profile *profile, const struct gpui_backlog *backlog) {
    struct gpui_fastest_time fastest = gpui_fastest_backlog(&profile->fastest, backlog);
    double fastest_ns = (double)fastest.time_ns;
    double span_ns = (double)gpui_backlog_ns(backlog);
    if (!backlog->awaited || !fastest.count ||
        (double)backlog->bytes[gpui_backlog_direction(backlog)] < MIN_COPYING_RATE * fastest_ns) {
        return -1;
    }
    return span_ns > GPUI_WORK_VARIATION * fastest_ns ? span_ns - fastest_ns : 0;
}

// What the timed part of the run lost on the link to those of these clients that may be copying.
static double timed_loss_ns(const struct gpui_ledger *timed,
                            const struct gpui_gpu_clients *clients) {
    double lost_ns = 0;
    for (size_t i = 0; i < clients->named.count; i++) {
        const struct gpui_gpu_client *client = &clients->named.items[i];
        for (size_t j = 0; client->is_running && !client->is_working && j < timed->uses.list.count;
             j++) {
            const struct gpui_process_use *entry = &timed->uses.list.items[j];
            lost_ns +=
                entry->process->pid == client->process->pid ? entry->use.taken_ns[GPUI_LINK] : 0;
        }
    }
    return lost_ns;
}

// A copier that never pauses slows even the fastest backlog, but hardly every single copy. So a
// backlog loses as much as the timed part did, as far as it is slower than that part would be
// alone.
static double slower_than_timed_ns(const struct gpui_ledger *timed,
                                   const struct gpui_gpu_clients *clients,
                                   const struct gpui_backlog *backlog) {
    if (!timed || gpui_both_ways(timed->sums.link.bytes) <= 0) {
        return 0;
    }
    const struct gpui_sums *sums = &timed->sums;
    double pageable_ns = sums->exposure.pageable[GPUI_UPLOAD].time_ns +
                         sums->exposure.pageable[GPUI_DOWNLOAD].time_ns;
    if (pageable_ns > 0 && !gpui_met_untraced_copies(&sums->link)) { // those vary by themselves
        return 0;
    }
    double all_ns = gpui_both_ways(sums->link.time_ns) + sums->link.queued.untraced_ns +
                    sums->bucket_ns[GPUI_BUCKET_KERNEL];
    double lost_ns = timed_loss_ns(timed, clients);
    double alone_ns = (all_ns - lost_ns) * (double)backlog->bytes[gpui_backlog_direction(backlog)] /
                      gpui_both_ways(sums->link.bytes);
    double span_ns = (double)gpui_backlog_ns(backlog);
    return fmin(span_ns * gpui_ratio(lost_ns, all_ns), span_ns - alone_ns);
}

static double add_wait(struct gpui_link_contention *contention, struct gpui_open_window *window,
                       const struct gpui_segment *segment) {
    const struct gpui_backlog *backlog = &segment->backlog;
    enum gpui_direction direction = gpui_backlog_direction(backlog);
    uint64_t length_ns = segment->end_ns - segment->start_ns;
    struct gpui_link_waits *waits = &window->sums.link.waits;
    waits->bytes += backlog->awaited ? (double)backlog->bytes[direction] : 0;
    waits->all_ns += (double)length_ns;
    struct overlaps overlaps = ask_rivals(contention, window->rows, segment, direction);
    double overlapped_ns =
        charge(contention, &window->uses, true, (double)gpui_copying_within_ns(backlog, length_ns),
               overlaps.same_gpu_ns, false);
    double lost_ns = overlapped_ns * overlaps.sharers / (overlaps.sharers + 1);
    waits->lost_ns += lost_ns;
    waits->overlapped_ns += overlapped_ns;
    waits->copies_only_ns += gpui_is_all_copies(backlog) ? (double)length_ns : 0;
    const struct gpui_gpu_clients *clients = gpui_clients_on(&window->untraced, segment->device);
    double busy = count_busy(clients);
    // Beside one that runs kernels, the job's own kernels wait for their turns.
    bool may_be_slower = busy > 0 && !overlaps.sharers &&
                         (!backlog->has_kernels || (clients->working + clients->unnamed <= 0 &&
                                                    window->sums.gpu.loss.waited_ns <= 0));
    double more_ns = may_be_slower ? slower_ns(window->rows->profile, backlog) : -1;
    if (busy > 0 && (gpui_is_all_copies(backlog) || more_ns >= 0)) {
        double left_ns = (double)length_ns - overlapped_ns;
        gpui_suspect_clients(clients, &window->uses, window->rows->process_table, GPUI_LINK,
                             left_ns);
        waits->untraced_ns += left_ns;
        if (more_ns >= 0) {
            more_ns = fmax(more_ns, slower_than_timed_ns(window->rows->timed, clients, backlog));
        }
        more_ns = fmax(0, fmin(more_ns, left_ns * busy / (busy + 1)));
        waits->slower_ns += more_ns;
        lost_ns += more_ns;
    }
    return lost_ns;
}

double gpui_link_contention_add(struct gpui_link_contention *contention,
                                struct gpui_open_window *window,
                                const struct gpui_segment *segment) {
    if (gpui_backlog_direction(&segment->backlog) != GPUI_NO_CROSSING) {
        return add_wait(contention, window, segment);
    }
    bool copying = segment->kind == GPUI_SEGMENT_COPY;
    double length_ns = (double)(segment->end_ns - segment->start_ns);
    if (!gpui_fills_link(&segment->work) ||
        !(copying || (segment->kind == GPUI_SEGMENT_QUEUED && length_ns > MIN_DELAY_NS))) {
        return 0;
    }
    struct overlaps overlaps =
        ask_rivals(contention, window->rows, segment, gpui_direction_of(&segment->work));
    struct gpui_link_loss *loss =
        copying ? &window->sums.link.stretched : &window->sums.link.queued;
    const struct gpui_gpu_clients *clients =
        gpui_clients_on(&window->untraced, segment->work.device);
    double left_ns = copying
                         ? stretch_ns(contention, window, segment, overlaps, count_busy(clients))
                         : length_ns;
    contention->queued_ns += copying ? 0 : length_ns;
    double lost_ns = charge(contention, &window->uses, true, left_ns, overlaps.same_gpu_ns, true);
    double removable_ns = lost_ns;
    loss->traced_ns += lost_ns;
    left_ns -= lost_ns;
    if (copying) { // another GPU has engines of its own, so nothing queues behind its copies
        window->sums.link.other_gpu_overlapped_ns += fmin(overlaps.other_gpu_ns, length_ns);
        left_ns = lost_ns > 0 ? left_ns : fmax(left_ns, TOKEN_SHARE * length_ns);
        lost_ns = charge(contention, &window->uses, false, left_ns, overlaps.other_gpu_ns, true);
        loss->other_gpu_ns += lost_ns;
        left_ns -= lost_ns;
    }
    if (count_busy(clients) > 0) {
        gpui_suspect_clients(clients, &window->uses, window->rows->process_table, GPUI_LINK,
                             left_ns);
        window->sums.link.beside_untraced_ns += length_ns;
        loss->untraced_ns += left_ns;
        removable_ns += left_ns;
    }
    return removable_ns;
}

bool gpui_met_untraced_copies(const struct gpui_link_sums *link) {
    return link->queued.untraced_ns > MIN_QUEUED_SHARE * gpui_both_ways(link->time_ns);
}

double gpui_lost_to_untraced_copier_ns(const struct gpui_link_waits *waits) {
    return waits->slower_ns > MIN_SLOWER_SHARE * waits->untraced_ns ? waits->slower_ns : 0;
}
