#include "tests/accuracy/programs/gpu.h"

#include <cstdio>
#include <cuda_runtime.h>
#include <unistd.h>
#include <vector>

namespace {

// Work is counted in dependent operations, not in time, so that an interruption delays it.
constexpr long kRoundsPerUs = 145; // on an H100
constexpr size_t kCopyBytes = 64 << 20;
// Too large for the driver to serve from a block that it already holds.
constexpr size_t kMallocBytes = 16 << 20;
constexpr size_t kPinBytes = 1 << 20;

void check(cudaError_t result) {
    if (result != cudaSuccess) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(result));
        _exit(1);
    }
}

} // namespace

__global__ void iterate(unsigned *out, unsigned rounds) {
    unsigned value = threadIdx.x;
    for (unsigned left = rounds; left > 0; left--) {
        value = value * value + left;
        value = value * value + left;
        value = value * value + left;
    }
    *out = value;
}

struct gpu_worker {
    gpu_work work;
    std::vector<cudaStream_t> streams;
    std::vector<char> pageable;
    unsigned *out;
    void *host;
    void *device;
};

gpu_worker *open_gpu_worker(const gpu_work *work) {
    auto *worker = new gpu_worker();
    worker->work = *work;
    worker->streams.resize(work->streams > 0 ? work->streams : 1);
    worker->pageable.resize(kPinBytes, 1);
    for (cudaStream_t &stream : worker->streams) {
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    }
    check(cudaMalloc(&worker->out, sizeof *worker->out));
    if (work->uploads || work->downloads) {
        check(cudaMallocHost(&worker->host, kCopyBytes));
        check(cudaMalloc(&worker->device, kCopyBytes));
    }
    return worker;
}

void do_gpu_work(gpu_worker *worker) {
    const gpu_work &work = worker->work;
    cudaStream_t first = worker->streams[0];
    for (long i = 0; i < work.mallocs; i++) {
        void *memory = nullptr;
        check(cudaMalloc(&memory, kMallocBytes));
        check(cudaFree(memory));
    }
    for (long i = 0; i < work.pins; i++) {
        check(cudaHostRegister(worker->pageable.data(), kPinBytes, cudaHostRegisterDefault));
        check(cudaHostUnregister(worker->pageable.data()));
    }
    for (long i = 0; i < work.uploads; i++) {
        check(cudaMemcpyAsync(worker->device, worker->host, kCopyBytes, cudaMemcpyHostToDevice,
                              first));
    }
    for (long i = 0; i < work.kernels; i++) {
        cudaStream_t stream = worker->streams[i % worker->streams.size()];
        iterate<<<1, 32, 0, stream>>>(worker->out, work.kernel_us * kRoundsPerUs);
        check(cudaGetLastError());
    }
    for (long i = 0; i < work.downloads; i++) {
        check(cudaMemcpyAsync(worker->host, worker->device, kCopyBytes, cudaMemcpyDeviceToHost,
                              first));
    }
    for (cudaStream_t stream : worker->streams) {
        check(cudaStreamSynchronize(stream));
    }
}
