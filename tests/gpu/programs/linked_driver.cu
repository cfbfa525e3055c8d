// Links the driver itself, and asks it for every name on stdin in every version and stream mode,
// so that any variant which the library cannot recognise shows in the trace.
#include <cstdio>
#include <cuda.h>
#include <initializer_list>

int main() {
    CUcontext context = nullptr;
    CUdeviceptr memory = 0;
    int driver_version = 0;
    int value = 0;
    if (cuInit(0) || cuDriverGetVersion(&driver_version) || cuDevicePrimaryCtxRetain(&context, 0) ||
        cuCtxSetCurrent(context)) {
        return 1;
    }
    int found = 0;
    for (char name[128]; scanf("%127s", name) == 1;) {
        for (int version = 11030; version <= driver_version; version += 10) {
            for (int flags : {CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                              CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM}) {
                void *function = nullptr;
                cuGetProcAddress(name, &function, version, flags, nullptr);
                found += function != nullptr;
            }
        }
    }
    if (cuMemAlloc(&memory, sizeof value) || cuMemsetD32(memory, 42, 1) ||
        cuMemcpyDtoH(&value, memory, sizeof value)) {
        return 1;
    }
    printf("%d %d\n", value, found);
}
