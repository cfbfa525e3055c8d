#include "tools/trace/narrowing.h"

#include <string.h>

#include "common/system/clock.h"
#include "tools/trace/cursor.h"

static void count_event(struct gpui_process *process, unsigned kind, uint64_t count,
                        uint64_t end_ns) {
    process->counts[kind] += count;
    if (count && gpui_kind_in(kind, GPUI_WORK_MASK)) {
        process->work_end_ns = gpui_max(process->work_end_ns, end_ns);
    }
}

// Only a chunk that an edge of the window cuts through has to be read.
static void count_chunk(struct gpui_process *process, struct gpui_chunk_entry *entry) {
    const struct gpui_chunk_header *header = &entry->header;
    process->counts[GPUI_CALL_SYNC] += header->open_start_ns && header->open_polls;
    if (header->first_ns >= process->window.from_ns && header->last_ns < process->window.to_ns) {
        for (unsigned kind = 0; kind < GPUI_EVENT_KINDS; kind++) {
            count_event(process, kind, header->counts[kind], header->last_ns);
        }
        return;
    }
    struct gpui_cursor *cursor = gpui_cursor_open_chunk(process, entry);
    for (const struct gpui_event *event; (event = gpui_cursor_next(cursor));) {
        count_event(process, event->kind, 1, gpui_span_end(event->fields.span));
    }
    gpui_cursor_close(cursor);
}

void gpui_process_narrow(struct gpui_process *process, struct gpui_window window) {
    window.from_ns = gpui_max(window.from_ns, process->window.from_ns);
    window.to_ns = gpui_min(window.to_ns, process->window.to_ns);
    // An edge that cuts nothing off is no edge, so that the answer stays that of a whole run.
    window.from_ns = window.from_ns > process->header.anchor_ns ? window.from_ns : 0;
    bool keeps_end = window.to_ns > process->end_ns;
    window.to_ns = keeps_end ? process->window.to_ns : window.to_ns;
    process->window = window;
    process->hidden |=
        window.from_ns > process->end_ns || window.to_ns <= gpui_process_shown_from_ns(process);
    process->end_ns = gpui_max(process->header.anchor_ns, gpui_min(process->end_ns, window.to_ns));
    memset(process->counts, 0, sizeof process->counts);
    process->work_end_ns = 0;
    size_t kept = 0;
    for (size_t i = 0; i < process->chunks.count; i++) {
        struct gpui_chunk_entry entry = process->chunks.items[i];
        struct gpui_chunk_header *header = &entry.header;
        header->open_start_ns = header->open_start_ns < window.to_ns ? header->open_start_ns : 0;
        if (header->holds_names) {
            process->chunks.items[kept++] = entry;
        } else if (header->open_start_ns ||
                   (header->last_ns >= window.from_ns && header->first_ns < window.to_ns)) {
            process->chunks.items[kept++] = entry;
            count_chunk(process, &entry);
        }
    }
    process->chunks.count = kept;
}

// From a time after `origin_ns` on the wall clock to the clock of the process's host.
static uint64_t on_own_clock(const struct gpui_process *process, uint64_t origin_ns,
                             uint64_t after_ns) {
    uint64_t start_ns = gpui_between(origin_ns, gpui_process_wall_start_ns(process));
    return gpui_between(start_ns, process->header.anchor_ns + after_ns);
}

static bool set_windows(const gpui_processes *run, const struct gpui_narrowing *narrowing) {
    uint64_t origin_ns = gpui_process_wall_start_ns(run->items[0]);
    uint64_t end_ns = 0; // on the wall clock, of all so far
    uint64_t longest_ns = 0;
    bool has_events = false;
    for (size_t i = 0; i < run->count; i++) {
        struct gpui_process *process = run->items[i];
        if (narrowing->several_runs && gpui_is_host_recording(process)) {
            continue; // it may span them all
        }
        if (narrowing->several_runs && gpui_process_wall_start_ns(process) > end_ns) {
            origin_ns = gpui_process_wall_start_ns(process);
        }
        end_ns = gpui_max(end_ns, process->end_ns + (uint64_t)process->wall_offset_ns);
        longest_ns = gpui_max(longest_ns, gpui_between(origin_ns, end_ns));
        struct gpui_window window = {
            on_own_clock(process, origin_ns, narrowing->from_ns),
            narrowing->to_ns ? on_own_clock(process, origin_ns, narrowing->to_ns) : UINT64_MAX};
        gpui_process_narrow(process, window);
        for (unsigned kind = 0; kind < GPUI_EVENT_KINDS; kind++) {
            has_events |= process->counts[kind] && !process->hidden;
        }
    }
    if (!has_events) {
        char *to = narrowing->to_ns ? gpui_format("%g s", (double)narrowing->to_ns / GPUI_SECOND)
                                    : gpui_format("the end");
        gpui_message("nothing was recorded from %g s to %s; the run ends %.3f s after its start",
                     (double)narrowing->from_ns / GPUI_SECOND, to,
                     (double)longest_ns / GPUI_SECOND);
        free(to);
    }
    return has_events;
}

static bool check_name(const gpui_processes *run, const char *name) {
    bool known = false;
    for (size_t i = 0; i < run->count; i++) {
        if (gpui_process_is_named(run->items[i], name)) {
            known = true;
            if (!run->items[i]->hidden) {
                return true;
            }
        }
    }
    gpui_message(known ? "--pid %s: it did not run between --from and --to"
                       : "--pid %s: no process has that pid, label or id; report shows them",
                 name);
    return false;
}

bool gpui_narrow(const gpui_processes *run, const struct gpui_narrowing *narrowing) {
    if (run->count && (narrowing->from_ns || narrowing->to_ns) && !set_windows(run, narrowing)) {
        return false;
    }
    bool all_found = true;
    for (size_t i = 0; i < narrowing->names.count; i++) {
        all_found &= check_name(run, narrowing->names.items[i]);
    }
    for (size_t i = 0; narrowing->names.count && i < run->count; i++) {
        bool named = false;
        for (size_t j = 0; j < narrowing->names.count; j++) {
            named |= gpui_process_is_named(run->items[i], narrowing->names.items[j]);
        }
        run->items[i]->hidden |= !named;
    }
    return all_found;
}
