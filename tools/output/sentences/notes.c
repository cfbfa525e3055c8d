// The notes of a report and of a comparison.
#include <inttypes.h>
#include <math.h>

#include "tools/output/sentences/memory_words.h"
#include "tools/output/sentences/note.h"

// Uneven work moves the usual number of launches in a step by this much.
#define SAME_LAUNCHES_SHARE 0.01

#define NAME_A_STEP "Name a kernel or a range that comes once a step with --step."

static void note_causes(const struct gpui_ledger *ledger, const gpui_findings *seen,
                        gpui_explanations *notes) {
    gpui_note_out_of_memory(ledger, notes);
    gpui_note_unwaited_copies(ledger->profile, notes);
    for (size_t i = 0; i < seen->count; i++) {
        *GPUI_APPEND(*notes) = gpui_explain(&seen->items[i]);
    }
    gpui_note_hidden_collectives(ledger, notes);
}

static void note_window(const struct gpui_report *report, gpui_explanations *notes) {
    const struct gpui_process *process = report->profile->process;
    double origin_ns = (double)process->header.anchor_ns - report->started_ns;
    gpui_add_note(notes, "narrowed", NULL,
                  "This report covers only the part of the run from +%.3f s to +%.3f s.",
                  ((double)gpui_process_shown_from_ns(process) - origin_ns) / 1e9,
                  ((double)process->end_ns - origin_ns) / 1e9);
}

static gpui_explanations notes_of(const struct gpui_report *report, bool with_window) {
    const struct gpui_ledger *ledger = &report->ledger;
    const struct gpui_process *process = report->profile->process;
    const struct gpui_process *first = report->profile->job_process->jobs->run->items[0];
    gpui_explanations notes = {0};
    if (report->missing_step) {
        gpui_add_note(&notes, "step-not-found", NULL,
                      "It has no kernel or range named %s that comes more than once, so its step "
                      "was found from its calls.",
                      report->missing_step);
    }
    gpui_note_longer_steps(report, &notes);
    note_causes(ledger, &report->notes, &notes);
    if (with_window && gpui_is_narrowed(process)) {
        note_window(report, &notes);
    }
    if (ledger->steps->steady_count && !gpui_has_period(ledger->steps) &&
        !gpui_is_outside(process)) {
        gpui_add_note(&notes, "no-step", NAME_A_STEP,
                      "Its calls do not repeat, so times are given for each launch.");
    }
    gpui_note_past(&report->past, process, &notes);
    gpui_note_caveats(ledger, &notes);
    if (!gpui_same_host(process, first)) {
        gpui_add_note(&notes, "other-host", NULL,
                      "It ran on another host or boot than pid %u, so its start is placed by the "
                      "two wall clocks, and is off by as much as they differ.",
                      first->header.pid);
    }
    return notes;
}

gpui_explanations gpui_report_notes(const struct gpui_report *report) {
    return notes_of(report, true);
}

gpui_explanations gpui_live_notes(const struct gpui_report *report) {
    return notes_of(report, false);
}

static bool times_graphs_otherwise(const struct gpui_pair *pair) {
    uint32_t differing = pair->alone->process->header.flags ^ pair->shared->process->header.flags;
    return pair->alone->has_gpu_times && pair->shared->has_gpu_times &&
           pair->alone->launches.graphs && differing & GPUI_GRAPH_NODES;
}

static void note_differences(const struct gpui_comparison *comparison, gpui_explanations *notes) {
    const struct gpui_period *alone = &comparison->alone.steps->period;
    const struct gpui_period *shared = &comparison->shared.steps->period;
    const struct gpui_pair *pair = &comparison->pair;
    bool has_other_launches = fabs((double)shared->length - (double)alone->length) >
                              SAME_LAUNCHES_SHARE * (double)alone->length;
    if (!alone->marker.signature) {
        gpui_add_note(notes, "no-step", NAME_A_STEP,
                      "The runs have no step in common, so they are compared by the work that "
                      "they share, and times are given for each launch.");
    }
    if (comparison->different_work || (has_other_launches && !comparison->scaling.kind)) {
        gpui_add_note(notes, "different-work",
                      "If these are different jobs, tell them apart with GPUI_LABEL or --pair.",
                      "The runs may not do the same work: a step has %" PRIu64
                      " launches alone and %" PRIu64 " here, and kernels take %.2f times as long.",
                      alone->length, shared->length, gpui_kernel_ratio(comparison));
    }
    if (gpui_same_process(pair->alone->process, pair->shared->process) &&
        comparison->alone.span.start_ns < comparison->shared.span.end_ns &&
        comparison->shared.span.start_ns < comparison->alone.span.end_ns) {
        gpui_add_note(notes, "same-process", NULL,
                      "It is in both inputs, and is compared with itself.");
    }
    // At the level auto that cost is known, and is taken out.
    const struct gpui_rows *with_times =
        pair->alone->has_gpu_times ? comparison->alone_rows : comparison->shared_rows;
    if (pair->alone->has_gpu_times != pair->shared->has_gpu_times &&
        !(with_times->launch_cost_ns > 0 &&
          with_times->profile->process->header.level == GPUI_LEVEL_AUTO)) {
        gpui_add_note(notes, "different-levels", "Record both at the same level.",
                      "Only one of the runs has GPU times. They are compared by their calls, and "
                      "the cost of CUPTI is part of the difference.");
    } else if (times_graphs_otherwise(pair)) {
        gpui_add_note(notes, "different-levels", "Record both at the same level.",
                      "One of the runs timed its graphs whole, and the other by their nodes, which "
                      "takes longer. That is part of the difference.");
    }
}

gpui_explanations gpui_comparison_notes(const struct gpui_comparison *comparison) {
    gpui_explanations notes = {0};
    if (comparison->missing_step) {
        gpui_add_note(&notes, "step-not-found", NULL,
                      "The runs have no kernel or range named %s that comes more than once in "
                      "both, so the step was found from their calls.",
                      comparison->missing_step);
    }
    if (comparison->verdict != GPUI_UNMEASURED) {
        note_differences(comparison, &notes);
    }
    note_causes(&comparison->shared, &comparison->notes, &notes);
    gpui_note_caveats(&comparison->alone, &notes);
    gpui_note_caveats(&comparison->shared, &notes);
    return notes;
}
