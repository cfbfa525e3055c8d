#include "tools/trace/trace_file.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/system/clock.h"
#include "common/system/proc.h"

// A running process shows a sign of life many times in this long, even on a crowded core.
#define SILENCE_LIMIT_NS (5 * GPUI_SECOND)

static enum gpui_ended how_it_ended(const struct gpui_header *header) {
    if (header->ending == GPUI_ENDING_EXIT || header->ending == GPUI_ENDING_EXEC) {
        return header->ending == GPUI_ENDING_EXIT ? GPUI_ENDED_EXIT : GPUI_ENDED_EXEC;
    }
    char boot_id[sizeof header->boot_id];
    gpui_read_boot_id(boot_id, sizeof boot_id);
    if (!boot_id[0] || strcmp(boot_id, header->boot_id) != 0) {
        return GPUI_ENDED_UNKNOWN;
    }
    if (header->pid_namespace != gpui_own_pid_namespace()) {
        bool silent = gpui_between(header->alive_ns, gpui_now_ns()) > SILENCE_LIMIT_NS;
        return silent ? GPUI_ENDED_UNKNOWN : GPUI_ENDED_RUNNING;
    }
    char path[64];
    struct gpui_proc_stat stat;
    snprintf(path, sizeof path, "/proc/%u/stat", header->pid);
    bool alive =
        gpui_read_stat(path, &stat) && stat.start_ticks == header->start_ticks && stat.state != 'Z';
    return alive ? GPUI_ENDED_RUNNING : GPUI_ENDED_KILLED;
}

struct gpui_process *gpui_read_trace_file(const char *path, int descriptor, uint64_t file_bytes) {
    struct gpui_header header;
    if (pread(descriptor, &header, sizeof header, 0) != sizeof header) {
        gpui_message("%s: the trace is cut short inside its header", path);
        return NULL;
    }
    struct gpui_process *process = gpui_process_new(path, &header);
    if (!process) {
        return NULL;
    }
    process->ended = how_it_ended(&process->header);
    if (file_bytes % GPUI_CHUNK_BYTES != GPUI_HEADER_BYTES &&
        process->ended != GPUI_ENDED_RUNNING) {
        gpui_process_mark_damaged(process, "the trace is cut short");
    }
    for (uint64_t at = GPUI_HEADER_BYTES; at < file_bytes; at += GPUI_CHUNK_BYTES) {
        struct gpui_chunk_entry entry = {.offset = at + sizeof entry.header};
        if (pread(descriptor, &entry.header, sizeof entry.header, (off_t)at) !=
            sizeof entry.header) {
            break;
        }
        bool in_use = entry.header.magic != 0; // else reserved, or in the middle of being reused
        bool cut = at + GPUI_CHUNK_BYTES > file_bytes &&
                   entry.offset + entry.header.committed_bytes > file_bytes;
        if (in_use && !cut) {
            gpui_process_add_chunk(process, descriptor, &entry);
        }
    }
    return process;
}
