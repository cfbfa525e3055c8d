// copy-contention: the job's copies shared a link or an engine with another process's.
#include <inttypes.h>
#include <math.h>

#include "tools/analysis/causes/blame.h"
#include "tools/analysis/causes/cause.h"
#include "tools/analysis/causes/copy_advice.h"
#include "tools/analysis/causes/gpu_loss.h"
#include "tools/analysis/causes/pid_advice.h"

// With no marks of an untraced copier, the rate must have fallen by this much: it varies between
// runs by itself.
#define MIN_FALL 0.2

static double all_of(const double *by_direction) {
    return by_direction[GPUI_UPLOAD] + by_direction[GPUI_DOWNLOAD];
}

// What the same bytes took longer than in the baseline.
static double slowed_ns(const struct gpui_excess *excess) {
    double sum_ns = 0;
    for (int way = GPUI_UPLOAD; way <= GPUI_DOWNLOAD; way++) {
        double usual_ns = gpui_usual_copy_ns(excess, way);
        sum_ns += usual_ns > 0 ? fmax(0, GPUI_NOW(excess, link.time_ns[way]) - usual_ns) : 0;
    }
    // Copies that the baseline lacks or hid are measured against their own fastest.
    return fmax(sum_ns, fmin(GPUI_GROWTH(excess, link.stretched.traced_ns),
                             GPUI_GROWTH(excess, link.overlapped_ns)));
}

static double claim(struct gpui_excess *excess) {
    const struct gpui_link_sums *link = &excess->ledger->sums.link;
    double lost_ns = slowed_ns(excess);
    double most_ns = GPUI_GROWTH(excess, link.overlapped_ns);
    double queued_ns = GPUI_GROWTH(excess, link.queued.traced_ns);
    bool plainly_slower =
        lost_ns > MIN_FALL * gpui_per_step(excess->ledger, all_of(link->time_ns)) &&
        !excess->host_slowed;
    if (gpui_met_untraced_copies(link) || (plainly_slower && link->beside_untraced_ns > 0)) {
        most_ns = lost_ns;
        queued_ns += GPUI_GROWTH(excess, link.queued.untraced_ns);
    } else if (plainly_slower) { // copies on another GPU cost no more than the time beside them
        double beside_ns = fmax(0, GPUI_GROWTH(excess, link.other_gpu_overlapped_ns));
        most_ns = fmax(most_ns, fmin(lost_ns, most_ns + beside_ns));
    }
    // A copy that is slower also comes out from behind the kernels that hid it.
    return gpui_claim(excess, GPUI_POOL_COPY, most_ns > 0 ? fmin(most_ns, 2 * lost_ns) : 0) +
           gpui_claim(excess, GPUI_POOL_QUEUED, queued_ns);
}

// With no GPU times: what the waits for the same bytes took longer, as far as others may have
// copied.
static double claim_waits(struct gpui_excess *excess) {
    const struct gpui_link_waits *before = &excess->baseline->sums.link.waits;
    double now_ns = GPUI_NOW(excess, link.waits.all_ns);
    double usual_ns =
        GPUI_NOW(excess, link.waits.bytes) * gpui_ratio(before->all_ns, before->bytes);
    double most_ns = GPUI_GROWTH(excess, link.waits.overlapped_ns);
    if (now_ns - usual_ns > MIN_FALL * now_ns && !excess->host_slowed) {
        most_ns += fmax(0, GPUI_GROWTH(excess, link.waits.untraced_ns));
    }
    return usual_ns > 0 ? gpui_claim(excess, GPUI_POOL_GPU_WAIT, fmin(now_ns - usual_ns, most_ns))
                        : 0;
}

static void describe_waits(const struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_link_waits *waits = &excess->ledger->sums.link.waits;
    gpui_say(&finding->evidence,
             "Its waits for %.1f MB of copies take %.2f ms a step, against %.2f in the baseline.",
             gpui_mb(GPUI_NOW(excess, link.waits.bytes)),
             gpui_ms(GPUI_NOW(excess, link.waits.all_ns)),
             gpui_ms(GPUI_BEFORE(excess, link.waits.all_ns)));
    char *culprits = gpui_finding_name_culprits(finding, excess->ledger->process_table->job);
    gpui_say(&finding->evidence,
             waits->overlapped_ns >= waits->untraced_ns
                 ? "Meanwhile %s waited for copies the same way on the same GPU."
                 : "The GPU was open to %s, whose copies cannot be seen since it is not traced.",
             culprits);
    free(culprits);
    gpui_list_candidates(excess->ledger, GPUI_LINK, finding);
}

static void describe(const struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    const struct gpui_link_sums *link = &ledger->sums.link;
    int way =
        link->time_ns[GPUI_UPLOAD] > link->time_ns[GPUI_DOWNLOAD] ? GPUI_UPLOAD : GPUI_DOWNLOAD;
    gpui_say(&finding->evidence, "Its copies %s the GPU ran at %.1f GB/s",
             way == GPUI_UPLOAD ? "to" : "from", gpui_ratio(link->bytes[way], link->time_ns[way]));
    if (excess->baseline->sums.link.bytes[way] > 0) {
        gpui_say(&finding->evidence, "(%.1f in the baseline)",
                 gpui_ratio(excess->baseline->sums.link.bytes[way],
                            excess->baseline->sums.link.time_ns[way]));
    }
    gpui_say(&finding->evidence, "and waited %.2f ms a step to start.",
             gpui_ms(gpui_per_step(ledger, link->queued.traced_ns + link->queued.untraced_ns)));
    char *culprits = gpui_finding_name_culprits(finding, ledger->process_table->job);
    if (link->stretched.traced_ns >=
            fmax(link->stretched.other_gpu_ns, link->stretched.untraced_ns) &&
        link->overlapped_ns > 0) {
        gpui_say(&finding->evidence,
                 "For %.0f%% of their time, %s copied the same way on the same GPU.",
                 100 * link->overlapped_ns / all_of(link->time_ns), culprits);
    } else if (link->stretched.other_gpu_ns > link->stretched.untraced_ns) {
        gpui_say(&finding->evidence,
                 "Meanwhile %s copied the same way on another GPU, which may share the path to the "
                 "host; `gpuinterpose doctor` shows it.",
                 culprits);
    } else {
        gpui_say(&finding->evidence,
                 "The GPU was open to %s, whose copies cannot be seen since it is not traced.",
                 culprits);
    }
    free(culprits);
    gpui_list_candidates(ledger, GPUI_LINK, finding);
    const struct gpui_gpu_state *gpu = gpui_slowest_gpu(ledger).state;
    if (gpu && gpu->link_width) {
        gpui_say(&finding->evidence, "The link is PCIe %" PRIu64 " x%" PRIu64 ".",
                 gpu->link_generation, gpu->link_width);
    }
}

void gpui_cause_copy_contention(struct gpui_excess *excess, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = excess->ledger;
    finding->ns_per_step = claim(excess) + claim_waits(excess);
    if (finding->ns_per_step <= 0) {
        return;
    }
    gpui_blame(excess, finding, GPUI_LINK, 1, GPUI_BLAME_OTHERS);
    gpui_finding_rank_culprits(finding);
    (ledger->coarse ? describe_waits : describe)(excess, finding);
    gpui_advise_spare_gpu(ledger, &finding->advice);
    gpui_say(&finding->advice,
             "Copy less, or hide the copies behind kernels: cudaMemcpyAsync from pinned memory on "
             "a stream of its own (in PyTorch, pin_memory=True and "
             "non_blocking=True). " GPUI_ASYNC_COPY_RULE);
    gpui_advise_pause(excess, finding);
}
