#include "libgpuinterpose/cupti/records.h"

#include "common/system/clock.h"
#include "libgpuinterpose/buffers/names.h"
#include "libgpuinterpose/buffers/shared.h"
#include "libgpuinterpose/cupti/cupti_abi.h"
#include "libgpuinterpose/cupti/migrations.h"
#include "libgpuinterpose/cupti/turns.h"

// CUPTI converts GPU times by interpolation, so a true end may lie a little in the future.
#define FUTURE_TOLERANCE_NS GPUI_SECOND

// Work without usable times is kept, with no duration, so that it is still counted.
static struct gpui_span checked_span(uint64_t start_ns, uint64_t end_ns, uint64_t now_ns) {
    if (start_ns < gpui_trace_header->anchor_ns || end_ns < start_ns ||
        end_ns > now_ns + FUTURE_TOLERANCE_NS) {
        return (struct gpui_span){now_ns, 0};
    }
    return (struct gpui_span){start_ns, end_ns > start_ns ? end_ns - start_ns : 1};
}

static enum gpui_memory memory_kind(uint8_t kind) {
    switch (kind) {
    case GPUI_CUPTI_PAGEABLE:
        return GPUI_MEMORY_PAGEABLE;
    case GPUI_CUPTI_PINNED:
        return GPUI_MEMORY_PINNED;
    case GPUI_CUPTI_DEVICE:
    case GPUI_CUPTI_DEVICE_STATIC:
        return GPUI_MEMORY_DEVICE;
    case GPUI_CUPTI_ARRAY:
        return GPUI_MEMORY_ARRAY;
    case GPUI_CUPTI_MANAGED:
    case GPUI_CUPTI_MANAGED_STATIC:
        return GPUI_MEMORY_MANAGED;
    default:
        return GPUI_MEMORY_UNKNOWN;
    }
}

static struct gpui_work from_kernel(const struct gpui_cupti_kernel *kernel, uint64_t now_ns) {
    gpui_turns_note_context(kernel->context, kernel->device);
    uint64_t threads = 1;
    for (int i = 0; i < 6; i++) {
        threads *= kernel->grid_and_block[i];
    }
    return (struct gpui_work){
        .span = gpui_cupti_work_span(kernel, now_ns),
        .correlation = kernel->correlation,
        .name = gpui_name_text(kernel->name),
        .threads = threads,
        .stream = kernel->stream,
        .device = (uint64_t)kernel->device + 1,
    };
}

static struct gpui_work from_transfer(const struct gpui_cupti_transfer *copy, uint64_t now_ns) {
    struct gpui_work work = {
        .span = gpui_cupti_work_span(copy, now_ns),
        .correlation = copy->correlation,
        .bytes = copy->bytes,
        .stream = copy->stream,
        .destination = GPUI_MEMORY_DEVICE,
        .device = (uint64_t)copy->device + 1,
    };
    if (copy->kind == GPUI_CUPTI_PEER_MEMCPY) {
        work.correlation = copy->peer_correlation;
        work.source = GPUI_MEMORY_DEVICE;
        work.destination = GPUI_MEMORY_PEER;
    } else if (copy->kind == GPUI_CUPTI_MEMCPY) {
        work.source = memory_kind(copy->source);
        work.destination = memory_kind(copy->destination);
    }
    return work;
}

static struct gpui_work from_graph(const struct gpui_cupti_graph *graph, uint64_t now_ns) {
    gpui_turns_note_context(graph->context, graph->device);
    return (struct gpui_work){
        .span = gpui_cupti_work_span(graph, now_ns),
        .correlation = graph->correlation,
        .stream = graph->stream,
        .device = (uint64_t)graph->device + 1,
    };
}

static void add_migration(struct gpui_writer *writer, const struct gpui_cupti_migration *record,
                          uint64_t now_ns) {
    uint64_t end_ns = record->counter == GPUI_CUPTI_HOST_FAULT ? record->start_ns : record->end_ns;
    gpui_migrations_add(writer, record, checked_span(record->start_ns, end_ns, now_ns));
}

struct gpui_span gpui_cupti_work_span(const void *record, uint64_t now_ns) {
    const struct gpui_cupti_kernel *kernel = record;
    const struct gpui_cupti_transfer *copy = record;
    const struct gpui_cupti_graph *graph = record;
    switch (*(const uint32_t *)record) {
    case GPUI_CUPTI_CONCURRENT_KERNEL:
        return checked_span(kernel->start_ns, kernel->end_ns, now_ns);
    case GPUI_CUPTI_MEMCPY:
    case GPUI_CUPTI_PEER_MEMCPY:
    case GPUI_CUPTI_MEMSET:
        return checked_span(copy->start_ns, copy->end_ns, now_ns);
    case GPUI_CUPTI_GRAPH_TRACE:
        return checked_span(graph->start_ns, graph->end_ns, now_ns);
    default:
        return (struct gpui_span){0};
    }
}

void gpui_write_cupti_record(struct gpui_writer *writer, const void *record, uint64_t now_ns) {
    union gpui_fields fields;

    switch (*(const uint32_t *)record) {
    case GPUI_CUPTI_CONCURRENT_KERNEL:
        fields.work = from_kernel(record, now_ns);
        gpui_write_event(writer, GPUI_WORK_KERNEL, &fields);
        break;
    case GPUI_CUPTI_MEMCPY:
    case GPUI_CUPTI_PEER_MEMCPY:
        fields.work = from_transfer(record, now_ns);
        gpui_write_event(writer, GPUI_WORK_COPY, &fields);
        break;
    case GPUI_CUPTI_MEMSET:
        fields.work = from_transfer(record, now_ns);
        gpui_write_event(writer, GPUI_WORK_MEMSET, &fields);
        break;
    case GPUI_CUPTI_GRAPH_TRACE:
        fields.work = from_graph(record, now_ns);
        gpui_write_event(writer, GPUI_WORK_GRAPH, &fields);
        break;
    case GPUI_CUPTI_MIGRATION:
        add_migration(writer, record, now_ns);
        return;
    case GPUI_CUPTI_CONTEXT_SWITCH:
        gpui_turns_add(record);
        return;
    default:
        return;
    }
    uint64_t *records = &gpui_shared->window.cupti_records;
    __atomic_store_n(records, *records + 1, __ATOMIC_RELAXED);
}
