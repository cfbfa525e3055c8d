#include "tools/analysis/gpu_rivalry.h"

#include <math.h>

#include "common/system/clock.h"

// Work starts within about 10 us of being ready. Nothing shorter than this holds a switch.
#define MIN_DELAY_NS (25 * GPUI_US)

// The driver gives a process turns of a little over 2 ms. A longer kernel cannot escape a busy
// rival, so even its fastest run may have been interrupted.
#define LONGEST_TURN_NS (2500.0 * GPUI_US)

// A kernel's time varies this much by itself, so only more counts as an interruption.
#define KERNEL_VARIATION 1.1

struct gpui_gpu_rivalry gpui_gpu_rivalry_start(const struct gpui_summary *summary,
                                               const gpui_processes *neighbours, uint64_t from_ns) {
    struct gpui_gpu_rivalry rivalry = {.summary = summary};
    for (size_t i = 0; i < summary->devices.count; i++) {
        uint64_t device = summary->devices.items[i];
        const char *uuid = gpui_device_of(&summary->process->names, device)->uuid;
        for (size_t j = 0; j < neighbours->count; j++) {
            struct gpui_gpu_holder *holder =
                gpui_gpu_holder_open(neighbours->items[j], uuid, from_ns);
            if (holder) {
                *GPUI_APPEND(rivalry.rivals) = (struct gpui_gpu_rival){
                    .process = neighbours->items[j], .device = device, .holder = holder};
            }
        }
    }
    return rivalry;
}

// The sum over rivals; `competing` is the number of them that had work.
static struct gpui_holding ask_rivals(struct gpui_gpu_rivalry *rivalry,
                                      const struct gpui_segment *segment, int *competing) {
    struct gpui_holding sum = {0};
    for (size_t i = 0; i < rivalry->rivals.count; i++) {
        struct gpui_gpu_rival *rival = &rivalry->rivals.items[i];
        rival->latest = (struct gpui_holding){0};
        if (rival->device == segment->device) {
            rival->latest =
                gpui_gpu_holder_during(rival->holder, segment->start_ns, segment->end_ns);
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

static void blame(struct gpui_gpu_rivalry *rivalry, double lost_ns, uint64_t all_nested_ns,
                  bool guess) {
    double all_ns = 0;
    for (size_t i = 0; i < rivalry->rivals.count; i++) {
        all_ns += turns_of(&rivalry->rivals.items[i].latest, all_nested_ns);
    }
    for (size_t i = 0; i < rivalry->rivals.count; i++) {
        struct gpui_gpu_rival *rival = &rivalry->rivals.items[i];
        double blamed_ns = lost_ns * gpui_ratio(turns_of(&rival->latest, all_nested_ns), all_ns);
        double guessed =
            gpui_ratio((double)rival->latest.guessed_ns, (double)rival->latest.held_ns);
        rival->blamed_ns += blamed_ns;
        rival->guessed_ns += guess ? blamed_ns : guessed * blamed_ns;
    }
}

// A kernel's interval does not prove that it had the GPU. It lost what it took beyond its fastest
// run; or at least a rival's kernels that fit inside it, and a fair share of those that do not.
static double stretch_ns(const struct gpui_gpu_rivalry *rivalry, const struct gpui_segment *segment,
                         double overlap_ns, double nested_ns, int competing) {
    double duration_ns = (double)segment->work.span.duration_ns;
    double fastest_ns = (double)gpui_fastest_run_ns(rivalry->summary, &segment->work);
    bool has_fastest = fastest_ns > 0;
    if (has_fastest && fastest_ns < LONGEST_TURN_NS) {
        return duration_ns > KERNEL_VARIATION * fastest_ns
                   ? fmin(overlap_ns, duration_ns - fastest_ns)
                   : 0;
    }
    double shared_ns = duration_ns > LONGEST_TURN_NS ? fmax(0, overlap_ns - nested_ns) : 0;
    double fair_ns = nested_ns + shared_ns * competing / (competing + 1);
    return fmin(overlap_ns, fmax(fair_ns, has_fastest ? duration_ns - fastest_ns : 0));
}

void gpui_gpu_rivalry_add(struct gpui_gpu_rivalry *rivalry, struct gpui_segment *segment) {
    uint64_t length_ns = segment->end_ns - segment->start_ns;
    bool takes_no_turn = segment->kind == GPUI_SEGMENT_COPY || segment->kind == GPUI_SEGMENT_HOST;
    if (length_ns < MIN_DELAY_NS || (takes_no_turn && !segment->maybe_queued)) {
        return;
    }
    int competing = 0;
    struct gpui_holding holding = ask_rivals(rivalry, segment, &competing);
    double lost_ns = (double)gpui_min(holding.held_ns, length_ns);
    if (segment->work_kind == GPUI_WORK_COPY) {
        // A copy that waits during a rival's copy waits for the link, not for a turn.
        lost_ns = fmin(lost_ns, (double)gpui_between(holding.copying_ns, length_ns));
    }
    if (lost_ns <= 0) {
        return;
    }
    if (segment->kind == GPUI_SEGMENT_KERNEL) {
        rivalry->overlapped_ns += lost_ns;
        lost_ns = stretch_ns(rivalry, segment, lost_ns, (double)holding.nested_ns, competing);
        rivalry->stretched_ns += lost_ns;
        rivalry->interruptions += lost_ns >= MIN_DELAY_NS;
    } else if (segment->kind == GPUI_SEGMENT_WAIT) {
        rivalry->waited_ns += lost_ns;
        rivalry->delays++;
    } else {
        segment->kind = GPUI_SEGMENT_QUEUED;
        rivalry->queued_ns += lost_ns;
        rivalry->delays++;
    }
    blame(rivalry, lost_ns, holding.nested_ns, segment->kind == GPUI_SEGMENT_WAIT);
}

void gpui_gpu_rivalry_finish(struct gpui_gpu_rivalry *rivalry) {
    for (size_t i = 0; i < rivalry->rivals.count; i++) {
        gpui_gpu_holder_close(rivalry->rivals.items[i].holder);
        rivalry->rivals.items[i].holder = NULL;
    }
}
