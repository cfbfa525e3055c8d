// Makes each kind of runtime call once or a known number of times, and prints a checksum of all
// that the GPU wrote and of every result code.
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <stdexcept>
#include <thread>
#include <vector>

namespace {

constexpr int kWidth = 64;
constexpr int kCount = kWidth * kWidth * 4;
constexpr size_t kBytes = kCount * sizeof(int);
constexpr size_t kRowBytes = kWidth * sizeof(int);

unsigned long long checksum = 0;

void fold(long long value) {
    checksum = checksum * 1000003 + static_cast<unsigned long long>(value);
}

void check(cudaError_t result) {
    if (result != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(result));
        exit(1);
    }
}

template <int kFactor> __global__ void scale(int *data) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    data[index] = (data[index] * kFactor + index) % 65521;
}

__global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

void copy_in_every_way(int *device, int *pinned, cudaStream_t stream) {
    std::vector<int> pageable(kCount, 7);
    int *second = nullptr;
    check(cudaMalloc(&second, kBytes));
    check(cudaMemset(device, 1, kBytes));
    check(cudaMemset2D(device, kRowBytes, 2, kRowBytes / 2, kWidth));
    check(cudaMemcpy(second, pageable.data(), kBytes, cudaMemcpyDefault));
    check(cudaMemcpy2D(second, kRowBytes, pageable.data(), kRowBytes, kRowBytes / 2, kWidth,
                       cudaMemcpyHostToDevice));
    check(cudaMemcpy(device, second, kBytes / 2, cudaMemcpyDeviceToDevice));
    check(cudaMemcpyPeer(second, 0, device, 0, kBytes));
    check(cudaDeviceSynchronize());
    check(cudaMemcpyAsync(pinned, second, kBytes, cudaMemcpyDeviceToHost, stream));
    cudaMemcpy3DParms volume = {};
    volume.srcPtr = make_cudaPitchedPtr(pinned, kRowBytes, kWidth, kWidth);
    volume.dstPtr = make_cudaPitchedPtr(device, kRowBytes, kWidth, kWidth);
    volume.extent = make_cudaExtent(kRowBytes, kWidth, 3);
    volume.kind = cudaMemcpyHostToDevice;
    check(cudaMemcpy3DAsync(&volume, stream));
#if CUDART_VERSION >= 13000
    void *to[] = {device, device + kWidth * 2};
    const void *from[] = {pinned, pinned + kWidth * 2};
    size_t sizes[] = {kRowBytes, kRowBytes};
    size_t first = 0;
    cudaMemcpyAttributes attributes = {};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    check(cudaMemcpyBatchAsync(to, from, sizes, 2, &attributes, &first, 1, stream));
#endif
    check(cudaStreamSynchronize(stream));
    check(cudaFree(second));
}

void use_other_memory(int *device, cudaStream_t stream) {
    std::vector<int> registered(kCount, 3);
    check(cudaHostRegister(registered.data(), kBytes, cudaHostRegisterDefault));
    cudaArray_t array = nullptr;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    check(cudaMallocArray(&array, &format, kWidth, kWidth));
    check(cudaMemcpy2DToArray(array, 0, 0, registered.data(), kRowBytes, kRowBytes, kWidth,
                              cudaMemcpyHostToDevice));
    check(cudaDeviceSynchronize());
    int *pooled = nullptr;
    check(cudaMallocAsync(&pooled, kBytes, stream));
    check(cudaMemsetAsync(pooled, 4, kBytes, stream));
    check(cudaMemcpy2DFromArrayAsync(pooled, kRowBytes, array, 0, 0, kRowBytes, kWidth / 2,
                                     cudaMemcpyDeviceToDevice, stream));
    cudaMemcpy3DPeerParms peer = {};
    peer.srcPtr = make_cudaPitchedPtr(pooled, kRowBytes, kWidth, kWidth);
    peer.dstPtr = make_cudaPitchedPtr(device, kRowBytes, kWidth, kWidth);
    peer.extent = make_cudaExtent(kRowBytes, kWidth, 1);
    check(cudaMemcpy3DPeerAsync(&peer, stream));
#if CUDART_VERSION >= 13000
    cudaMemcpy3DBatchOp operation = {};
    operation.src.type = operation.dst.type = cudaMemcpyOperandTypePointer;
    operation.src.op.ptr.ptr = registered.data();
    operation.dst.op.ptr.ptr = device;
    operation.extent = make_cudaExtent(kRowBytes, 3, 2);
    operation.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    check(cudaMemcpy3DBatchAsync(1, &operation, 0, stream));
#endif
    check(cudaFreeAsync(pooled, stream));
    check(cudaStreamSynchronize(stream));
    check(cudaFreeArray(array));
    check(cudaHostUnregister(registered.data()));
}

void launch_in_every_way(int *device, cudaStream_t stream) {
    dim3 grid(kCount / 256);
    for (int i = 0; i < 1000; i++) {
        scale<3><<<grid, 256>>>(device);
    }
    check(cudaStreamSynchronize(nullptr));
    void *arguments[] = {&device};
    check(cudaLaunchCooperativeKernel(reinterpret_cast<void *>(scale<5>), grid, 256, arguments, 0,
                                      stream));
    cudaLaunchConfig_t config = {grid, 256, 48, stream, nullptr, 0};
    check(cudaLaunchKernelEx(&config, scale<7>, device));
    check(cudaLaunchHostFunc(
        stream, [](void *) { fold(1); }, nullptr));
    check(cudaStreamSynchronize(stream));
    std::thread([=] {
        scale<11><<<grid, 256>>>(device);
        check(cudaStreamSynchronize(nullptr));
    }).join();
}

void run_a_graph(int *device, cudaStream_t stream) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int node = 0; node < 4; node++) {
        scale<13><<<kCount / 256, 256, 0, stream>>>(device);
    }
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    for (int i = 0; i < 5; i++) {
        check(cudaGraphLaunch(executable, stream));
    }
}

void wait_in_every_way(cudaStream_t stream) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event));
    spin<<<1, 1, 0, stream>>>(20000000);
    check(cudaEventRecord(event, stream));
    check(cudaStreamWaitEvent(nullptr, event));
    while (cudaEventQuery(event) == cudaErrorNotReady) {
    }
    spin<<<1, 1, 0, stream>>>(40000000);
    check(cudaEventRecord(event, stream));
    check(cudaEventSynchronize(event)); // the longest wait
}

} // namespace

int main() {
    int *device = nullptr;
    int *pinned = nullptr;
    cudaStream_t stream = nullptr;
    check(cudaMalloc(&device, kBytes));
    check(cudaMallocHost(&pinned, kBytes));
    check(cudaStreamCreate(&stream));
    copy_in_every_way(device, pinned, stream);
    use_other_memory(device, stream);
    launch_in_every_way(device, stream);
    run_a_graph(device, stream);
    wait_in_every_way(stream);
    void *too_much = nullptr;
    fold(cudaMalloc(&too_much, size_t{1} << 50));
    try { // libunwind must not have displaced the unwinder of exceptions
        throw std::runtime_error("x");
    } catch (const std::exception &error) {
        fold(error.what()[0]);
    }
    std::vector<int> result(kCount);
    check(cudaMemcpy(result.data(), device, kBytes, cudaMemcpyDeviceToHost));
    for (int value : result) {
        fold(value);
    }
    printf("%llu\n", checksum);
}
