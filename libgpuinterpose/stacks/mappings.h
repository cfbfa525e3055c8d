// Lists what is mapped into this process, from /proc: asking the loader would take its locks.
#ifndef GPUI_STACKS_MAPPINGS_H
#define GPUI_STACKS_MAPPINGS_H

#include <stddef.h>
#include <stdint.h>

struct gpui_mapping {
    uintptr_t start;
    uintptr_t end;
    uintptr_t image;    // where the start of its file is mapped readable, or 0
    size_t image_bytes; // how much of it
    uint64_t inode;
    char *path; // empty for generated code
};

struct gpui_mappings {
    struct gpui_mapping *items;
    size_t count;
};

// Replaces the list with the present one.
void gpui_mappings_read(struct gpui_mappings *mappings);

const struct gpui_mapping *gpui_mappings_find(const struct gpui_mappings *mappings,
                                              uintptr_t address);
void gpui_mappings_free(struct gpui_mappings *mappings);

#endif
