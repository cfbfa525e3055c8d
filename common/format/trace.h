// The layout of one process's trace: a header, then equal chunks of records
// (docs/interfaces/formats.md).
#ifndef GPUI_FORMAT_TRACE_H
#define GPUI_FORMAT_TRACE_H

#include <stdint.h>

#include "common/format/records.h"

#define GPUI_TRACE_MAGIC "GPUITRC\n"
#define GPUI_TRACE_SUFFIX ".gpui"
#define GPUI_DEFAULT_DIR "gpuinterpose-traces"

// The kernel's fixed number for the PID namespace from which every process can be seen.
#define GPUI_ROOT_PID_NAMESPACE UINT64_C(0xEFFFFFFC)

// While a recorder writes a trace, it has a write lock on this byte, which no file reaches.
#define GPUI_LIVE_LOCK_BYTE (INT64_C(1) << 62)

enum {
    GPUI_MAGIC_BYTES = 8,
    GPUI_TRACE_VERSION = 2,
    GPUI_HEADER_BYTES = 8192,
    GPUI_CHUNK_BYTES = 32768,
    GPUI_CHUNK_MAGIC = 0x4b4e4843, // "CHNK"
    GPUI_MAX_COMPACT_BYTES = 256 * 1024,
};

enum gpui_level {
    GPUI_LEVEL_OFF,
    GPUI_LEVEL_LIGHT,
    GPUI_LEVEL_FULL,
    GPUI_LEVEL_AUTO,
};

enum gpui_ending {
    GPUI_ENDING_NONE, // still running, or stopped with no chance to say so
    GPUI_ENDING_EXIT,
    GPUI_ENDING_EXEC,
};

enum gpui_header_flag {
    GPUI_NO_SCHEDSTAT = 1 << 0, // the kernel does not tell threads' time on a core
    GPUI_GRAPH_NODES = 1 << 1,  // graphs were timed node by node
    GPUI_HOST_ONLY = 1 << 2,    // written by `record --host`, and of no CUDA process
    GPUI_SCHEDULED = 1 << 3,    // under a batch scheduler, whose binding may be all that it grants
    GPUI_NO_NVML = 1 << 4,
    GPUI_NO_IO_COUNTS = 1 << 5,        // the kernel does not count a thread's storage traffic
    GPUI_NO_SYSCALLS = 1 << 6,         // nor tell what a thread is blocked in
    GPUI_NO_KERNEL_ARGUMENTS = 1 << 7, // the driver does not tell their layout
    GPUI_NO_MIGRATIONS = 1 << 8,       // CUPTI refused to count them
    GPUI_COMPACT = 1 << 12,            // each chunk ends with its records, and the next follows
    GPUI_HOST_SERVICE = 1 << 13,       // `record --host` with --keep or --max-mb
    GPUI_OPENING_BY_EVENTS = 1 << 28,  // at the level auto, events began to time it
    GPUI_CUPTI_STAYED = 1 << 29,       // it could not be finalised, and goes on slowing launches
    GPUI_PYTHON_UNKNOWN = 1 << 16,     // its interpreter is of a version or build that is not read
    GPUI_PYTHON_HIDDEN = 1 << 17, // the recorder may not read its memory, or could not at times
    GPUI_PYTHON_WORKERS_HIDDEN = 1 << 18, // the same of a descendant
    GPUI_DETAILS_WITHHELD = 1 << 24,      // of a followed process: no names, files or Python lines
};

enum gpui_launcher {
    GPUI_TORCHRUN = 1 << 0, // the innermost first: one may start another
    GPUI_OPEN_MPI = 1 << 1,
    GPUI_MPICH = 1 << 2,
    GPUI_SLURM = 1 << 3,
};

struct gpui_header {
    char magic[GPUI_MAGIC_BYTES];
    uint32_t version;
    uint32_t level; // the level in force last
    uint32_t flags;
    uint32_t ending;
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t uid;
    int32_t rank; // -1: none
    uint32_t cupti_version;
    uint32_t driver_version;
    uint64_t pid_namespace;
    uint64_t start_ticks; // as in /proc/PID/stat; tells a reused pid apart
    uint64_t anchor_ns;   // CLOCK_MONOTONIC_RAW when recording began
    uint64_t anchor_wall_ns;
    uint64_t alive_ns;             // the last sign of life
    uint64_t overwritten_until_ns; // events before this time may have given way
    uint64_t cupti_dropped;        // GPU records that CUPTI itself lost
    uint64_t unwrapped_lookups;    // unknown variants of wrapped calls, passed through
    uint32_t checksum;             // of all GPUI_HEADER_BYTES, with zeros in this field
    uint32_t recorder_pid;         // 0: the recorder has written all that it will
    uint64_t chunks;               // the file has at least this many
    uint64_t cost_ns;              // of recording, to the job's threads; CUPTI's part only at auto
    uint64_t budget_ppm;           // of the job's time
    uint64_t counted_from_ns;      // the end of the opening; 0: every call has a record
    uint64_t counted[GPUI_CALL_KINDS]; // the calls that have none
    uint64_t opening_ns;               // what the start of the run might cost besides
    uint64_t graph_cost_ns;            // what timing its nodes added to a graph in the opening
    uint64_t held_ns;                  // for which its calls were held in vain, to leave CUPTI
    uint64_t unused[2];
    uint64_t exit_status_plus_one; // 0: not known
    char boot_id[40];
    char host[72];
    char user[64];
    char label[256];
    char job[256];
    char light_reason[256]; // why a full recording fell back to light
    char unwinder[128];
    char executable[1024];
    char command[4096];
    uint32_t world_size; // 0: unknown
    uint32_t launchers;
    uint64_t launch_id;      // a hash of the launcher's name for the job; 0: it gives none
    uint32_t first_cores;    // how many it was allowed when it was loaded
    uint32_t command_digest; // of all its arguments; 0: its commands were stored unfiltered
    uint64_t light_from_ns;  // when a full recording fell back
    uint64_t dropped[GPUI_EVENT_KINDS];
};

// Whether GPU times were taken throughout, so far as the header tells.
static inline bool gpui_is_in_full_detail(const struct gpui_header *header) {
    return header->level == GPUI_LEVEL_FULL ||
           (header->level == GPUI_LEVEL_AUTO && !header->counted_from_ns &&
            !header->light_reason[0]);
}

union gpui_header_page {
    uint8_t bytes[GPUI_HEADER_BYTES];
    struct gpui_header header;
};

struct gpui_chunk_header {
    uint32_t magic;
    uint32_t committed_bytes; // published last: all before it is whole
    uint32_t sequence;        // order of allocation; changes when the chunk is reused
    uint32_t checksum;        // of this header, with zeros in this field
    uint64_t first_ns;        // earliest start of an event here
    uint64_t last_ns;         // latest end
    uint64_t open_start_ns;   // non-zero while the owning thread is inside a call
    uint16_t open_api;
    uint16_t holds_names; // names are never overwritten
    uint32_t open_tid;
    uint32_t records_checksum; // of the committed bytes
    uint32_t open_polls; // the open call is a polling loop of this many, the latest at last_ns
    uint16_t counts[GPUI_EVENT_KINDS];
};

enum {
    GPUI_CHUNK_PAYLOAD_BYTES = GPUI_CHUNK_BYTES - sizeof(struct gpui_chunk_header)
};

struct gpui_chunk {
    struct gpui_chunk_header header;
    uint8_t payload[GPUI_CHUNK_PAYLOAD_BYTES];
};

_Static_assert(sizeof(struct gpui_header) == 6720, "the header's layout is released");
_Static_assert(sizeof(struct gpui_chunk_header) == 120, "the chunk's layout is released");
_Static_assert(sizeof(struct gpui_chunk) == GPUI_CHUNK_BYTES, "chunks have no padding");

#endif
