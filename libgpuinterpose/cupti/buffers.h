// Sizes CUPTI's buffers. A flush holds back any buffer that has one unfinished record, so a buffer
// should take no more work than the GPU does in a moment; but each buffer costs CUPTI some time.
#ifndef GPUI_CUPTI_BUFFERS_H
#define GPUI_CUPTI_BUFFERS_H

#include <stddef.h>
#include <stdint.h>

#include "common/format/records.h"

enum {
    GPUI_CUPTI_MOST_RECORDS = 1024,
    GPUI_CUPTI_SPARE_BYTES = 1024, // at the end of a buffer: more than any record
};

struct gpui_cupti_delivery {
    size_t records;
    uint64_t first_ns; // of the GPU work among them
    uint64_t last_ns;
};

// CUPTI's callback. The buffer is to be given to free().
void gpui_cupti_make_buffer(uint8_t **buffer, size_t *size, size_t *max_records);

// `work` has no duration if the record was not of timed work.
void gpui_cupti_count_record(struct gpui_cupti_delivery *delivery, struct gpui_span work);

// Sizes later buffers by this one. One thread at a time.
void gpui_cupti_learn_pace(const struct gpui_cupti_delivery *delivery);

#endif
