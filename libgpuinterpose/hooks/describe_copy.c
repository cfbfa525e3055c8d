#include "libgpuinterpose/hooks/describe_copy.h"

#include "common/system/cuda_abi.h"
#include "libgpuinterpose/cuda/driver.h"

// Each member costs two questions to the driver, so a long batch is judged by its first ones.
enum {
    MAX_BATCH_MEMBERS_EXAMINED = 8
};

enum end {
    SOURCE,
    DESTINATION,
};

// Until gpui_finish_copy, `object` is the source's address and `device_buffer` the destination's.
static void note_end(enum end end, uint64_t pointer, uint64_t device, struct gpui_call *call) {
    *(end == SOURCE ? &call->object : &call->device_buffer) = pointer;
    *(end == SOURCE ? &call->source_device : &call->destination_device) = device;
}

static enum gpui_memory pointer_kind(enum end end, uint64_t pointer, struct gpui_call *call) {
    struct gpui_location location = gpui_driver_locate(pointer);
    note_end(end, pointer, location.device, call);
    return location.memory;
}

static enum gpui_memory on_device(enum end end, uint64_t pointer, struct gpui_call *call) {
    note_end(end, pointer,
             gpui_driver_has_several_devices() ? gpui_driver_locate(pointer).device : 0, call);
    return GPUI_MEMORY_DEVICE;
}

static enum gpui_memory location_kind(enum end end, const struct gpui_cu_location *location,
                                      struct gpui_call *call) {
    switch (location->memory_type) {
    case GPUI_CU_MEMORY_HOST:
        return pointer_kind(end, location->host, call);
    case GPUI_CU_MEMORY_UNIFIED:
        return pointer_kind(end, location->device, call);
    case GPUI_CU_MEMORY_ARRAY:
        return GPUI_MEMORY_ARRAY;
    default:
        return on_device(end, location->device, call);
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
            add_member(call, pointer_kind(SOURCE, sources[i], call),
                       pointer_kind(DESTINATION, destinations[i], call));
        }
    }
}

static enum gpui_memory operand_kind(enum end end, const struct gpui_cu_operand *operand,
                                     struct gpui_call *call) {
    return operand->type == GPUI_CU_OPERAND_POINTER ? pointer_kind(end, operand->pointer, call)
                                                    : GPUI_MEMORY_ARRAY;
}

static void describe_operands(uint64_t list, uint64_t count, struct gpui_call *call) {
    const struct gpui_cu_operands_3d *copies = (const struct gpui_cu_operands_3d *)list;
    call->count = count;
    for (uint64_t i = 0; i < count; i++) {
        call->bytes += copies[i].extent[0] * copies[i].extent[1] * copies[i].extent[2];
        if (i < MAX_BATCH_MEMBERS_EXAMINED) {
            add_member(call, operand_kind(SOURCE, &copies[i].source, call),
                       operand_kind(DESTINATION, &copies[i].destination, call));
        }
    }
}

static void describe_2d(const struct gpui_cu_copy_2d *copy, struct gpui_call *call) {
    call->bytes = copy->width_bytes * copy->height;
    call->source = location_kind(SOURCE, &copy->source.location, call);
    call->destination = location_kind(DESTINATION, &copy->destination.location, call);
}

static void describe_3d(const struct gpui_cu_copy_3d *copy, bool peer, struct gpui_call *call) {
    call->bytes = copy->width_bytes * copy->height * copy->depth;
    call->source = location_kind(SOURCE, &copy->source.location, call);
    call->destination = location_kind(DESTINATION, &copy->destination.location, call);
    if (peer && copy->source.context != copy->destination.context) {
        call->destination = GPUI_MEMORY_PEER;
    }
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
        call->source = pointer_kind(SOURCE, *argument, call);
        break;
    case GPUI_ARG_FROM_DEVICE:
        call->source = on_device(SOURCE, *argument, call);
        break;
    case GPUI_ARG_FROM_ARRAY:
        call->source = GPUI_MEMORY_ARRAY;
        break;
    case GPUI_ARG_TO_POINTER:
        call->destination = pointer_kind(DESTINATION, *argument, call);
        break;
    case GPUI_ARG_TO_DEVICE:
        call->destination = on_device(DESTINATION, *argument, call);
        break;
    case GPUI_ARG_TO_ARRAY:
        call->destination = GPUI_MEMORY_ARRAY;
        break;
    case GPUI_ARG_TO_PEER:
        on_device(DESTINATION, *argument, call);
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
    case GPUI_ARG_SIZES:
        for (uint64_t i = 0; i < argument[1]; i++) {
            call->bytes += ((const size_t *)*argument)[i];
        }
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

void gpui_finish_copy(struct gpui_call *call) {
    if (call->source_device && call->destination_device) {
        call->destination =
            call->source_device == call->destination_device ? GPUI_MEMORY_DEVICE : GPUI_MEMORY_PEER;
    }
    if (gpui_is_on_host(call->destination)) {
        uint64_t host_buffer = call->device_buffer;
        call->device_buffer = call->object;
        call->object = host_buffer;
    } else if (!gpui_is_on_host(call->source) && call->destination != GPUI_MEMORY_PEER) {
        call->object = 0; // addresses within a device would only make the trace larger
        call->device_buffer = 0;
    }
}
