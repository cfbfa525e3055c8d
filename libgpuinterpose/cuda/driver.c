#include "libgpuinterpose/cuda/driver.h"

#include <string.h>

#include "common/system/cuda_abi.h"
#include "common/system/devices.h"
#include "common/system/dynamic.h"
#include "common/system/hot.h"
#include "libgpuinterpose/buffers/names.h"
#include "libgpuinterpose/buffers/shared.h"

typedef int name_getter(const char **name, uint64_t handle);

typedef int argument_getter(uint64_t handle, size_t index, size_t *offset, size_t *bytes);

static struct {
    int (*version)(int *version);
    int (*context_device)(int *device);
    int (*device_of_context)(int *device, uint64_t context);
    int (*device_count)(int *count);
    int (*current_context)(uint64_t *context);
    int (*synchronise)(void);
    int (*exchange_capture_mode)(int *mode);
    int (*push_context)(uint64_t context);
    int (*pop_context)(uint64_t *context);
    int (*pointer_attributes)(unsigned count, const int *names, void **values, uint64_t pointer);
    int (*is_capturing)(uint64_t stream, int *status);
    name_getter *function_name;
    name_getter *kernel_name;
    argument_getter *function_argument;
    argument_getter *kernel_argument;
} cuda;

static bool several_devices;
static bool is_mps_client;

void *gpui_driver_library(void) {
    // Held for good, so that the addresses behind the wrappers outlive the program's dlclose.
    static void *cached;
    void *handle = __atomic_load_n(&cached, __ATOMIC_ACQUIRE);
    if (!handle) {
        handle = gpui_open_library("libcuda.so.1", true);
        handle = handle ? handle : gpui_open_library("libcuda.so", true);
        __atomic_store_n(&cached, handle, __ATOMIC_RELEASE);
    }
    return handle;
}

void *gpui_driver_symbol(const char *name) {
    return gpui_find_symbol(gpui_driver_library(), name);
}

void gpui_driver_bind(void) {
    void *driver = gpui_driver_library();
    (void)GPUI_BIND(cuda.version, driver, "cuDriverGetVersion");
    (void)GPUI_BIND(cuda.device_of_context, driver, "cuCtxGetDevice_v2");
    (void)GPUI_BIND(cuda.device_count, driver, "cuDeviceGetCount");
    (void)GPUI_BIND(cuda.current_context, driver, "cuCtxGetCurrent");
    (void)GPUI_BIND(cuda.synchronise, driver, "cuCtxSynchronize");
    (void)GPUI_BIND(cuda.exchange_capture_mode, driver, "cuThreadExchangeStreamCaptureMode");
    (void)GPUI_BIND(cuda.push_context, driver, "cuCtxPushCurrent_v2");
    (void)GPUI_BIND(cuda.pop_context, driver, "cuCtxPopCurrent_v2");
    (void)GPUI_BIND(cuda.function_argument, driver, "cuFuncGetParamInfo");
    (void)GPUI_BIND(cuda.kernel_argument, driver, "cuKernelGetParamInfo");
    (void)GPUI_BIND(cuda.context_device, driver, "cuCtxGetDevice");
    (void)GPUI_BIND(cuda.pointer_attributes, driver, "cuPointerGetAttributes");
    (void)GPUI_BIND(cuda.is_capturing, driver, "cuStreamIsCapturing");
    (void)GPUI_BIND(cuda.function_name, driver, "cuFuncGetName");
    (void)GPUI_BIND(cuda.kernel_name, driver, "cuKernelGetName");
}

bool gpui_driver_describe_devices(void) {
    int version = 0;
    if (cuda.version && cuda.version(&version) == GPUI_CU_SUCCESS) {
        gpui_trace_header->driver_version = (uint32_t)version;
    }
    int count = gpui_cuda_device_count(gpui_driver_library());
    __atomic_store_n(&several_devices, count > 1, __ATOMIC_RELAXED);
    for (int ordinal = 0; ordinal < count; ordinal++) {
        struct gpui_cuda_device device;
        if (gpui_describe_cuda_device(gpui_driver_library(), ordinal, &device)) {
            is_mps_client |= (device.flags & GPUI_DEVICE_MPS) != 0;
            // The model follows the UUID in the structure, as it does in the record.
            gpui_name_define(
                GPUI_NAME_DEVICE,
                (struct gpui_name){(uint64_t)ordinal + 1, device.flags, device.address}, &device,
                GPUI_UUID_BYTES + strlen(device.model));
        }
    }
    return count >= 0;
}

GPUI_HOT bool gpui_driver_has_several_devices(void) {
    return __atomic_load_n(&several_devices, __ATOMIC_RELAXED);
}

bool gpui_driver_is_mps_client(void) {
    return is_mps_client;
}

uint64_t gpui_driver_current_device(void) {
    int device = 0;
    bool known = cuda.context_device && cuda.context_device(&device) == GPUI_CU_SUCCESS;
    return known ? (uint64_t)device + 1 : 0;
}

uint64_t gpui_driver_device_of(uint64_t context) {
    int device = 0;
    if (cuda.device_of_context) { // since CUDA 13
        return cuda.device_of_context(&device, context) == GPUI_CU_SUCCESS ? (uint64_t)device + 1
                                                                           : 0;
    }
    if (!cuda.push_context || !cuda.pop_context || cuda.push_context(context) != GPUI_CU_SUCCESS) {
        return 0;
    }
    uint64_t found = gpui_driver_current_device();
    cuda.pop_context(&context);
    return found;
}

int gpui_driver_count_devices(void) {
    int count = 0;
    return cuda.device_count && cuda.device_count(&count) == GPUI_CU_SUCCESS ? count : 0;
}

uint64_t gpui_driver_current_context(void) {
    uint64_t context = 0;
    return cuda.current_context && cuda.current_context(&context) == GPUI_CU_SUCCESS ? context : 0;
}

bool gpui_driver_can_visit_contexts(void) {
    return cuda.push_context && cuda.pop_context && cuda.exchange_capture_mode;
}

bool gpui_driver_enter_context(uint64_t context, struct gpui_context_visit *visit) {
    if (!gpui_driver_can_visit_contexts() || cuda.push_context(context) != GPUI_CU_SUCCESS) {
        return false;
    }
    visit->capture_mode = GPUI_CU_CAPTURE_RELAXED;
    cuda.exchange_capture_mode(&visit->capture_mode);
    return true;
}

void gpui_driver_leave_context(struct gpui_context_visit *visit) {
    uint64_t context = 0;
    cuda.exchange_capture_mode(&visit->capture_mode);
    cuda.pop_context(&context);
}

bool gpui_driver_synchronise(uint64_t context) {
    struct gpui_context_visit visit;
    if (!cuda.synchronise || !gpui_driver_enter_context(context, &visit)) {
        return false;
    }
    int result = cuda.synchronise();
    gpui_driver_leave_context(&visit);
    return result == GPUI_CU_SUCCESS;
}

struct gpui_location gpui_driver_locate(uint64_t pointer) {
    // The plural call, unlike the singular one, does not fail on memory that CUDA never saw.
    static const int names[] = {GPUI_CU_POINTER_MEMORY_TYPE, GPUI_CU_POINTER_IS_MANAGED,
                                GPUI_CU_POINTER_DEVICE};
    unsigned type = 0;
    unsigned managed = 0;
    int device = -1;
    void *values[] = {&type, &managed, &device};
    if (!cuda.pointer_attributes ||
        cuda.pointer_attributes(gpui_driver_has_several_devices() ? 3 : 2, names, values,
                                pointer) != GPUI_CU_SUCCESS) {
        return (struct gpui_location){.memory = GPUI_MEMORY_UNKNOWN};
    }
    if (managed) {
        return (struct gpui_location){.memory = GPUI_MEMORY_MANAGED};
    }
    if (!type || type == GPUI_CU_MEMORY_HOST) {
        return (struct gpui_location){.memory = type ? GPUI_MEMORY_PINNED : GPUI_MEMORY_PAGEABLE};
    }
    return (struct gpui_location){GPUI_MEMORY_DEVICE, device >= 0 ? (uint64_t)device + 1 : 0};
}

int gpui_driver_argument(uint64_t handle, bool is_kernel_handle, size_t index,
                         struct gpui_argument_place *place) {
    argument_getter *getter = is_kernel_handle ? cuda.kernel_argument : cuda.function_argument;
    return getter ? getter(handle, index, &place->offset, &place->bytes) : GPUI_CU_NOT_FOUND;
}

bool gpui_driver_is_capturing(uint64_t stream) {
    // The legacy stream cannot be captured, and asking about it during a capture is an error.
    int status = 0;
    return stream > GPUI_STREAM_LEGACY && cuda.is_capturing &&
           cuda.is_capturing(stream, &status) == GPUI_CU_SUCCESS && status != 0;
}

const char *gpui_driver_kernel_name(uint64_t handle, bool probably_kernel_handle) {
    name_getter *getters[] = {cuda.function_name, cuda.kernel_name};
    for (int attempt = 0; attempt < 2; attempt++) {
        name_getter *getter = getters[attempt ^ (int)probably_kernel_handle];
        const char *name = NULL;
        if (getter && getter(&name, handle) == GPUI_CU_SUCCESS) {
            return name;
        }
    }
    return NULL;
}
