#include "libgpuinterpose/hooks/describe.h"

#include "libgpuinterpose/hooks/describe_copy.h"

#include "common/system/cuda_abi.h"
#include "common/system/hot.h"
#include "libgpuinterpose/cuda/driver.h"
#include "libgpuinterpose/cuda/driver_state.h"
#include "libgpuinterpose/cuda/kernel_arguments.h"
#include "libgpuinterpose/cuda/kernel_names.h"
#include "libgpuinterpose/cuda/pinned.h"

static void set_shape(struct gpui_shape *shape, int position, uint32_t value) {
    if (position < 3) {
        shape->grid[position] = value;
    } else if (position < 6) {
        shape->block[position - 3] = value;
    } else {
        shape->shared_bytes = value;
    }
}

static void describe_launch(const struct gpui_cu_launch_config *config, struct gpui_call *call) {
    for (int position = 0; position < 7; position++) {
        set_shape(&call->shape, position, config->shape[position]);
    }
    call->stream = config->stream;
}

// What the arguments hold that the record has no field for.
struct extras {
    bool has_stream;
    uint64_t function;
    void *const *kernel_arguments;
    void *const *kernel_extra;
};

__attribute__((always_inline)) static inline struct extras
read_arguments(const struct gpui_api *api, const uint64_t *arguments, bool briefly,
               struct gpui_call *call) {
    bool accepted = call->result == GPUI_CU_SUCCESS;
    struct extras extras = {0};
    int shape_position = 0;

#pragma GCC unroll 11
    for (int i = 0; i < GPUI_MAX_ARGUMENTS; i++) {
        enum gpui_argument role = api->arguments[i];
        if (role == GPUI_ARG_NONE) {
            break;
        }
        uint64_t value = arguments[i];
        if (role >= GPUI_ARG_NEW_OBJECT && (!accepted || !value)) {
            continue;
        }
        if (briefly && role >= GPUI_ARG_FROM_POINTER && role <= GPUI_ARG_TO_PEER) {
            call->source = role == GPUI_ARG_FROM_DEVICE ? GPUI_MEMORY_DEVICE : call->source;
            call->destination = role == GPUI_ARG_TO_DEVICE ? GPUI_MEMORY_DEVICE : call->destination;
            continue;
        }
        switch (role) {
        case GPUI_ARG_IGNORED:
            break;
        case GPUI_ARG_STREAM:
            call->stream = value;
            extras.has_stream = true;
            break;
        case GPUI_ARG_OBJECT:
            call->object = value;
            break;
        case GPUI_ARG_NEW_OBJECT:
        case GPUI_ARG_FREE_BYTES:
            call->object = *(const uint64_t *)value;
            break;
        case GPUI_ARG_ALL_BYTES:
            call->count = *(const uint64_t *)value;
            break;
        case GPUI_ARG_ORDINAL:
            call->destination_device =
                call->result == GPUI_CU_OUT_OF_MEMORY ? (uint64_t)(uint32_t)value + 1 : 0;
            break;
        case GPUI_ARG_FUNCTION:
            call->name = gpui_kernel_name(value, accepted);
            extras.function = value;
            break;
        case GPUI_ARG_KERNEL_ARGUMENTS:
            extras.kernel_arguments = (void *const *)value;
            break;
        case GPUI_ARG_KERNEL_EXTRA:
            extras.kernel_extra = (void *const *)value;
            break;
        case GPUI_ARG_STREAM_FLAGS:
            call->flags |= value & GPUI_CU_STREAM_NON_BLOCKING ? GPUI_NON_BLOCKING : 0;
            break;
        case GPUI_ARG_MANAGED_FLAGS:
            call->flags |= GPUI_MANAGED;
            break;
        case GPUI_ARG_NEW_MAPPING:
            gpui_pinned_alias(arguments[i + 1], *(const uint64_t *)value);
            break;
        case GPUI_ARG_CONTEXT:
            call->device = gpui_driver_device_of(value);
            break;
        case GPUI_ARG_PEER_CONTEXT:
            call->destination_device = gpui_driver_device_of(value);
            break;
        case GPUI_ARG_KERNEL_NAME:
            call->name = gpui_kernel_text((const char *)value);
            break;
        case GPUI_ARG_SHAPE:
            set_shape(&call->shape, shape_position++, (uint32_t)value);
            break;
        case GPUI_ARG_LAUNCH_CONFIG:
            describe_launch((const struct gpui_cu_launch_config *)value, call);
            break;
        case GPUI_ARG_LAUNCH_LIST: {
            const struct gpui_cu_launch_params *first = (const struct gpui_cu_launch_params *)value;
            describe_launch(&first->config, call);
            call->name = gpui_kernel_name(first->function, true);
            call->count = (uint32_t)arguments[i + 1];
            break;
        }
        default:
            gpui_describe_copy(role, &arguments[i], call);
            break;
        }
    }
    return extras;
}

static void follow_driver_state(enum gpui_op op, const struct gpui_call *call) {
    if (op == GPUI_OP_CAPTURE_END) {
        gpui_note_capture_end((int)call->result);
    }
    if (call->result != GPUI_CU_SUCCESS) {
        return;
    }
    if (op == GPUI_OP_GET_FUNCTION || op == GPUI_OP_GET_KERNEL) {
        gpui_kernel_names_learn(call->object, (uint32_t)call->name, op == GPUI_OP_GET_KERNEL);
    } else if (op == GPUI_OP_UNLOAD) {
        gpui_kernel_names_invalidate();
        gpui_kernel_arguments_invalidate();
        gpui_note_unload();
    } else if (op == GPUI_OP_PIN) {
        gpui_pinned_add(call->object, call->bytes);
        gpui_kernel_arguments_look_again();
    } else if (op == GPUI_OP_MAP_HOST) {
        gpui_kernel_arguments_look_again();
    } else if (op == GPUI_OP_UNPIN) {
        gpui_pinned_remove(call->object);
    } else if (op == GPUI_OP_CAPTURE_BEGIN) {
        gpui_note_capture_begin();
    }
}

// NCCL's kernels talk to the host through mapped memory by design.
static inline void describe_kernel(const struct extras *extras, uint32_t draw,
                                   struct gpui_call *call) {
    uint64_t number = gpui_number_nccl_launch((uint32_t)call->name);
    if (number) {
        call->count = number;
        call->object =
            gpui_first_argument(extras->function, extras->kernel_arguments, extras->kernel_extra);
    } else if (gpui_any_pinned() && gpui_arguments_are_due(call->name, draw) &&
               (extras->kernel_arguments || extras->kernel_extra)) {
        gpui_find_host_arguments(extras->function, extras->kernel_arguments, extras->kernel_extra,
                                 call);
    }
}

__attribute__((always_inline)) static inline void describe(const struct gpui_api *api,
                                                           const uint64_t *arguments, uint32_t draw,
                                                           struct gpui_call *call) {
    bool makes_work = gpui_op_kind(api->op) <= GPUI_CALL_COPY;
    bool made_work = makes_work && call->result == GPUI_CU_SUCCESS;
    struct extras extras = read_arguments(api, arguments, false, call);
    if (extras.has_stream || makes_work) {
        call->stream = gpui_stream_meant(api, call->stream);
    }
    if (gpui_op_kind(api->op) == GPUI_CALL_COPY) {
        gpui_finish_copy(call);
    } else if (!makes_work) {
        follow_driver_state(api->op, call);
    }
    if (made_work && !gpui_driver_has_several_devices()) {
        call->device = 1;
    } else if (!call->device && api->op != GPUI_OP_SETUP &&
               api->op != GPUI_OP_UNLOAD) { // these need no context
        call->device = gpui_driver_current_device();
    }
    if (made_work && gpui_any_capture() && gpui_driver_is_capturing(call->stream)) {
        call->flags |= GPUI_CAPTURED;
    } else if (made_work && api->op == GPUI_OP_KERNEL) {
        describe_kernel(&extras, draw, call);
    }
}

// From a copy of the table that it can see, the compiler makes straight code for the commonest
// calls.
GPUI_HOT void gpui_describe(enum gpui_api_id api, const uint64_t *arguments, uint32_t draw,
                            struct gpui_call *call) {
    static const struct gpui_api rows[GPUI_API_COUNT] = {
#define GPUI_API GPUI_API_ROW
#include "common/format/calls.def"
    };
    if (api == GPUI_API_cuLaunchKernel) {
        describe(&rows[GPUI_API_cuLaunchKernel], arguments, draw, call);
    } else if (api == GPUI_API_cuLaunchKernelEx) {
        describe(&rows[GPUI_API_cuLaunchKernelEx], arguments, draw, call);
    } else {
        describe(&gpui_apis[api], arguments, draw, call);
    }
}

uint64_t gpui_describe_briefly(enum gpui_api_id api, const uint64_t *arguments,
                               struct gpui_call *call) {
    const struct gpui_api *row = &gpui_apis[api];
    uint64_t function = read_arguments(row, arguments, true, call).function;
    if (gpui_op_kind(row->op) > GPUI_CALL_COPY) {
        follow_driver_state(row->op, call);
    } else if (gpui_any_capture() &&
               gpui_driver_is_capturing(gpui_stream_meant(row, call->stream))) {
        call->flags |= GPUI_CAPTURED;
    }
    return function;
}
