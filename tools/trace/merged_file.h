// The merged file: each process's header and chunks, compressed, with its stacks resolved.
#ifndef GPUI_TRACE_MERGED_FILE_H
#define GPUI_TRACE_MERGED_FILE_H

#include <stdio.h>

#include "tools/trace/process.h"

#define GPUI_MERGED_MAGIC "GPUIMRG\n"

enum {
    GPUI_MERGED_VERSION = 3
};

enum gpui_section_kind {
    GPUI_SECTION_PROCESS = 1, // a frame with a gpui_header; the chunks that follow are its own
    GPUI_SECTION_CHUNK,       // a gpui_chunk_header, then a frame with its payload
    GPUI_SECTION_END,
    GPUI_SECTION_DAMAGE, // empty: part of this process's trace could not be read for the merge
    GPUI_SECTION_WINDOW, // a frame with the gpui_window that this process was narrowed to
};

struct gpui_merged_header {
    char magic[GPUI_MAGIC_BYTES];
    uint32_t version;
    uint32_t reserved;
};

struct gpui_section {
    uint16_t kind;
    uint16_t value; // how a process ended; the checksum of a chunk's header, or 0 for none
    uint32_t bytes; // that follow
};

// Never 0.
uint16_t gpui_chunk_checksum(const struct gpui_chunk_header *header);

// Appends the file's processes. False, with a message, if it has none that can be read.
bool gpui_read_merged_file(const char *path, int descriptor, gpui_processes *processes);

// Leaves out hidden processes. False if writing fails, and errno says why.
bool gpui_write_merged_file(FILE *out, const gpui_processes *processes);

#endif
