// Makes the file's header from the job's, which is in shared memory, and the recorder's own counts.
#ifndef GPUI_RECORDER_HEADER_H
#define GPUI_RECORDER_HEADER_H

#include "common/format/trace.h"

struct gpui_file_totals {
    uint32_t chunks;
    uint64_t overwritten_until_ns;
    uint64_t dropped[GPUI_EVENT_KINDS];
};

// Takes who the process is, once and for all. `page` is all zeros.
void gpui_header_start(union gpui_header_page *page);

// Takes what may have changed since.
void gpui_header_update(union gpui_header_page *page, const struct gpui_file_totals *totals);

// Notes a sign of life, for the next update.
void gpui_header_note_alive(void);

#endif
