// Turns CUPTI's activity records into the trace's.
#ifndef GPUI_CUPTI_RECORDS_H
#define GPUI_CUPTI_RECORDS_H

#include "libgpuinterpose/buffers/writer.h"

// When the GPU did the work. No duration if it is no work, or has no usable times.
struct gpui_span gpui_cupti_work_span(const void *record, uint64_t now_ns);

// Skips records of other kinds.
void gpui_write_cupti_record(struct gpui_writer *writer, const void *record, uint64_t now_ns);

#endif
