#include "libgpuinterpose/sources/driver.h"

#include <string.h>

#include "common/system/dynamic.h"
#include "libgpuinterpose/recorder/file.h"
#include "libgpuinterpose/recorder/names.h"
#include "libgpuinterpose/sources/cuda_abi.h"

typedef int name_getter(const char **name, uint64_t handle);

static struct {
    int (*version)(int *version);
    int (*device_count)(int *count);
    int (*device_uuid)(char *uuid, int device);
    int (*device_name)(char *name, int size, int device);
    int (*device_attribute)(int *value, int attribute, int device);
    int (*context_device)(int *device);
    int (*pointer_attributes)(unsigned count, const int *names, void **values, uint64_t pointer);
    int (*is_capturing)(uint64_t stream, int *status);
    name_getter *function_name;
    name_getter *kernel_name;
} cuda;

static void *driver_handle(void) {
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
    return gpui_find_symbol(driver_handle(), name);
}

void gpui_driver_bind(void) {
    void *driver = driver_handle();
    (void)GPUI_BIND(cuda.version, driver, "cuDriverGetVersion");
    (void)GPUI_BIND(cuda.device_count, driver, "cuDeviceGetCount");
    // Under MIG only the second version tells the instances of one card apart.
    (void)(GPUI_BIND(cuda.device_uuid, driver, "cuDeviceGetUuid_v2") ||
           GPUI_BIND(cuda.device_uuid, driver, "cuDeviceGetUuid"));
    (void)GPUI_BIND(cuda.device_name, driver, "cuDeviceGetName");
    (void)GPUI_BIND(cuda.device_attribute, driver, "cuDeviceGetAttribute");
    (void)GPUI_BIND(cuda.context_device, driver, "cuCtxGetDevice");
    (void)GPUI_BIND(cuda.pointer_attributes, driver, "cuPointerGetAttributes");
    (void)GPUI_BIND(cuda.is_capturing, driver, "cuStreamIsCapturing");
    (void)GPUI_BIND(cuda.function_name, driver, "cuFuncGetName");
    (void)GPUI_BIND(cuda.kernel_name, driver, "cuKernelGetName");
}

static bool read_attribute(int device, int attribute, uint64_t *value) {
    int answer = 0;
    bool known = cuda.device_attribute &&
                 cuda.device_attribute(&answer, attribute, device) == GPUI_CU_SUCCESS;
    *value = known ? (unsigned)answer : 0;
    return known;
}

static struct gpui_name describe_device(int device, const char *model) {
    struct gpui_name name = {.id = (uint64_t)device + 1};
    uint64_t domain = 0;
    uint64_t bus = 0;
    uint64_t slot = 0;
    if (read_attribute(device, GPUI_CU_DEVICE_PCI_DOMAIN, &domain) &&
        read_attribute(device, GPUI_CU_DEVICE_PCI_BUS, &bus) &&
        read_attribute(device, GPUI_CU_DEVICE_PCI_DEVICE, &slot)) {
        name.address = gpui_pci_address(domain, bus, slot);
    }
    uint64_t under_mps = 0;
    read_attribute(device, GPUI_CU_DEVICE_MPS_ENABLED, &under_mps);
    // The driver names an instance as in "NVIDIA A100-SXM4-40GB MIG 1g.5gb".
    name.detail =
        (under_mps ? GPUI_DEVICE_MPS : 0U) | (strstr(model, " MIG ") ? GPUI_DEVICE_MIG : 0U);
    return name;
}

bool gpui_driver_describe_devices(void) {
    int version = 0;
    if (cuda.version && cuda.version(&version) == GPUI_CU_SUCCESS) {
        gpui_file_header->driver_version = (uint32_t)version;
    }
    int count = 0;
    if (cuda.device_count && cuda.device_count(&count) != GPUI_CU_SUCCESS) {
        return false;
    }
    for (int device = 0; device < count && cuda.device_uuid; device++) {
        char tail[GPUI_UUID_BYTES + 128] = "";
        char *model = tail + GPUI_UUID_BYTES;
        if (cuda.device_uuid(tail, device) != GPUI_CU_SUCCESS) {
            continue;
        }
        if (cuda.device_name) {
            cuda.device_name(model, (int)sizeof tail - GPUI_UUID_BYTES - 1, device);
        }
        gpui_name_define(GPUI_NAME_DEVICE, describe_device(device, model), tail,
                         GPUI_UUID_BYTES + strlen(model));
    }
    return true;
}

uint64_t gpui_driver_current_device(void) {
    int device = 0;
    bool known = cuda.context_device && cuda.context_device(&device) == GPUI_CU_SUCCESS;
    return known ? (uint64_t)device + 1 : 0;
}

enum gpui_memory gpui_driver_memory_kind(uint64_t pointer) {
    // The plural call, unlike the singular one, does not fail on memory that CUDA never saw.
    static const int names[] = {GPUI_CU_POINTER_MEMORY_TYPE, GPUI_CU_POINTER_IS_MANAGED};
    unsigned type = 0;
    unsigned managed = 0;
    void *values[] = {&type, &managed};
    if (!cuda.pointer_attributes ||
        cuda.pointer_attributes(2, names, values, pointer) != GPUI_CU_SUCCESS) {
        return GPUI_MEMORY_UNKNOWN;
    }
    if (managed) {
        return GPUI_MEMORY_MANAGED;
    }
    if (type == GPUI_CU_MEMORY_HOST) {
        return GPUI_MEMORY_PINNED;
    }
    return type ? GPUI_MEMORY_DEVICE : GPUI_MEMORY_PAGEABLE;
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
