// The buffers that CUPTI holds. A flush leaves it any buffer with unfinished work, but does fill in
// the times of the rest, so those can be read where they lie. One thread at a time, except to lend.
#ifndef GPUI_CUPTI_PENDING_BUFFERS_H
#define GPUI_CUPTI_PENDING_BUFFERS_H

#include "libgpuinterpose/buffers/writer.h"
#include "libgpuinterpose/cupti/buffers.h"

typedef int gpui_cupti_walker(uint8_t *buffer, size_t valid_size, void **record);

// CUPTI's callback.
void gpui_cupti_give_buffer(uint8_t **buffer, size_t *size, size_t *max_records);

// After a flush: writes the finished work in buffers that are overdue.
void gpui_cupti_read_overdue(gpui_cupti_walker *next_record, struct gpui_writer *writer);

// Writes the records that have not been written yet, and frees the buffer.
void gpui_cupti_take_back(uint8_t *buffer, size_t valid_size, gpui_cupti_walker *next_record,
                          struct gpui_writer *writer);

#endif
