// Reads the parts of a plain trace and checks their checksums. A read may catch the recorder in the
// middle of a write, so a part of a live trace that does not match is read again.
#ifndef GPUI_TRACE_CHECKED_READS_H
#define GPUI_TRACE_CHECKED_READS_H

#include "tools/trace/process.h"

enum gpui_reading {
    GPUI_READ_WHOLE,
    GPUI_READ_CUT, // the file ends before the part does
    GPUI_READ_DAMAGED,
};

// As it is stored; a version with no checksums is taken as it is.
enum gpui_reading gpui_read_trace_header(int descriptor, struct gpui_header *header);

// Of the chunk at byte `at`. A header that is damaged is given as one that cannot be. False if the
// file ends before the header does.
bool gpui_read_chunk_entry(const struct gpui_process *process, int descriptor, uint64_t at,
                           struct gpui_chunk_entry *entry);

// Says why it cannot, or NULL.
const char *gpui_read_chunk_records(const struct gpui_process *process, int descriptor,
                                    struct gpui_chunk_entry *entry, uint8_t *records);

#endif
