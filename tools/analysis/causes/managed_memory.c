// managed-memory: its pages went back and forth between the host and the GPU, a fault at a time.
#include <math.h>

#include "common/system/clock.h"
#include "tools/analysis/causes/cause.h"
#include "tools/analysis/phrases.h"

// A kernel stands still a little before the driver sees a fault, and after it has served it.
#define GPU_MARGIN 1.3

// CUPTI times a host fault's transfer, and not the mapping of its pages, which can take this long.
#define LONGEST_HOST_FAULT_NS (400.0 * GPUI_US)

// Every program faults its pages in once. Only where that is much of the run is it worth a note.
#define MIN_NOTABLE_SHARE 0.2

static const char advice[] =
    "Move the pages ahead of their use with cudaMemPrefetchAsync, keep the host off them between "
    "kernels, or use device memory and explicit copies.";

static void describe(const struct gpui_migrated *migrated, double units, const char *lead,
                     char **evidence) {
    const struct gpui_migrated *gpu = &migrated[GPUI_GPU_FAULTS];
    const struct gpui_migrated *host = &migrated[GPUI_HOST_FAULTS];
    gpui_say(
        evidence,
        "%s, %.0f faults of its kernels bring %s of managed memory to the GPU, and hold them up "
        "for %s; %.0f faults of the host bring %s back, in at least %s. Counting them slows "
        "them down, so they cost less when the program is not traced.",
        lead, gpu->faults / units, gpui_size_phrase(gpu->bytes / units).text,
        gpui_time_phrase(gpu->time_ns / units).text, host->faults / units,
        gpui_size_phrase(host->bytes / units).text, gpui_time_phrase(host->time_ns / units).text);
}

static void explain(const struct gpui_ledger *ledger, struct gpui_finding *finding) {
    finding->alone_ns = finding->ns_per_step;
    describe(ledger->sums.exposure.migrated, ledger->units, "In a step", &finding->evidence);
    gpui_say(&finding->advice, "%s", advice);
}

void gpui_cause_managed_memory(struct gpui_excess *excess, struct gpui_finding *finding) {
    double gpu_ns = GPUI_GROWTH(excess, exposure.migrated[GPUI_GPU_FAULTS].time_ns);
    double host_ns =
        GPUI_GROWTH(excess, exposure.migrated[GPUI_HOST_FAULTS].time_ns) +
        LONGEST_HOST_FAULT_NS * GPUI_GROWTH(excess, exposure.migrated[GPUI_HOST_FAULTS].faults);
    double claimed_ns = gpui_claim_on_core(excess, host_ns);
    // The thread may also sleep in a fault, while the driver's threads look like its loaders.
    claimed_ns += gpui_claim(excess, GPUI_POOL_OTHER, host_ns - claimed_ns);
    claimed_ns += gpui_claim(excess, GPUI_POOL_LOADER, host_ns - claimed_ns);
    finding->ns_per_step = gpui_claim_stretch(excess, GPU_MARGIN * gpu_ns) + claimed_ns;
    explain(excess->ledger, finding);
}

void gpui_cost_managed_memory(const struct gpui_ledger *ledger, struct gpui_finding *finding) {
    const struct gpui_migrated *migrated = ledger->sums.exposure.migrated;
    const double *bucket_ns = ledger->sums.bucket_ns;
    double host_ns = bucket_ns[GPUI_BUCKET_ON_CORE] + bucket_ns[GPUI_BUCKET_ASLEEP] +
                     bucket_ns[GPUI_BUCKET_UNSAMPLED];
    finding->ns_per_step = gpui_per_step(
        ledger, fmin(migrated[GPUI_GPU_FAULTS].time_ns, bucket_ns[GPUI_BUCKET_KERNEL]) +
                    fmin(migrated[GPUI_HOST_FAULTS].time_ns, host_ns));
    explain(ledger, finding);
}

void gpui_hazard_managed_memory(const struct gpui_ledger *ledger,
                                const struct gpui_ledger *baseline, struct gpui_note *note) {
    (void)baseline;
    const struct gpui_migrated *ever = ledger->rows->ever_migrated;
    if (ever[GPUI_GPU_FAULTS].time_ns + ever[GPUI_HOST_FAULTS].time_ns >
        MIN_NOTABLE_SHARE * gpui_working_ns(ledger->profile)) {
        describe(ever, 1, "In the whole run", &note->evidence);
        gpui_say(&note->advice, "%s", advice);
    }
}
