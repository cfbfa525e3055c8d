#include "libgpuinterpose/hooks/describe_copy.h"

#include "libgpuinterpose/sources/cuda_abi.h"
#include "libgpuinterpose/sources/driver.h"

// Each member costs two questions to the driver, so a long batch is judged by its first ones.
enum {
    MAX_BATCH_MEMBERS_EXAMINED = 8
};

// Also notes a host buffer as the call's object.
static enum gpui_memory pointer_kind(uint64_t pointer, struct gpui_call *call) {
    enum gpui_memory kind = gpui_driver_memory_kind(pointer);
    if (kind == GPUI_MEMORY_PAGEABLE || kind == GPUI_MEMORY_PINNED) {
        call->object = pointer;
    }
    return kind;
}

static enum gpui_memory location_kind(const struct gpui_cu_location *location,
                                      struct gpui_call *call) {
    switch (location->memory_type) {
    case GPUI_CU_MEMORY_HOST:
        return pointer_kind(location->host, call);
    case GPUI_CU_MEMORY_UNIFIED:
        return pointer_kind(location->device, call);
    case GPUI_CU_MEMORY_ARRAY:
        return GPUI_MEMORY_ARRAY;
    default:
        return GPUI_MEMORY_DEVICE;
    }
}

static void add_member(struct gpui_call *call, uint64_t source, uint64_t destination) {
    bool first = call->source == GPUI_MEMORY_UNKNOWN;
    call->source = first || call->source == source ? source : GPUI_MEMORY_MIXED;
    call->destination = first || call->destination == destination ? destination : GPUI_MEMORY_MIXED;
}

static void describe_batch(const uint64_t *arguments, struct gpui_call *call) {
    const uint64_t *destinations = (const uint64_t *)arguments[0];
    const uint64_t *sources = (const uint64_t *)arguments[1];
    const uint64_t *sizes = (const uint64_t *)arguments[2];
    call->count = arguments[3];
    for (uint64_t i = 0; i < call->count; i++) {
        call->bytes += sizes[i];
        if (i < MAX_BATCH_MEMBERS_EXAMINED) {
            add_member(call, pointer_kind(sources[i], call), pointer_kind(destinations[i], call));
        }
    }
}

static enum gpui_memory operand_kind(const struct gpui_cu_operand *operand,
                                     struct gpui_call *call) {
    return operand->type == GPUI_CU_OPERAND_POINTER ? pointer_kind(operand->pointer, call)
                                                    : GPUI_MEMORY_ARRAY;
}

static void describe_operands(uint64_t list, uint64_t count, struct gpui_call *call) {
    const struct gpui_cu_operands_3d *copies = (const struct gpui_cu_operands_3d *)list;
    call->count = count;
    for (uint64_t i = 0; i < count; i++) {
        call->bytes += copies[i].extent[0] * copies[i].extent[1] * copies[i].extent[2];
        if (i < MAX_BATCH_MEMBERS_EXAMINED) {
            add_member(call, operand_kind(&copies[i].source, call),
                       operand_kind(&copies[i].destination, call));
        }
    }
}

static void describe_2d(const struct gpui_cu_copy_2d *copy, struct gpui_call *call) {
    call->bytes = copy->width_bytes * copy->height;
    call->source = location_kind(&copy->source.location, call);
    call->destination = location_kind(&copy->destination.location, call);
}

static void describe_3d(const struct gpui_cu_copy_3d *copy, bool peer, struct gpui_call *call) {
    call->bytes = copy->width_bytes * copy->height * copy->depth;
    call->source = location_kind(&copy->source.location, call);
    call->destination = peer && copy->source.context != copy->destination.context
                            ? GPUI_MEMORY_PEER
                            : location_kind(&copy->destination.location, call);
}

void gpui_describe_copy(enum gpui_argument role, const uint64_t *argument, struct gpui_call *call) {
    switch (role) {
    case GPUI_ARG_BYTES:
        call->bytes = *argument;
        break;
    case GPUI_ARG_SHORTS:
        call->bytes = *argument * sizeof(uint16_t);
        break;
    case GPUI_ARG_INTS:
        call->bytes = *argument * sizeof(uint32_t);
        break;
    case GPUI_ARG_ROWS:
        call->bytes *= *argument;
        break;
    case GPUI_ARG_FROM_POINTER:
        call->source = pointer_kind(*argument, call);
        break;
    case GPUI_ARG_FROM_DEVICE:
        call->source = GPUI_MEMORY_DEVICE;
        break;
    case GPUI_ARG_FROM_ARRAY:
        call->source = GPUI_MEMORY_ARRAY;
        break;
    case GPUI_ARG_TO_POINTER:
        call->destination = pointer_kind(*argument, call);
        break;
    case GPUI_ARG_TO_DEVICE:
        call->destination = GPUI_MEMORY_DEVICE;
        break;
    case GPUI_ARG_TO_ARRAY:
        call->destination = GPUI_MEMORY_ARRAY;
        break;
    case GPUI_ARG_TO_PEER:
        call->destination = GPUI_MEMORY_PEER;
        break;
    case GPUI_ARG_COPY_2D:
        describe_2d((const struct gpui_cu_copy_2d *)*argument, call);
        break;
    case GPUI_ARG_COPY_3D:
    case GPUI_ARG_COPY_3D_PEER:
        describe_3d((const struct gpui_cu_copy_3d *)*argument, role == GPUI_ARG_COPY_3D_PEER, call);
        break;
    case GPUI_ARG_OPERANDS_3D:
        describe_operands(*argument, 1, call);
        break;
    case GPUI_ARG_BATCH:
        describe_batch(argument, call);
        break;
    case GPUI_ARG_BATCH_3D:
        describe_operands(argument[1], argument[0], call);
        break;
    default:
        break;
    }
}
