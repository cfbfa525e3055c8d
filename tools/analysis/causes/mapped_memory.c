// mapped-memory: a kernel's arguments point into the host's memory.
#include <inttypes.h>
#include <math.h>

#include "tools/analysis/causes/cause.h"
#include "tools/analysis/causes/diagnosis.h"
#include "tools/analysis/phrases.h"
#include "tools/analysis/scan/call_sites.h"

// Two launches of one size differ by less than this for other reasons.
#define MIN_SLOWDOWN 1.2

// With no price to go by, a smaller buffer is taken for a flag or a result, which belong there.
#define MIN_UNPRICED_BYTES (64 * 1024)

enum {
    NAME_COLUMNS = 80
};

static double extra_ns(const struct gpui_mapped_kernel *kernel) {
    bool slower = kernel->device_ns > 0 && kernel->mapped_ns > MIN_SLOWDOWN * kernel->device_ns;
    return slower ? kernel->mapped_ns - kernel->device_ns : 0;
}

static void describe(const struct gpui_profile *profile, const struct gpui_mapped_kernel *kernel,
                     char **evidence) {
    const struct gpui_pinning *pinning = gpui_pinning_at(&profile->transfers, kernel->buffer);
    gpui_say(
        evidence,
        "In %" PRIu64 " launches, the arguments of %s point into mapped host memory: the buffer "
        "of %s at 0x%" PRIx64,
        kernel->launches, gpui_fit_function(kernel->title, NAME_COLUMNS).text,
        gpui_size_phrase((double)(pinning ? pinning->bytes : kernel->bytes)).text, kernel->buffer);
    char *origin = pinning ? gpui_name_call(profile->process, pinning->api, pinning->stack) : NULL;
    gpui_say(evidence, "from %s.", origin ? origin : "a call that is no longer in the trace");
    free(origin);
    if (kernel->device_ns > 0 && kernel->mapped_ns > 0) {
        gpui_say(evidence, "It takes %s there, against %s on device memory%s: %.1f times as long.",
                 gpui_time_phrase(kernel->mapped_ns).text, gpui_time_phrase(kernel->device_ns).text,
                 kernel->other_grid ? ", with another grid" : "",
                 kernel->mapped_ns / kernel->device_ns);
    } else if (kernel->mapped_ns > 0) {
        gpui_say(evidence, "It takes %s there.", gpui_time_phrase(kernel->mapped_ns).text);
    }
    if (kernel->copy_ns > 0) {
        gpui_say(evidence,
                 kernel->copies_seen
                     ? "The explicit copies around a launch take %s."
                     : "Copying the buffer up and back would take %s at the rate seen.",
                 gpui_time_phrase(kernel->copy_ns).text);
    }
}

static void advise(const struct gpui_mapped_kernel *kernel, char **advice) {
    double saved_ns = kernel->mapped_ns - kernel->device_ns;
    if (gpui_copy_wins(kernel)) {
        gpui_say(advice,
                 "Copy it to device memory: with the copies, that is still %s faster a launch.",
                 gpui_time_phrase(saved_ns - kernel->copy_ns).text);
    } else if (gpui_copy_is_priced(kernel) && kernel->pageable_copies) {
        gpui_say(advice,
                 "As they are, copies cost more than the %s that they would save. But they use "
                 "pageable memory: keep it mapped unless copies from the pinned buffer itself, "
                 "which are faster, take less than that.",
                 gpui_time_phrase(fmax(0, saved_ns)).text);
    } else if (gpui_copy_is_priced(kernel)) {
        gpui_say(advice,
                 "Keep it mapped: copies cost more than the %s that they would save. Device memory "
                 "pays only if %s, or the data can stay there for several launches.",
                 gpui_time_phrase(fmax(0, saved_ns)).text,
                 kernel->copies_seen ? "less is copied" : "the data need go only one way");
    } else {
        gpui_say(advice,
                 "To learn whether copying pays, record the kernel on device memory too, with "
                 "its copies, at the full level, and compare the two runs.");
    }
}

static double lost_in_step_ns(const struct gpui_ledger *ledger) {
    double lost_ns = 0;
    for (size_t i = 0; i < ledger->rows->mapped.count; i++) {
        const struct gpui_mapped_kernel *kernel = &ledger->rows->mapped.items[i];
        lost_ns += gpui_ratio(extra_ns(kernel) * (double)kernel->steady_launches,
                              (double)ledger->steps->steady_count * fmax(1, ledger->split));
    }
    return lost_ns;
}

static void explain(const struct gpui_ledger *ledger, struct gpui_finding *finding) {
    if (finding->ns_per_step > 0 && ledger->rows->mapped.count) {
        finding->alone_ns = finding->ns_per_step;
        describe(ledger->profile, ledger->rows->mapped.items, &finding->evidence);
        advise(ledger->rows->mapped.items, &finding->advice);
    }
}

void gpui_cause_mapped_memory(struct gpui_excess *excess, struct gpui_finding *finding) {
    finding->ns_per_step = gpui_claim_stretch(excess, lost_in_step_ns(excess->ledger) -
                                                          lost_in_step_ns(excess->baseline));
    explain(excess->ledger, finding);
}

void gpui_cost_mapped_memory(const struct gpui_ledger *ledger, struct gpui_finding *finding) {
    finding->ns_per_step = fmin(lost_in_step_ns(ledger),
                                gpui_per_step(ledger, ledger->sums.bucket_ns[GPUI_BUCKET_KERNEL]));
    explain(ledger, finding);
}

static const struct gpui_mapped_kernel *notable_kernel(const struct gpui_ledger *ledger) {
    const struct gpui_profile *profile = ledger->profile;
    double least_ns = GPUI_MIN_FINDING_SHARE * gpui_working_ns(profile);
    for (size_t i = 0; i < ledger->rows->mapped.count; i++) {
        const struct gpui_mapped_kernel *kernel = &ledger->rows->mapped.items[i];
        double at_stake_ns = kernel->device_ns > 0 ? extra_ns(kernel) : kernel->mapped_ns;
        if ((extra_ns(kernel) > 0 || kernel->bytes >= MIN_UNPRICED_BYTES) &&
            (at_stake_ns * (double)kernel->launches > least_ns || !profile->has_gpu_times)) {
            return kernel;
        }
    }
    return NULL;
}

void gpui_hazard_mapped_memory(const struct gpui_ledger *ledger, const struct gpui_ledger *baseline,
                               struct gpui_note *note) {
    const struct gpui_mapped_kernel *kernel = notable_kernel(ledger);
    if (!kernel && baseline && (kernel = notable_kernel(baseline))) {
        gpui_say(&note->evidence, "This is of the baseline.");
        ledger = baseline;
    }
    if (kernel) {
        describe(ledger->profile, kernel, &note->evidence);
        advise(kernel, &note->advice);
    }
}
