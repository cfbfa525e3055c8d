// Turns CUPTI's activity records into the trace's.
#ifndef GPUI_SOURCES_CUPTI_RECORDS_H
#define GPUI_SOURCES_CUPTI_RECORDS_H

#include "libgpuinterpose/recorder/writer.h"

// Whether the records of this CUPTI have the layout in cupti_abi.h.
bool gpui_cupti_version_known(uint32_t version);

// Skips records of other kinds. Returns when the GPU did the work, if it is work.
struct gpui_span gpui_write_cupti_record(struct gpui_writer *writer, const void *record,
                                         uint64_t now_ns);

#endif
