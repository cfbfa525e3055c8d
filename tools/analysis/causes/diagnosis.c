#include "tools/analysis/causes/diagnosis.h"

#include <math.h>
#include <string.h>

#include "tools/analysis/causes/cause.h"
#include "tools/analysis/causes/host_work.h"

// Quiet stretches have blurred edges, in which a neighbour takes up to this much of its usual.
#define MAX_CONSTANT_SHARE 0.25

static const struct {
    gpui_cause *assess;
    const char *name;
} causes[] = {
#define GPUI_CAUSE(function, name) {function, name},
#define GPUI_HAZARD(function, name)
#include "tools/analysis/causes/causes.def"
};

static const struct {
    gpui_hazard *assess;
    const char *name;
} hazards[] = {
#define GPUI_CAUSE(function, name)
#define GPUI_HAZARD(function, name) {function, name},
#include "tools/analysis/causes/causes.def"
};

static int by_time_falling(const void *left, const void *right) {
    return GPUI_ORDER(((const struct gpui_finding *)right)->ns_per_step,
                      ((const struct gpui_finding *)left)->ns_per_step);
}

// Shares are of `whole_ns`, and each cause's time is multiplied by `scale`.
static gpui_findings assess_causes(struct gpui_excess *excess, double whole_ns, double scale,
                                   double noise_ns) {
    gpui_findings findings = {0};
    double least_ns = fmax(GPUI_MIN_FINDING_SHARE * gpui_step_ns(excess->ledger), noise_ns);
    for (size_t i = 0; whole_ns > least_ns && i < GPUI_COUNT_OF(causes); i++) {
        struct gpui_finding finding = {.cause = causes[i].name};
        causes[i].assess(excess, &finding);
        finding.ns_per_step *= scale;
        finding.alone_ns *= scale;
        finding.share = fmin(1, finding.ns_per_step / whole_ns);
        if (finding.ns_per_step > least_ns) {
            *GPUI_APPEND(findings) = finding;
        } else {
            gpui_finding_free(&finding);
        }
    }
    GPUI_SORT(findings, by_time_falling);
    return findings;
}

gpui_findings gpui_diagnose(const struct gpui_ledger *ledger, gpui_notes *notes) {
    if (!ledger->process_table) {
        return (gpui_findings){0};
    }
    struct gpui_excess excess =
        gpui_open_excess(ledger, NULL, (struct gpui_kernel_change){0}, notes);
    gpui_findings findings = assess_causes(&excess, gpui_step_ns(ledger), 1, 0);
    gpui_close_excess(&excess);
    return findings;
}

gpui_findings gpui_diagnose_against(const struct gpui_ledger *ledger,
                                    const struct gpui_ledger *baseline,
                                    struct gpui_kernel_change kernels, gpui_notes *notes) {
    struct gpui_excess excess = gpui_open_excess(ledger, baseline, kernels, notes);
    excess.host_slowed = gpui_host_was_slowed(&excess);
    double lost_ns = gpui_step_ns(ledger) - gpui_step_ns(baseline);
    // One wait can hide another: host work that was on the path alone gets done while the GPU is
    // taken. What shrank is set against what grew, so that the findings add up to the loss.
    double scale = gpui_ratio(lost_ns, excess.grown_ns);
    // As between two runs like the baseline. A cause has evidence of its own, so neither a pause
    // there nor a neighbour that comes and goes here may hide it.
    double noise_ns =
        GPUI_SIGNIFICANT_ERRORS * M_SQRT2 * baseline->steps.noise.usual * gpui_step_ns(baseline);
    gpui_findings findings = assess_causes(&excess, lost_ns, scale, noise_ns);
    gpui_close_excess(&excess);
    return findings;
}

static struct gpui_finding *find(const gpui_findings *findings, const char *cause) {
    for (size_t i = 0; i < findings->count; i++) {
        if (strcmp(findings->items[i].cause, cause) == 0) {
            return &findings->items[i];
        }
    }
    return NULL;
}

void gpui_note_hazards(const struct gpui_ledger *ledger, const struct gpui_ledger *baseline,
                       const gpui_findings *findings, gpui_notes *notes) {
    for (size_t i = 0; i < GPUI_COUNT_OF(hazards); i++) {
        struct gpui_note note = {.cause = hazards[i].name};
        if (!find(findings, note.cause)) {
            hazards[i].assess(ledger, baseline, &note);
        }
        if (note.evidence) {
            *GPUI_APPEND(*notes) = note;
        } else {
            free(note.advice);
        }
    }
}

void gpui_refine_by_quiet(gpui_findings *findings, const struct gpui_ledger *ledger,
                          const struct gpui_ledger *quiet) {
    gpui_notes ignored = {0};
    gpui_findings even_then = gpui_diagnose(quiet, &ignored);
    double stretch_ns = gpui_per_step(ledger, ledger->bucket_ns[GPUI_BUCKET_KERNEL]) -
                        gpui_per_step(quiet, quiet->bucket_ns[GPUI_BUCKET_KERNEL]);
    gpui_findings measured = gpui_diagnose_against(
        ledger, quiet, (struct gpui_kernel_change){.stretch_ns = stretch_ns}, &ignored);
    for (size_t i = 0; i < measured.count; i++) {
        struct gpui_finding *finding = &measured.items[i];
        struct gpui_finding *estimate = find(findings, finding->cause);
        const struct gpui_finding *constant = find(&even_then, finding->cause);
        // A job's own work varies too, so a slow stretch with no culprit proves nothing. And one
        // that leaves out a constant neighbour would mislead.
        if (finding->culprits.count &&
            (!constant || constant->ns_per_step < MAX_CONSTANT_SHARE * finding->ns_per_step)) {
            finding->share = fmin(1, finding->ns_per_step / gpui_step_ns(ledger));
            gpui_say(&finding->evidence,
                     "The baseline is the %.0f%% of this run in which it was fastest.",
                     gpui_percent_of_run(ledger, (double)quiet->steps.steady_ns));
            estimate = estimate ? estimate : GPUI_APPEND(*findings);
            struct gpui_finding replaced = *estimate;
            *estimate = *finding;
            *finding = replaced;
        }
    }
    GPUI_SORT(*findings, by_time_falling);
    gpui_findings_free(&measured);
    gpui_findings_free(&even_then);
    gpui_notes_free(&ignored);
}
