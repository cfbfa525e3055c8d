// The sentences of managed-memory.
#include "tools/output/sentences/wording.h"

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

static void explain(const struct gpui_finding *finding, struct gpui_explanation *words) {
    const struct gpui_ledger *ledger = finding->ledger;
    if (finding->ns_per_step > 0) {
        describe(ledger->sums.exposure.migrated, ledger->units, "In a step", &words->evidence);
    } else {
        describe(ledger->rows->ever_migrated, 1, "In the whole run", &words->evidence);
    }
    gpui_say(&words->advice,
             "Move the pages ahead of their use with cudaMemPrefetchAsync, keep the host off them "
             "between kernels, or use device memory and explicit copies.");
}

const struct gpui_wording gpui_wording_managed_memory = {"its managed memory migrates",
                                                         GPUI_SLOW_KERNEL, explain};
