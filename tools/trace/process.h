// One traced process as the tool holds it: its header, its names, and an index of its chunks.
#ifndef GPUI_TRACE_PROCESS_H
#define GPUI_TRACE_PROCESS_H

#include "common/format/trace.h"
#include "tools/trace/names.h"

// Stored in merged files.
enum gpui_ended {
    GPUI_ENDED_UNKNOWN,
    GPUI_ENDED_EXIT,
    GPUI_ENDED_EXEC,
    GPUI_ENDED_KILLED,
    GPUI_ENDED_RUNNING,
    GPUI_ENDED_COUNT,
};

struct gpui_chunk_entry {
    struct gpui_chunk_header header; // as it was when indexed; a live file may have grown since
    uint64_t offset;                 // of the payload
    uint32_t compressed_bytes;       // 0: a plain trace
};

struct gpui_process {
    struct gpui_header header;
    char id[32];
    char *path;
    enum gpui_ended ended;
    bool damaged;
    bool symbols_resolved; // by a merge, so no program file is looked at again
    struct gpui_names names;
    GPUI_ARRAY(struct gpui_chunk_entry) chunks;
    uint64_t counts[GPUI_EVENT_KINDS];      // events in the file, without the dropped ones
    uint64_t end_ns;                        // its last event or sign of life
    uint64_t work_end_ns;                   // the end of its last GPU record
    int64_t wall_offset_ns;                 // from the host's clock to the wall clock; one a host
    struct gpui_recollection *recollection; // the analysis sets it
};

typedef GPUI_ARRAY(struct gpui_process *) gpui_processes;

// From `record --host`: it tells of others, and is no job itself.
static inline bool gpui_is_host_recording(const struct gpui_process *process) {
    return process->header.flags & GPUI_HOST_ONLY;
}

// Takes a header from a file. NULL, with a message, if this version cannot read it.
struct gpui_process *gpui_process_new(const char *path, const struct gpui_header *header);

// Indexes a chunk, and reads the names in it.
void gpui_process_add_chunk(struct gpui_process *process, int descriptor,
                            const struct gpui_chunk_entry *entry);

// Reads a chunk's records into `payload`, of GPUI_CHUNK_PAYLOAD_BYTES. Empty if that fails.
struct gpui_bytes gpui_process_read_chunk(struct gpui_process *process, int descriptor,
                                          const struct gpui_chunk_entry *entry, uint8_t *payload);

// Warns once a process.
void gpui_process_mark_damaged(struct gpui_process *process, const char *how);

// Events of the kinds in `mask`, the dropped ones too.
uint64_t gpui_process_count(const struct gpui_process *process, unsigned mask);
uint64_t gpui_process_dropped(const struct gpui_process *process);

// Whether the two are one process, perhaps read from two files.
bool gpui_same_process(const struct gpui_process *a, const struct gpui_process *b);

// Whether the two run an executable of the same name, wherever it lies.
bool gpui_same_program(const struct gpui_process *a, const struct gpui_process *b);

// Whether the two were on one clock.
bool gpui_same_host(const struct gpui_process *a, const struct gpui_process *b);

// When recording began, on the wall clock.
uint64_t gpui_process_wall_start_ns(const struct gpui_process *process);

void gpui_process_free(struct gpui_process *process);

#endif
