"""Uses NVML and CUDA after the library has started its own NVML, and prints what they answer."""

import ctypes
import time

cuda, nvml = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libnvidia-ml.so.1")
context, gpu, clients = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_uint(16)
pointer, room = ctypes.c_uint64(), ctypes.create_string_buffer(4096)

print("cuInit", cuda.cuInit(0))
time.sleep(0.8)
print("context", cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
cuda.cuCtxSetCurrent(context)
print("managed", cuda.cuMemAllocManaged(ctypes.byref(pointer), ctypes.c_size_t(1 << 20), 1))
print("set", cuda.cuMemsetD8_v2(pointer, 7, ctypes.c_size_t(1 << 20)), cuda.cuCtxSynchronize())
print("read", ctypes.string_at(pointer.value, 1))
print("not started", nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(gpu)))
print("started", nvml.nvmlInit_v2(), nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(gpu)))
nvml.nvmlDeviceGetComputeRunningProcesses_v3(gpu, ctypes.byref(clients), room)
print("clients", clients.value)
print("shut down", nvml.nvmlShutdown(), nvml.nvmlShutdown())
