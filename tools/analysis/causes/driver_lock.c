// driver-lock: calls to allocate, free or pin waited inside the driver.
#include <math.h>

#include "tools/analysis/blame.h"
#include "tools/analysis/causes/cause.h"
#include "tools/analysis/pid_advice.h"

// Such calls vary a good deal by themselves. Unless a traced process was seen in the driver at the
// same moments, they must take this many times as long as in the baseline, or as at their fastest.
#define MIN_SLOWDOWN 1.4
#define MIN_VISIBLE_SLOWDOWN 2.0

// With no baseline, an excess of this much of the run beside a suspect is still worth a note.
#define MIN_NOTABLE_SHARE 0.1

static double mean_ns(const struct gpui_driver_rivalry *driver) {
    return gpui_ratio(driver->time_ns, driver->calls);
}

static double claim(struct gpui_inquiry *inquiry) {
    const struct gpui_driver_rivalry *driver = &inquiry->ledger->driver;
    const struct gpui_driver_rivalry *before = &inquiry->baseline->driver;
    // Larger allocations take longer by themselves.
    double size_ratio = fmax(1, gpui_ratio(gpui_ratio(driver->bytes, driver->calls),
                                           gpui_ratio(before->bytes, before->calls)));
    double usual_ns = before->calls > 0 ? size_ratio * mean_ns(before) : mean_ns(driver);
    double slowed_ns = GPUI_NOW(inquiry, driver.calls) * (mean_ns(driver) - usual_ns);
    // A free also waits for the job's kernels, which a rival on the GPU holds up.
    slowed_ns -= fmax(0, GPUI_GROWTH(inquiry, gpu.loss.queued_ns) +
                             GPUI_GROWTH(inquiry, gpu.loss.stretched_ns));
    slowed_ns -= fmax(0, GPUI_GROWTH(inquiry, cores.runnable_ns) +
                             GPUI_GROWTH(inquiry, cores.throttled_ns)) *
                 fmin(1, gpui_percent_of_run(inquiry->ledger, driver->time_ns) / 100);
    bool plainly_slower =
        slowed_ns > (MIN_SLOWDOWN - 1) * usual_ns * GPUI_NOW(inquiry, driver.calls) &&
        (driver->suspected_ns > 0 || !inquiry->host_slowed);
    return gpui_claim_on_core(
        inquiry,
        plainly_slower ? slowed_ns : fmin(slowed_ns, GPUI_GROWTH(inquiry, driver.overlapped_ns)));
}

static double visible_ns(const struct gpui_inquiry *inquiry) {
    const struct gpui_driver_rivalry *driver = &inquiry->ledger->driver;
    double lost_ns =
        driver->overlapped_ns +
        (driver->time_ns > MIN_VISIBLE_SLOWDOWN * driver->fastest_ns ? driver->suspected_ns : 0);
    // Only where the GPU had nothing meanwhile.
    return gpui_per_step(
        inquiry->ledger,
        lost_ns *
            fmin(1, gpui_ratio(inquiry->ledger->bucket_ns[GPUI_BUCKET_IN_CALL], driver->time_ns)));
}

void gpui_cause_driver_lock(struct gpui_inquiry *inquiry, struct gpui_finding *finding) {
    const struct gpui_ledger *ledger = inquiry->ledger;
    const struct gpui_driver_rivalry *driver = &ledger->driver;
    finding->ns_per_step = inquiry->baseline ? claim(inquiry) : visible_ns(inquiry);
    bool unpriced = !inquiry->baseline && finding->ns_per_step <= 0 &&
                    driver->suspected_ns > MIN_NOTABLE_SHARE * (double)ledger->steps.steady_ns;
    if (finding->ns_per_step <= 0 && !unpriced) {
        return;
    }
    // Someone who was in the driver for a small part of the loss is not the whole of it.
    double seen =
        unpriced ? 1
                 : fmin(1, 2 * gpui_per_step(ledger, driver->overlapped_ns + driver->suspected_ns) /
                               finding->ns_per_step);
    gpui_blame(inquiry, finding, GPUI_DRIVER, seen, GPUI_BLAME_OTHERS);
    gpui_finding_rank_culprits(finding);
    gpui_say(&finding->evidence,
             "Its %.1f calls a step to allocate, free or pin took %.0f us each, against %.0f %s. "
             "The driver serves such calls one at a time, for all GPUs.",
             GPUI_NOW(inquiry, driver.calls), mean_ns(driver) / 1e3,
             (inquiry->baseline ? mean_ns(&inquiry->baseline->driver)
                                : driver->fastest_ns / driver->calls) /
                 1e3,
             inquiry->baseline ? "in the baseline" : "at their fastest");
    char *culprits = gpui_finding_name_culprits(finding, ledger->cast->job);
    if (!finding->culprits.count) {
        gpui_say(&finding->evidence,
                 "Who had it could not be seen; monitors such as nvidia-smi take it too.");
    } else if (driver->overlapped_ns > driver->suspected_ns) {
        gpui_say(&finding->evidence, "At the same moments, %s was in such calls.", culprits);
    } else {
        gpui_say(&finding->evidence,
                 "Meanwhile %s had the driver open, and was busy in the kernel.", culprits);
    }
    free(culprits);
    gpui_say(&finding->advice, "Allocate and pin once, outside the step, or use a pool: "
                               "cudaMallocAsync, whose memory other streams must wait for, or in "
                               "PyTorch no empty_cache() in the loop.");
    gpui_advise_pause(inquiry, finding);
    if (unpriced) {
        gpui_add_note(inquiry->notes, finding->cause, "To price it, compare with a run alone.",
                      "%s", finding->evidence);
    }
}
