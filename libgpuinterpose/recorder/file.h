// The process's mapped trace file: hands out chunks, and at its bound reuses the oldest.
#ifndef GPUI_RECORDER_FILE_H
#define GPUI_RECORDER_FILE_H

#include "common/format/trace.h"

// The mapped header; NULL until the file exists.
extern struct gpui_header *gpui_file_header;

// Makes a new file in `folder` that starts with `header`. Warns on failure.
bool gpui_file_create(const char *folder, uint64_t max_bytes, const struct gpui_header *header);

// Absolute.
const char *gpui_file_path(void);

// Retires a full chunk, if there is one, and returns an empty one, or NULL if none can be had.
struct gpui_chunk *gpui_file_swap_chunk(struct gpui_chunk *full, bool for_names);

// Grows the file, and maps the pages that will soon be written, so that no call waits for either.
void gpui_file_work_ahead(void);

// Says, once in all, that the file could not grow or is no longer there. Takes no lock.
void gpui_file_warn_of_trouble(void);

void gpui_file_count_dropped(enum gpui_kind kind, uint64_t count);

// In a forked child: lets go of the parent's file.
void gpui_file_forget(void);

#endif
