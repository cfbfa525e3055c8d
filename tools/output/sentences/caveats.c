// Notes on what a recording lost or left out.

#include <inttypes.h>

#include "common/system/clock.h"
#include "tools/output/sentences/note.h"
#include "tools/output/tracing_cost.h"

// Less than this, left out, can hardly move the answer.
#define MIN_NOTABLE_LEFT_OUT 0.1

// Recording that costs less than these is within what a user expects of it.
#define MIN_NOTABLE_HOLD_NS (100 * GPUI_MS)
#define MIN_NOTABLE_GRAPH_SHARE 0.1

// A kill finds most programs inside some call; only a longer one says anything.
#define MIN_OPEN_CALL_NS (10 * GPUI_MS)

static double seconds_between(uint64_t from_ns, uint64_t to_ns) {
    return (double)gpui_between(from_ns, to_ns) / GPUI_SECOND;
}

static void note_gpu_times(const struct gpui_profile *profile, gpui_explanations *notes) {
    const struct gpui_header *header = &profile->process->header;
    if (header->light_reason[0]) {
        gpui_add_note(notes, "light-level", NULL,
                      "Pid %u was recorded at the light level, without GPU times: %s.", header->pid,
                      header->light_reason);
    } else if (gpui_is_in_full_detail(header) && !profile->has_gpu_times &&
               profile->first_submission_ns) {
        gpui_add_note(notes, "light-level", NULL,
                      "CUPTI delivered GPU times for too little of the work of pid %u, so it is "
                      "judged by its calls alone.",
                      header->pid);
    }
    if (profile->untimed_work) {
        gpui_add_note(notes, "untimed-work", NULL,
                      "%" PRIu64 " GPU records of pid %u have no usable times, as when work is "
                      "unfinished at exit. They are counted, and not timed.",
                      profile->untimed_work, header->pid);
    }
}

static void note_own_cost(const struct gpui_ledger *ledger, gpui_explanations *notes) {
    const struct gpui_profile *profile = ledger->profile;
    const struct gpui_header *header = &profile->process->header;
    const char *remedy = "GPUI_OPENING=0 records without CUPTI.";
    if (header->held_ns >= MIN_NOTABLE_HOLD_NS) {
        gpui_add_note(notes, "tracing-cost", remedy,
                      "To leave CUPTI, recording held the calls of pid %u for %.1f s in all. That "
                      "time can show as unexplained.",
                      header->pid, seconds_between(0, header->held_ns));
    }
    if (header->flags & GPUI_CUPTI_STAYED) {
        gpui_add_note(
            notes, "tracing-cost", remedy,
            "Recording could not leave CUPTI, which goes on slowing the launches of pid %u.",
            header->pid);
    }
    if (header->graph_cost_ns && !gpui_takes_cost_out(profile) &&
        ledger->rows->launch_cost_ns <= 0 && gpui_tracing_share(ledger) > MIN_NOTABLE_GRAPH_SHARE) {
        gpui_add_note(notes, "tracing-cost",
                      "Record for longer, or with --level full, which times graphs whole.",
                      "Timing the kernels inside the graphs of pid %u may take up to %.0f%% of its "
                      "time. That is part of these figures.",
                      header->pid, 100 * gpui_tracing_share(ledger));
    }
}

static void note_losses(const struct gpui_process *process, gpui_explanations *notes) {
    const struct gpui_header *header = &process->header;
    uint64_t dropped = gpui_process_dropped(process);
    if (gpui_lacks_early_events(process)) {
        gpui_add_note(notes, "dropped-events", "Raise GPUI_MAX_MB to keep more.",
                      "The trace of pid %u reached its size limit, and %" PRIu64
                      " events were overwritten. It "
                      "has full detail from %.1f s on%s.",
                      header->pid, dropped,
                      seconds_between(header->anchor_ns, header->overwritten_until_ns),
                      gpui_stored_history(&process->names) ? ", and a coarse history of all" : "");
    } else if (dropped) {
        gpui_add_note(notes, "dropped-events", NULL,
                      "%" PRIu64 " events of pid %u were lost, %" PRIu64 " of them inside CUPTI.",
                      dropped, header->pid, header->cupti_dropped);
    }
    if (process->damaged) {
        gpui_add_note(notes, "damaged-trace", NULL,
                      "Part of the trace of pid %u could not be read.", header->pid);
    }
    if (header->unwrapped_lookups) {
        gpui_add_note(notes, "unwrapped-calls", "Update gpuinterpose.",
                      "%" PRIu64 " times, the driver gave pid %u a form of a call that this "
                      "version does not know. Such calls are not in the trace.",
                      header->unwrapped_lookups, header->pid);
    }
}

static void note_open_calls(const struct gpui_process *process, gpui_explanations *notes) {
    for (size_t i = 0; i < process->chunks.count; i++) {
        const struct gpui_chunk_header *chunk = &process->chunks.items[i].header;
        // At an exit, a loop that was left may only look open.
        bool may_hang = process->ended != GPUI_ENDED_EXIT || !chunk->open_polls;
        if (may_hang && gpui_ends_in_call(process, chunk) &&
            gpui_between(chunk->open_start_ns, process->end_ns) >= MIN_OPEN_CALL_NS) {
            gpui_add_note(notes, "open-call", NULL,
                          "When the trace of pid %u ends, thread %u has been in %s for %.3f s.",
                          process->header.pid, chunk->open_tid,
                          gpui_api_of(&process->names, chunk->open_api)->name,
                          seconds_between(chunk->open_start_ns, process->end_ns));
        }
    }
}

static void note_steps_left_out(const struct gpui_ledger *ledger, gpui_explanations *notes) {
    const struct gpui_steps *steps = ledger->steps;
    double left_out_ns = (double)gpui_left_out_ns(steps);
    double left_out = gpui_ratio(left_out_ns, left_out_ns + (double)steps->steady_ns);
    if (left_out > MIN_NOTABLE_LEFT_OUT && !gpui_sees_from_outside(ledger)) {
        gpui_add_note(notes, "steps-left-out",
                      "If they are part of each step, name a kernel or a range that comes once a "
                      "step with --step.",
                      "Pid %u spends %.0f%% of its time in %zu intervals unlike its step, such as "
                      "evaluation. They are left out of its step.",
                      ledger->profile->process->header.pid, 100 * left_out,
                      steps->steady.count - 1);
    }
}

static void note_input(const struct gpui_ledger *ledger, gpui_explanations *notes) {
    if (ledger->sums.input_ns > MIN_NOTABLE_LEFT_OUT * ledger->sums.time_ns) {
        gpui_add_note(notes, "waits-for-input", NULL,
                      "Pid %u spends %.0f%% of its time waiting for its standard input, so "
                      "whatever feeds it sets that part of its step.",
                      ledger->profile->process->header.pid,
                      gpui_percent_of_run(ledger, ledger->sums.input_ns));
    }
}

static void note_unseen_transfers(const struct gpui_profile *profile, gpui_explanations *notes) {
    const struct gpui_header *header = &profile->process->header;
    if ((header->flags & GPUI_NO_KERNEL_ARGUMENTS) && profile->transfers.asked_for_mapping) {
        gpui_add_note(notes, "no-kernel-arguments", NULL,
                      "Pid %u maps host memory for its kernels, but a driver before CUDA 12.4 does "
                      "not tell which of them use it.",
                      header->pid);
    }
    if (profile->transfers.managed_bytes &&
        (!profile->has_gpu_times || (header->flags & GPUI_NO_MIGRATIONS))) {
        gpui_add_note(notes, "no-migrations", NULL,
                      "Pid %u allocates managed memory, whose migrations %s. They look like work.",
                      header->pid,
                      header->flags & GPUI_NO_MIGRATIONS ? "CUPTI cannot count on this machine"
                      : gpui_has_summaries(profile->process)
                          ? "are counted only until the budget of the level auto is spent"
                          : "are counted only at the full level");
    }
}

void gpui_note_caveats(const struct gpui_ledger *ledger, gpui_explanations *notes) {
    const struct gpui_profile *profile = ledger->profile;
    const struct gpui_process *process = profile->process;
    note_steps_left_out(ledger, notes);
    note_input(ledger, notes);
    note_gpu_times(profile, notes);
    note_own_cost(ledger, notes);
    note_unseen_transfers(profile, notes);
    note_losses(process, notes);
    for (size_t i = 0; i < ledger->rows->neighbours.count; i++) { // their gaps hide what they took
        note_losses(ledger->rows->neighbours.items[i], notes);
    }
    note_open_calls(process, notes);
    gpui_note_blind_spots(ledger, notes);
}
