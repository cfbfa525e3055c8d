// A file of either format as a list of plain parts, so that what lies behind a checksum can change.
#ifndef GPUI_FUZZ_PARTS_H
#define GPUI_FUZZ_PARTS_H

#include "tools/trace/merged_file.h"

enum {
    MAX_PARTS = 96
};

struct part {
    struct gpui_section section;
    bool packed;     // in a merged file; here it is plain
    size_t fault_at; // these two: bits to flip in its packed form
    uint8_t fault;
    union {
        struct gpui_header header;
        struct gpui_chunk chunk;
    };
};

struct parts {
    struct part items[MAX_PARTS];
    size_t count;
};

// Takes what is whole.
void parts_read(struct parts *parts, struct gpui_bytes file);

// These write the parts that fit the room, and return the size. A trace takes one process's.
size_t parts_write_trace(const struct part *items, size_t count, uint8_t *out, size_t room);
size_t parts_write_merged(const struct part *items, size_t count, uint8_t *out, size_t room);

#endif
