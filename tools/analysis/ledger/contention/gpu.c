#include "tools/analysis/ledger/contention/gpu.h"

#include <math.h>
#include <string.h>

#include "tools/analysis/host/gpu_holder.h"

// A kernel's time varies this much by itself, so only more counts as an interruption.
#define KERNEL_VARIATION 1.1

// Each turn costs a switch of about this much of its length.
#define SWITCHING_MARGIN 1.06

// What rivals use while the job's steps are short may all be lost in one long wait.
#define MAX_UNSPENT_USE_NS (300.0 * GPUI_MS)

enum {
    // To read every kernel of more rivals than this would take longer than all the rest.
    MAX_RIVALS_IN_DETAIL = 3
};

struct gpui_gpu_rival {
    struct gpui_host_process *host_process;
    struct gpui_process *process;
    uint64_t device; // as the job numbers it
    const char *uuid;
    bool in_other_instance; // of the same card, under MIG
    bool is_seen;           // by NVML, about this window
    struct gpui_gpu_holder *holder;
    struct gpui_holding latest;
};

// Under MIG, the neighbours that matter are in the card's other instances.
static bool is_on_same_card(const struct gpui_device *own, const struct gpui_device *other) {
    return strcmp(own->uuid, other->uuid) == 0 ||
           ((own->flags & GPUI_DEVICE_MIG) && own->address && own->address == other->address);
}

// Returns whether it can see the very same device, and is outside MPS there.
static bool add_rival(struct gpui_gpu_contention *contention, uint64_t device,
                      const struct gpui_host_trace *trace) {
    const struct gpui_device *own = gpui_device_of(&contention->profile->process->names, device);
    for (uint64_t id = 1; id < trace->process->names.devices.count; id++) {
        const struct gpui_device *other = gpui_device_of(&trace->process->names, id);
        if (other && is_on_same_card(own, other)) {
            *GPUI_APPEND(contention->rivals) =
                (struct gpui_gpu_rival){.host_process = trace->host_process,
                                        .device = device,
                                        .in_other_instance = strcmp(own->uuid, other->uuid) != 0,
                                        .process = trace->process,
                                        .uuid = other->uuid};
            return strcmp(own->uuid, other->uuid) == 0 && !(other->flags & GPUI_DEVICE_MPS) &&
                   !trace->host_process->under_mps;
        }
    }
    return false;
}

static bool has_many_rivals(const struct gpui_gpu_contention *contention) {
    return contention->rivals.count > MAX_RIVALS_IN_DETAIL;
}

static void open_holders(struct gpui_gpu_contention *contention, uint64_t from_ns) {
    bool in_outline = has_many_rivals(contention);
    for (size_t i = 0; in_outline && i < contention->rivals.count; i++) {
        gpui_gpu_holder_prepare(contention->rivals.items[i].process);
    }
    for (size_t i = 0; i < contention->rivals.count; i++) {
        struct gpui_gpu_rival *rival = &contention->rivals.items[i];
        rival->holder = in_outline ? gpui_gpu_holder_open_outline(rival->process, rival->uuid)
                                   : gpui_gpu_holder_open(rival->process, rival->uuid, from_ns);
    }
}

struct gpui_gpu_contention gpui_gpu_contention_start(struct gpui_open_window *window,
                                                     uint64_t from_ns) {
    const struct gpui_profile *profile = window->rows->profile;
    const struct gpui_process_table *process_table = window->rows->process_table;
    struct gpui_gpu_contention contention = {.window = window,
                                             .profile = profile,
                                             .sums = &window->sums.gpu,
                                             .sharing = &window->rows->gpu};
    uint64_t flags = process_table->job->under_mps ? GPUI_DEVICE_MPS : 0;
    bool takes_turns = false;
    for (size_t i = 0; i < profile->devices.count; i++) {
        flags |= gpui_device_of(&profile->process->names, profile->devices.items[i])->flags;
        for (size_t j = 0; j < process_table->traces.count; j++) {
            if (process_table->traces.items[j].host_process != process_table->job) {
                takes_turns |= add_rival(&contention, profile->devices.items[i],
                                         &process_table->traces.items[j]);
            }
        }
    }
    open_holders(&contention, from_ns);
    contention.sharing->traced_rivals = contention.rivals.count;
    for (size_t i = 0; i < process_table->processes.count; i++) {
        const struct gpui_host_process *owner = process_table->processes.items[i]->owner;
        contention.saw_untraced_use |= !owner->traced && owner->gpu_use_ns > 0;
    }
    if (flags && !takes_turns) {
        contention.sharing->side_by_side = flags & GPUI_DEVICE_MPS ? "MPS" : "MIG";
    }
    return contention;
}

// The sum over rivals; `competing` is the number of them that had work.
static struct gpui_holding ask_rivals(struct gpui_gpu_contention *contention,
                                      const struct gpui_segment *segment, int *competing) {
    struct gpui_holding sum = {0};
    for (size_t i = 0; i < contention->rivals.count; i++) {
        struct gpui_gpu_rival *rival = &contention->rivals.items[i];
        rival->latest = (struct gpui_holding){0};
        // Another instance takes none of the job's turns.
        if (rival->device == segment->device &&
            (contention->sharing->side_by_side || !rival->in_other_instance)) {
            gpui_gpu_holder_during(rival->holder, segment->start_ns, segment->end_ns,
                                   &rival->latest);
        }
        sum.held_ns += rival->latest.held_ns;
        sum.nested_ns += rival->latest.nested_ns;
        sum.copying_ns += rival->latest.copying_ns;
        *competing += rival->latest.held_ns > 0;
    }
    return sum;
}

// A rival's long kernel spans the turns of other rivals too, as far as those are known.
static double turns_of(const struct gpui_holding *own, uint64_t all_nested_ns) {
    uint64_t others_ns = all_nested_ns - own->nested_ns;
    return (double)(own->nested_ns + gpui_between(others_ns, own->held_ns - own->nested_ns));
}

static void blame(struct gpui_gpu_contention *contention, double lost_ns, uint64_t all_nested_ns,
                  bool guess) {
    double all_ns = 0;
    for (size_t i = 0; i < contention->rivals.count; i++) {
        all_ns += turns_of(&contention->rivals.items[i].latest, all_nested_ns);
    }
    for (size_t i = 0; i < contention->rivals.count; i++) {
        struct gpui_gpu_rival *rival = &contention->rivals.items[i];
        double blamed_ns = lost_ns * gpui_ratio(turns_of(&rival->latest, all_nested_ns), all_ns);
        double guessed =
            gpui_ratio((double)rival->latest.guessed_ns, (double)rival->latest.held_ns);
        gpui_charge(&contention->window->uses, rival->host_process, GPUI_GPU, blamed_ns,
                    guess ? 1 : guessed);
    }
}

// A kernel's interval does not prove that it had the GPU. It lost what it took beyond its fastest
// run; or at least a rival's kernels that fit inside it, and its share of those that do not.
static double lose_in_kernel(struct gpui_gpu_contention *contention,
                             const struct gpui_segment *segment, double overlap_ns,
                             double nested_ns, double share) {
    double duration_ns = (double)segment->work.span.duration_ns;
    double fastest_ns = (double)segment->fastest->time_ns;
    double turn_ns = gpui_longest_turn_ns(&contention->profile->turns);
    double lost_ns = fastest_ns > 0 && duration_ns > KERNEL_VARIATION * fastest_ns
                         ? duration_ns - fastest_ns
                         : 0;
    double bound_ns = lost_ns;
    if (contention->sharing->side_by_side) {
        bound_ns = overlap_ns;
    } else if (fastest_ns > 0 && fastest_ns <= turn_ns) {
        const struct gpui_turns *turns = &contention->profile->turns;
        // A rival's kernel inside ours proves a turn, however short, with its switches.
        double proven_ns = nested_ns > 0 ? nested_ns + 4 * turns->switch_ns : 0;
        lost_ns = fmin(lost_ns, fmax(proven_ns, gpui_interrupted_ns(turns, duration_ns, fastest_ns,
                                                                    share / (1 - share))));
    } else {
        double shared_ns = duration_ns > turn_ns ? fmax(0, overlap_ns - nested_ns) : 0;
        // A rival's kernel that fits inside ours may itself span one of our turns.
        lost_ns = fmax(lost_ns,
                       fmin(nested_ns + shared_ns * share, SWITCHING_MARGIN * share * duration_ns));
        bound_ns = SWITCHING_MARGIN * lost_ns;
        contention->sums->shared_out_ns += fmin(lost_ns, shared_ns * share);
    }
    lost_ns = fmin(lost_ns, overlap_ns);
    contention->sums->loss.stretched_ns += lost_ns;
    contention->sums->loss.bound_ns += fmin(bound_ns, overlap_ns);
    contention->sums->loss.interruptions += lost_ns >= GPUI_MIN_GPU_DELAY_NS;
    return contention->sharing->side_by_side ? overlap_ns : lost_ns;
}

static void vote_for_device(struct gpui_gpu_contention *contention, uint64_t device,
                            double lost_ns) {
    contention->device_loss_ns += device == contention->sharing->device ? lost_ns : -lost_ns;
    if (contention->device_loss_ns < 0) {
        contention->sharing->device = device;
        contention->device_loss_ns = -contention->device_loss_ns;
    }
}

// Whether the kernel lost nothing, whatever the rivals were doing.
static bool ran_undisturbed(const struct gpui_gpu_contention *contention,
                            const struct gpui_segment *segment) {
    double fastest_ns = (double)segment->fastest->time_ns;
    return !contention->sharing->side_by_side &&
           fastest_ns <= gpui_longest_turn_ns(&contention->profile->turns) &&
           (double)segment->work.span.duration_ns <= KERNEL_VARIATION * fastest_ns;
}

static void count_use_until(struct gpui_gpu_contention *contention, uint64_t until_ns) {
    uint64_t from_ns =
        gpui_max(contention->use_counted_until_ns, contention->window->samples.window.start_ns);
    contention->unspent_use_ns += contention->most_share * (double)gpui_between(from_ns, until_ns);
    contention->use_counted_until_ns = gpui_max(from_ns, until_ns);
}

// A rival need not fill its turns, so waits lose no more than NVML saw the rivals use.
static double limit_by_use(struct gpui_gpu_contention *contention,
                           const struct gpui_gpu_clients *clients, const struct gpui_segment *wait,
                           double lost_ns) {
    bool all_are_seen = clients->unnamed <= 0 && contention->most_share > 0;
    for (size_t i = 0; all_are_seen && i < contention->rivals.count; i++) {
        const struct gpui_gpu_rival *rival = &contention->rivals.items[i];
        all_are_seen = rival->is_seen || !rival->latest.held_ns;
    }
    count_use_until(contention, wait->end_ns);
    return all_are_seen ? gpui_take(&contention->unspent_use_ns, lost_ns) : lost_ns;
}

double gpui_find_gpu_loss(struct gpui_gpu_contention *contention, struct gpui_segment *segment,
                          uint64_t waited_until_ns) {
    uint64_t length_ns = segment->end_ns - segment->start_ns;
    bool in_kernel = segment->kind == GPUI_SEGMENT_KERNEL;
    bool takes_no_turn = segment->kind == GPUI_SEGMENT_COPY || segment->kind == GPUI_SEGMENT_HOST;
    if ((takes_no_turn && !segment->maybe_queued) || gpui_is_all_copies(&segment->backlog)) {
        return 0;
    }
    const struct gpui_gpu_clients *clients =
        gpui_clients_on(&contention->window->untraced, segment->device);
    int competing = 0;
    bool tells_nothing = in_kernel && contention->sums->shared_ns > 0 &&
                         has_many_rivals(contention) && ran_undisturbed(contention, segment);
    struct gpui_holding holding =
        tells_nothing ? (struct gpui_holding){0} : ask_rivals(contention, segment, &competing);
    double overlap_ns = (double)gpui_min(holding.held_ns, length_ns);
    if (segment->work_kind == GPUI_WORK_COPY) {
        // A copy that waits during a rival's copy waits for the link, not for a turn.
        overlap_ns = fmin(overlap_ns, (double)gpui_between(holding.copying_ns, length_ns));
    }
    double lost_ns = overlap_ns;
    if (overlap_ns > 0 && in_kernel) {
        double away =
            gpui_away_share((double)clients->turns.held_ns, (double)clients->turns.away_ns);
        double fair = competing / (competing + 1.0);
        lost_ns = lose_in_kernel(contention, segment, overlap_ns, (double)holding.nested_ns,
                                 away >= 0 ? fmin(away, fair) : fair);
    } else if (overlap_ns > 0) {
        gpui_count_delay(&contention->sums->loss, segment->kind, lost_ns);
    }
    contention->sums->shared_ns += overlap_ns;
    if (overlap_ns > 0 && lost_ns > 0) {
        blame(contention, lost_ns, holding.nested_ns, segment->kind == GPUI_SEGMENT_WAIT);
    }
    lost_ns += gpui_lose_to_untraced(contention, clients, segment, lost_ns, overlap_ns);
    vote_for_device(contention, segment->device, lost_ns);
    if (lost_ns > 0 && takes_no_turn) {
        segment->kind = GPUI_SEGMENT_QUEUED;
    }
    if (segment->kind != GPUI_SEGMENT_WAIT || lost_ns <= 0 || contention->sharing->side_by_side) {
        return contention->sharing->side_by_side ? 0 : lost_ns;
    }
    double rivals = competing + (clients->working + clients->unnamed);
    lost_ns = fmin(lost_ns, gpui_lost_in_wait_ns(contention->profile, segment, waited_until_ns,
                                                 fmax(1, rivals)));
    lost_ns = limit_by_use(contention, clients, segment, lost_ns);
    contention->sums->wait_lost_ns += lost_ns;
    return lost_ns;
}

void gpui_gpu_contention_open_window(struct gpui_gpu_contention *contention) {
    const gpui_untraced_clients *untraced = &contention->window->untraced;
    double window_ns = contention->window->sums.time_ns;
    bool working = false;
    bool unnamed = false;
    bool unlisted = false;
    struct gpui_interval when = contention->window->samples.window;
    contention->most_share = 0;
    for (size_t i = 0; i < contention->rivals.count; i++) {
        struct gpui_gpu_rival *rival = &contention->rivals.items[i];
        double most_share = gpui_most_gpu_share(&rival->host_process->gpu_periods, when);
        rival->is_seen = most_share > 0;
        contention->most_share += most_share;
    }
    for (size_t i = 0; i < untraced->count; i++) {
        const struct gpui_gpu_clients *clients = &untraced->items[i];
        contention->sums->held_ns += (double)clients->turns.held_ns;
        contention->sums->away_ns += (double)clients->turns.away_ns;
        contention->most_share += clients->most_share;
        working |= clients->working > 0;
        unnamed |= clients->unnamed > 0;
        unlisted |= !clients->listed;
    }
    contention->unspent_use_ns = fmin(contention->unspent_use_ns, MAX_UNSPENT_USE_NS);
    count_use_until(contention, when.end_ns);
    contention->has_suspect = working || unnamed || unlisted;
    contention->sums->untraced_working_ns += working ? window_ns : 0;
    contention->sums->shared_ns += working || unnamed ? window_ns : 0;
}

// With no waiting the GPUs would overlap more, but the busiest would still need its own time.
double gpui_costly_hidden_ns(const struct gpui_gpu_sums *sums) {
    double busiest_ns = 0;
    for (size_t i = 0; i < GPUI_COUNTED_DEVICES; i++) {
        busiest_ns = fmax(busiest_ns, sums->device_kernel_ns[i]);
    }
    return fmin(sums->loss.hidden_ns, fmax(0, sums->kernel_ns - busiest_ns));
}

void gpui_gpu_contention_free(struct gpui_gpu_contention *contention) {
    for (size_t i = 0; i < contention->rivals.count; i++) {
        gpui_gpu_holder_close(contention->rivals.items[i].holder);
    }
    free(contention->rivals.items);
}
