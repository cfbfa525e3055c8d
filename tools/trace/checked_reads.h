// Reads the parts of a plain trace and checks their checksums. A read may catch the recorder in the
// middle of a write, so a part of a live trace that does not match is read again.
#ifndef GPUI_TRACE_CHECKED_READS_H
#define GPUI_TRACE_CHECKED_READS_H

#include "common/format/trace.h"
#include "tools/trace/support.h"

struct gpui_chunk_entry {
    struct gpui_chunk_header header; // as it was when indexed; a live file may have grown since
    uint64_t offset;                 // of the payload
    uint32_t compressed_bytes;       // 0: a plain trace
    uint32_t kinds;                  // a bit for each that it holds
    bool packed;                     // as packed_chunk.h has it
    uint8_t order;                   // what open_chunk.c has found out
    bool unchecked;                  // its records have a checksum that is yet to be compared
};

struct gpui_stored_file {
    int descriptor;
    uint32_t version;
    bool is_live; // its recorder may be writing
};

enum gpui_read_result {
    GPUI_READ_WHOLE,
    GPUI_READ_CUT, // the file ends before the part does
    GPUI_READ_DAMAGED,
};

// As it is stored; a version with no checksums is taken as it is.
enum gpui_read_result gpui_read_trace_header(int descriptor, struct gpui_header *header);

// Of the chunk at byte `at`. A header that is damaged is given as one that cannot be. False if the
// file ends before the header does.
bool gpui_read_chunk_entry(struct gpui_stored_file file, uint64_t at,
                           struct gpui_chunk_entry *entry);

// Says why it cannot, or NULL.
const char *gpui_read_chunk_records(struct gpui_stored_file file, struct gpui_chunk_entry *entry,
                                    uint8_t *records);

#endif
