#include "libgpuinterpose/cupti/migrations.h"

#include "common/system/clock.h"

// Between a fault and its pages, the driver works for some tens of microseconds.
#define LONGEST_GAP_NS (50 * GPUI_US)

static struct gpui_migration bursts[GPUI_MIGRATION_TYPES];

static void write_burst(struct gpui_writer *writer, struct gpui_migration *burst) {
    if (burst->span.start_ns) {
        gpui_write_event(writer, GPUI_MIGRATION, &(union gpui_fields){.migration = *burst});
    }
    *burst = (struct gpui_migration){0};
}

static bool is_fault(uint32_t counter) {
    return counter == GPUI_CUPTI_HOST_FAULT || counter == GPUI_CUPTI_GPU_FAULT;
}

static enum gpui_migration_type type_of(const struct gpui_cupti_migration *record) {
    if (!is_fault(record->counter) && record->flags == GPUI_CUPTI_ASKED_FOR) {
        return GPUI_PREFETCHES;
    }
    // Pages are evicted to make room for those that the GPU waits for.
    bool for_host = record->counter == GPUI_CUPTI_HOST_FAULT ||
                    (record->counter == GPUI_CUPTI_TO_HOST && record->flags != GPUI_CUPTI_EVICTED);
    return for_host ? GPUI_HOST_FAULTS : GPUI_GPU_FAULTS;
}

void gpui_migrations_add(struct gpui_writer *writer, const struct gpui_cupti_migration *record,
                         struct gpui_span span) {
    enum gpui_migration_type type = type_of(record);
    struct gpui_migration *burst = &bursts[type];
    uint64_t end_ns = gpui_span_end(burst->span);
    if (span.start_ns > end_ns + LONGEST_GAP_NS ||
        gpui_span_end(span) + LONGEST_GAP_NS < burst->span.start_ns) {
        write_burst(writer, burst);
        *burst = (struct gpui_migration){.span = span, .type = type};
    } else {
        end_ns = gpui_span_end(span) > end_ns ? gpui_span_end(span) : end_ns;
        burst->span.start_ns =
            span.start_ns < burst->span.start_ns ? span.start_ns : burst->span.start_ns;
        burst->span.duration_ns = end_ns - burst->span.start_ns;
    }
    if (is_fault(record->counter)) { // a host fault's value is the address of its instruction
        burst->faults += record->counter == GPUI_CUPTI_GPU_FAULT ? record->value : 1;
    } else {
        burst->bytes += record->value;
    }
}

void gpui_migrations_write(struct gpui_writer *writer) {
    for (int type = 0; type < GPUI_MIGRATION_TYPES; type++) {
        write_burst(writer, &bursts[type]);
    }
}
