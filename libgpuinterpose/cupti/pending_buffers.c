#include "libgpuinterpose/cupti/pending_buffers.h"

#include <stdlib.h>
#include <string.h>

#include "common/system/clock.h"
#include "libgpuinterpose/cupti/cupti_abi.h"
#include "libgpuinterpose/cupti/records.h"

// Buffers are sized to come back sooner. With the time between flushes, this is under a second.
#define OVERDUE_NS (500 * GPUI_MS)

enum {
    // Only a deep queue in small buffers needs more, and those hold little back.
    MAX_PENDING = 64
};

// Kept apart from the buffers, one of which may go to another profiler with CUPTI.
static struct pending_buffer {
    uint8_t *buffer; // NULL: the slot is free
    size_t bytes;
    uint64_t since_ns; // 0: not filled in yet
    uint64_t written[GPUI_CUPTI_MOST_RECORDS / 64];
} pending_buffers[MAX_PENDING];

void gpui_cupti_give_buffer(uint8_t **buffer, size_t *size, size_t *max_records) {
    gpui_cupti_make_buffer(buffer, size, max_records);
    for (struct pending_buffer *pending = pending_buffers;
         *buffer && pending < pending_buffers + MAX_PENDING; pending++) {
        uint8_t *none = NULL;
        if (__atomic_compare_exchange_n(&pending->buffer, &none, *buffer, false, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED)) {
            pending->bytes = *size;
            __atomic_store_n(&pending->since_ns, gpui_now_ns(), __ATOMIC_RELEASE);
            return;
        }
    }
}

static bool is_written(const struct pending_buffer *pending, size_t index) {
    return index < GPUI_CUPTI_MOST_RECORDS && pending->written[index / 64] >> index % 64 & 1;
}

// CUPTI clears a buffer that it is given, so the records end at the first that has no kind.
static void read_in_place(struct pending_buffer *pending, gpui_cupti_walker *next_record,
                          struct gpui_writer *writer, uint64_t now_ns) {
    size_t bytes = pending->bytes - GPUI_CUPTI_SPARE_BYTES;
    void *record = NULL;
    for (size_t i = 0; i < GPUI_CUPTI_MOST_RECORDS; i++) {
        if (next_record(pending->buffer, bytes, &record) != GPUI_CUPTI_SUCCESS ||
            !*(const uint32_t *)record) {
            return;
        }
        if (!is_written(pending, i) && gpui_cupti_work_span(record, now_ns).duration_ns) {
            gpui_write_cupti_record(writer, record, now_ns);
            pending->written[i / 64] |= UINT64_C(1) << i % 64;
        }
    }
}

void gpui_cupti_read_overdue(gpui_cupti_walker *next_record, struct gpui_writer *writer) {
    uint64_t now_ns = gpui_now_ns();
    for (struct pending_buffer *pending = pending_buffers; pending < pending_buffers + MAX_PENDING;
         pending++) {
        uint64_t since_ns = __atomic_load_n(&pending->since_ns, __ATOMIC_ACQUIRE);
        if (since_ns && since_ns + OVERDUE_NS < now_ns) {
            read_in_place(pending, next_record, writer, now_ns);
        }
    }
}

// Returns what has been written of it.
static struct pending_buffer end_pending(const uint8_t *buffer) {
    struct pending_buffer ended = {0};
    for (struct pending_buffer *pending = pending_buffers;
         buffer && pending < pending_buffers + MAX_PENDING; pending++) {
        if (__atomic_load_n(&pending->buffer, __ATOMIC_RELAXED) == buffer) {
            memcpy(ended.written, pending->written, sizeof ended.written);
            memset(pending->written, 0, sizeof pending->written);
            __atomic_store_n(&pending->since_ns, 0, __ATOMIC_RELAXED);
            __atomic_store_n(&pending->buffer, NULL, __ATOMIC_RELEASE);
        }
    }
    return ended;
}

void gpui_cupti_take_back(uint8_t *buffer, size_t valid_size, gpui_cupti_walker *next_record,
                          struct gpui_writer *writer) {
    struct pending_buffer pending = end_pending(buffer);
    uint64_t now_ns = gpui_now_ns();
    struct gpui_cupti_delivery delivery = {0};
    void *record = NULL;
    while (valid_size && next_record(buffer, valid_size, &record) == GPUI_CUPTI_SUCCESS) {
        if (!is_written(&pending, delivery.records)) {
            gpui_write_cupti_record(writer, record, now_ns);
        }
        gpui_cupti_count_record(&delivery, gpui_cupti_work_span(record, now_ns));
    }
    gpui_cupti_learn_pace(&delivery);
    free(buffer);
}
