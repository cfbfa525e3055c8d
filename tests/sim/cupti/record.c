/* Turns the driver's work into activity records. */
#include "library.h"

#include <unistd.h>

static const uint8_t memory_kinds[] = {
    [SIM_PAGEABLE] = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
    [SIM_PINNED] = CUPTI_ACTIVITY_MEMORY_KIND_PINNED,
    [SIM_DEVICE] = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
    [SIM_MANAGED] = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED,
};

static uint8_t copy_kind(const struct sim_work *work) {
    bool to_device = work->dst.memory >= SIM_DEVICE;
    if (work->src.memory < SIM_DEVICE) {
        return to_device ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD : CUPTI_ACTIVITY_MEMCPY_KIND_HTOH;
    }
    if (!to_device) {
        return CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
    }
    return work->src.device == work->dst.device ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOD
                                                : CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
}

CUpti_ActivityKind sim_record_kind(const struct sim_work *work) {
    switch (work->kind) {
    case SIM_KERNEL:
        return CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    case SIM_COPY:
        return copy_kind(work) == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP ? CUPTI_ACTIVITY_KIND_MEMCPY2
                                                                  : CUPTI_ACTIVITY_KIND_MEMCPY;
    case SIM_MEMSET:
        return CUPTI_ACTIVITY_KIND_MEMSET;
    case SIM_GRAPH:
        return CUPTI_ACTIVITY_KIND_GRAPH_TRACE;
    case SIM_PAGING:
        return CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER;
    case SIM_SWITCH:
        return CUPTI_ACTIVITY_KIND_COMPUTE_ENGINE_CTX_SWITCH;
    default:
        return (CUpti_ActivityKind)0;
    }
}

size_t sim_record_size(CUpti_ActivityKind kind) {
    static const size_t sizes[] = {
        [CUPTI_ACTIVITY_KIND_MEMCPY] = sizeof(CUpti_ActivityMemcpy6),
        [CUPTI_ACTIVITY_KIND_MEMSET] = sizeof(CUpti_ActivityMemset4),
        [CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] = sizeof(CUpti_ActivityKernel10),
        [CUPTI_ACTIVITY_KIND_MEMCPY2] = sizeof(CUpti_ActivityMemcpyPtoP4),
        [CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER] = sizeof(CUpti_ActivityUnifiedMemoryCounter3),
        [CUPTI_ACTIVITY_KIND_GRAPH_TRACE] = sizeof(CUpti_ActivityGraphTrace2),
    };
    if (kind == CUPTI_ACTIVITY_KIND_COMPUTE_ENGINE_CTX_SWITCH && sim_version() >= 130200) {
        return sizeof(CUpti_ActivityComputeEngineCtxSwitch);
    }
    return (size_t)kind < sizeof sizes / sizeof *sizes ? sizes[kind] : 0;
}

/* The records name these fields alike, but keep them in different places. */
#define COMMON_FIELDS                                                                              \
    .kind = kind, .start = work->start_ns, .end = work->end_ns,                                    \
    .deviceId = (uint32_t)work->device, .contextId = sim_context_id(work->device),                 \
    .streamId = work->stream_id, .correlationId = work->correlation_id, .graphId = work->graph_id
#define COPY_FIELDS                                                                                \
    .bytes = work->size_bytes, .copyKind = copy_kind(work),                                        \
    .srcKind = memory_kinds[work->src.memory], .dstKind = memory_kinds[work->dst.memory],          \
    .flags = work->blocking ? 0 : CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC

void sim_fill_record(union sim_record *record, const struct sim_work *work) {
    CUpti_ActivityKind kind = sim_record_kind(work);
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        record->kernel = (CUpti_ActivityKernel10){
            COMMON_FIELDS,
            .completed = work->end_ns,
            .name = work->name,
            .gridX = (int32_t)work->config.gridDimX,
            .gridY = (int32_t)work->config.gridDimY,
            .gridZ = (int32_t)work->config.gridDimZ,
            .blockX = (int32_t)work->config.blockDimX,
            .blockY = (int32_t)work->config.blockDimY,
            .blockZ = (int32_t)work->config.blockDimZ,
            .dynamicSharedMemory = (int32_t)work->config.sharedMemBytes,
        };
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        record->copy = (CUpti_ActivityMemcpy6){COMMON_FIELDS, COPY_FIELDS, .copyCount = 1};
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        record->peer = (CUpti_ActivityMemcpyPtoP4){
            COMMON_FIELDS,
            COPY_FIELDS,
            .srcDeviceId = (uint32_t)work->src.device,
            .srcContextId = sim_context_id(work->src.device),
            .dstDeviceId = (uint32_t)work->dst.device,
            .dstContextId = sim_context_id(work->dst.device),
        };
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        record->fill = (CUpti_ActivityMemset4){
            COMMON_FIELDS,
            .value = work->value,
            .bytes = work->size_bytes,
            .flags = work->blocking ? 0 : CUPTI_ACTIVITY_FLAG_MEMSET_ASYNC,
            .memoryKind = memory_kinds[work->dst.memory],
        };
        break;
    case CUPTI_ACTIVITY_KIND_COMPUTE_ENGINE_CTX_SWITCH:
        record->context_switch = (CUpti_ActivityComputeEngineCtxSwitch){
            kind, sim_context_id(work->device), work->end_ns, work->value, 0};
        break;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        record->counter = (CUpti_ActivityUnifiedMemoryCounter3){
            .kind = kind,
            .counterKind = work->paging,
            .value = work->size_bytes,
            .start = work->start_ns,
            .end = work->end_ns,
            .address = (uintptr_t)work->dst.address,
            .srcId = (uint32_t)work->src.device,
            .dstId = (uint32_t)work->dst.device,
            .processId = (uint32_t)getpid(),
            .flags = work->value,
        };
        break;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        record->graph =
            (CUpti_ActivityGraphTrace2){COMMON_FIELDS, .endDeviceId = (uint32_t)work->device,
                                        .endContextId = sim_context_id(work->device)};
        break;
    }
}
