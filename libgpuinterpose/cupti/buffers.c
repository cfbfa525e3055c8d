#include "libgpuinterpose/cupti/buffers.h"

#include <stdlib.h>

#include "common/system/clock.h"

// Longer than the time between flushes, which end a buffer too; with that time, under a second.
#define LONGEST_WORK_NS (400 * GPUI_MS)

enum {
    // A program can queue a thousand kernels before the first tells how long they take.
    FEWEST_RECORDS = 2,

    GROWTH = 8,
    RECORD_BYTES = 256,
};

static size_t records_wanted = FEWEST_RECORDS;

void gpui_cupti_make_buffer(uint8_t **buffer, size_t *size, size_t *max_records) {
    *max_records = __atomic_load_n(&records_wanted, __ATOMIC_RELAXED);
    size_t bytes = *max_records * RECORD_BYTES + GPUI_CUPTI_SPARE_BYTES;
    *buffer = malloc(bytes);
    *size = *buffer ? bytes : 0;
}

void gpui_cupti_count_record(struct gpui_cupti_delivery *delivery, struct gpui_span work) {
    delivery->records++;
    if (!work.duration_ns) {
        return;
    }
    if (!delivery->first_ns || work.start_ns < delivery->first_ns) {
        delivery->first_ns = work.start_ns;
    }
    if (gpui_span_end(work) > delivery->last_ns) {
        delivery->last_ns = gpui_span_end(work);
    }
}

static size_t at_most(size_t value, size_t limit) {
    return value < limit ? value : limit;
}

void gpui_cupti_learn_pace(const struct gpui_cupti_delivery *delivery) {
    uint64_t work_ns = delivery->last_ns - delivery->first_ns;
    if (!work_ns) {
        return;
    }
    size_t wanted = records_wanted;
    size_t fitting = delivery->records * LONGEST_WORK_NS / work_ns;
    if (work_ns > LONGEST_WORK_NS) {
        wanted = at_most(wanted, fitting);
    } else if (delivery->records >= wanted) {
        wanted = at_most(fitting, at_most(wanted * GROWTH, GPUI_CUPTI_MOST_RECORDS));
    }
    __atomic_store_n(&records_wanted, wanted > FEWEST_RECORDS ? wanted : FEWEST_RECORDS,
                     __ATOMIC_RELAXED);
}
