// The sentences of driver-lock.
#include "tools/output/advice/pids.h"
#include "tools/output/sentences/wording.h"

static double mean_ns(const struct gpui_driver_sums *driver) {
    return gpui_ratio(driver->time_ns, driver->calls);
}

static void explain(const struct gpui_finding *finding, struct gpui_explanation *words) {
    const struct gpui_driver_sums *driver = &finding->ledger->sums.driver;
    double before_ns = mean_ns(&finding->baseline->sums.driver);
    gpui_say(&words->evidence, "Its %.1f calls a step to allocate, free or pin took %.0f us each%s",
             GPUI_NOW(finding, driver.calls), mean_ns(driver) / 1e3,
             before_ns < mean_ns(driver) ? "," : ".");
    if (before_ns < mean_ns(driver)) {
        gpui_say(&words->evidence, "against %.0f %s.", before_ns / 1e3, gpui_in_baseline(finding));
    }
    gpui_say(&words->evidence, "The driver serves such calls one at a time, for all GPUs.");
    if (!finding->culprits.count) {
        gpui_say(&words->evidence,
                 "Who held the driver could not be seen; monitors such as nvidia-smi take it too.");
    } else if (driver->overlapped_ns > driver->suspected_ns) {
        gpui_say(&words->evidence, "At the same moments, %s was in such calls.",
                 gpui_culprits_phrase(finding).text);
    } else {
        gpui_say(&words->evidence, "Meanwhile %s had the driver open, and was busy in the kernel.",
                 gpui_culprits_phrase(finding).text);
        gpui_say(&words->advice, "If that is a monitor, have it poll less often.");
    }
    gpui_say(&words->advice, "Allocate and pin once, outside the step, or use a pool: "
                             "cudaMallocAsync, whose memory other streams must wait for, or in "
                             "PyTorch no empty_cache() in the loop.");
    gpui_advise_pause(finding, words);
}

const struct gpui_wording gpui_wording_driver_lock = {"its calls wait inside the driver",
                                                      GPUI_SLOW_ALLOCATION, explain};
