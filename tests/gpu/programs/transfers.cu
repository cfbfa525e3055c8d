// Moves data in one of several ways each step, and prints its own timings as JSON.
//
//   transfers copy pinned|pageable|both
//   transfers streams synced|events|failing|first-free|first-exit
//   transfers overlap all
//   transfers reread|skim mapped|device|both
//   transfers managed turns|resident|prefetched
#include <cstring>
#include <functional>
#include <initializer_list>
#include <sys/mman.h>
#include <vector>

#include "staging.h"

namespace {

constexpr size_t kMiB = 1 << 20;
constexpr double kRunSeconds = 0.8;
constexpr long kMinSteps = 30;
constexpr int kBlocks = 1024;
constexpr int kThreads = 256;

Stopwatch watch;
long failed_copies = 0;

void expect_one_of(const std::string &way, std::initializer_list<const char *> known) {
    for (const char *name : known) {
        if (way == name) {
            return;
        }
    }
    fprintf(stderr, "'%s' is not known\n", way.c_str());
    exit(2);
}

// Adds no CUDA call of its own, so that what a step leaves unwaited stays so.
void run(size_t bytes, const std::function<void()> &step) {
    for (int i = 0; i < kWarmUpSteps; i++) {
        step();
    }
    watch.restart();
    long steps = 0;
    for (double end = now_seconds() + kRunSeconds; steps < kMinSteps || now_seconds() < end;) {
        step();
        steps++;
    }
    printf("{\"pid\": %d, \"steps\": %ld, \"bytes\": %zu, \"failed_copies\": %ld, %s}\n", getpid(),
           kWarmUpSteps + steps, bytes, failed_copies, watch.means(steps).c_str());
}

void work_and_wait(void *out, unsigned length_us) {
    launch_work(out, length_us);
    CHECK(cudaDeviceSynchronize());
    watch.lap("work");
}

void stage_copies(const std::string &way) {
    expect_one_of(way, {"pinned", "pageable", "both"});
    constexpr size_t kBytes = 48 * kMiB;
    void *device = device_memory(kBytes);
    std::vector<char> pageable(kBytes, 1);
    std::map<std::string, void *> buffers;
    if (way != "pageable") {
        buffers["pinned"] = pinned_memory(kBytes);
    }
    if (way != "pinned") {
        buffers["pageable"] = pageable.data();
    }
    run(kBytes, [&] {
        for (const auto &buffer : buffers) {
            CHECK(cudaMemcpy(device, buffer.second, kBytes, cudaMemcpyHostToDevice));
            watch.lap(buffer.first + "_upload");
        }
        work_and_wait(device, 500);
        for (const auto &buffer : buffers) {
            CHECK(cudaMemcpy(buffer.second, device, kBytes, cudaMemcpyDeviceToHost));
            watch.lap(buffer.first + "_download");
        }
    });
}

// Stands for one of the GPUs to which a buffer is sent.
struct Target {
    cudaStream_t stream;
    cudaEvent_t arrived;
    void *memory;
};

Target make_target(size_t bytes) {
    Target target = {nullptr, nullptr, device_memory(bytes)};
    CHECK(cudaStreamCreate(&target.stream));
    CHECK(cudaEventCreateWithFlags(&target.arrived, cudaEventDisableTiming));
    return target;
}

// Not inlined, so that the call site has this name.
__attribute__((noinline)) void send_buffer(const Target &target, const void *host, size_t bytes) {
    cudaError_t result =
        cudaMemcpyAsync(target.memory, host, bytes, cudaMemcpyHostToDevice, target.stream);
    if (result == cudaErrorInvalidValue) {
        failed_copies++;
        cudaGetLastError(); // or the next launch would seem to fail
    } else {
        CHECK(result);
    }
}

void stage_streams(const std::string &way) {
    expect_one_of(way, {"synced", "events", "failing", "first-free", "first-exit"});
    constexpr size_t kBytes = 32 * kMiB;
    void *host = pinned_memory(kBytes);
    const Target targets[] = {make_target(kBytes), make_target(kBytes), make_target(kBytes),
                              make_target(way == "failing" ? kBytes / 8 : kBytes)};
    const Target &first = targets[0];
    run(kBytes, [&] {
        for (const Target &target : targets) {
            send_buffer(target, host, kBytes);
        }
        launch_work(first.memory, 50, first.stream);
        if (way == "events") {
            for (int i = 1; i < 4; i++) {
                CHECK(cudaEventRecord(targets[i].arrived, targets[i].stream));
                CHECK(cudaStreamWaitEvent(first.stream, targets[i].arrived));
            }
        }
        CHECK(cudaStreamSynchronize(first.stream));
        if (way == "synced" || way == "failing") {
            for (int i = 1; i < 4; i++) {
                CHECK(cudaStreamSynchronize(targets[i].stream));
            }
            CHECK(cudaDeviceSynchronize());
        }
        watch.lap("broadcast");
    });
    if (way != "first-exit") {
        CHECK(cudaFreeHost(host));
        for (const Target &target : targets) {
            CHECK(cudaFree(target.memory));
        }
    }
}

// An upload and a download at once, both within a longer kernel.
void stage_overlap(const std::string &way) {
    expect_one_of(way, {"all"});
    constexpr size_t kBytes = 32 * kMiB;
    Target work = make_target(kMiB), up = make_target(kBytes), down = make_target(kBytes);
    void *input = pinned_memory(kBytes);
    void *output = pinned_memory(kBytes);
    run(kBytes, [&] {
        launch_work(work.memory, 4000, work.stream);
        CHECK(cudaMemcpyAsync(up.memory, input, kBytes, cudaMemcpyHostToDevice, up.stream));
        CHECK(cudaMemcpyAsync(output, down.memory, kBytes, cudaMemcpyDeviceToHost, down.stream));
        CHECK(cudaStreamSynchronize(up.stream));
        CHECK(cudaStreamSynchronize(down.stream));
        watch.lap("copy");
        CHECK(cudaStreamSynchronize(work.stream));
        watch.lap("work");
    });
}

// Only its traffic counts, so its races do no harm. __ldcv keeps a cache from hiding the link.
__global__ void blend(uint4 *data, unsigned count, unsigned passes) {
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
         i += gridDim.x * blockDim.x) {
        uint4 sum = {};
        for (unsigned pass = 0; pass < passes; pass++) {
            uint4 value = __ldcv(&data[(i + pass * (count / passes)) % count]);
            sum = {sum.x + value.x, sum.y + value.y, sum.z + value.z, sum.w + value.w + 1};
        }
        data[i] = sum;
    }
}

void blend_and_wait(void *data, size_t bytes, unsigned passes, const char *part) {
    blend<<<kBlocks, kThreads>>>(static_cast<uint4 *>(data), bytes / sizeof(uint4), passes);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    watch.lap(part);
}

void stage_mapped(const std::string &way, size_t bytes, size_t touched_bytes, unsigned passes) {
    expect_one_of(way, {"mapped", "device", "both"});
    void *host = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (host == MAP_FAILED) {
        perror("mmap");
        exit(1);
    }
    memset(host, 1, bytes);
    void *mapped = nullptr;
    CHECK(cudaHostRegister(host, bytes, cudaHostRegisterMapped));
    CHECK(cudaHostGetDevicePointer(&mapped, host, 0));
    void *device = device_memory(bytes);
    run(bytes, [&] {
        if (way != "device") {
            blend_and_wait(mapped, touched_bytes, passes, "mapped");
        }
        if (way != "mapped") {
            CHECK(cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice));
            watch.lap("copy");
            blend_and_wait(device, touched_bytes, passes, "device");
            CHECK(cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost));
            watch.lap("copy");
        }
        work_and_wait(device, 1500);
    });
    CHECK(cudaHostUnregister(host));
}

void prefetch(void *memory, size_t bytes, bool to_gpu) {
#if CUDART_VERSION >= 13000
    cudaMemLocation place = {to_gpu ? cudaMemLocationTypeDevice : cudaMemLocationTypeHost, 0};
    CHECK(cudaMemPrefetchAsync(memory, bytes, place, 0));
#else
    CHECK(cudaMemPrefetchAsync(memory, bytes, to_gpu ? 0 : cudaCpuDeviceId));
#endif
    CHECK(cudaDeviceSynchronize());
    watch.lap("prefetch");
}

void stage_managed(const std::string &way) {
    expect_one_of(way, {"turns", "resident", "prefetched"});
    constexpr size_t kBytes = 16 * kMiB;
    constexpr size_t kPageBytes = 4096;
    char *managed = nullptr;
    CHECK(cudaMallocManaged(&managed, kBytes));
    memset(managed, 1, kBytes);
    // The host does the same work in every way, but where it moves no page.
    std::vector<char> ordinary(kBytes, 1);
    volatile char *touched = way == "resident" ? ordinary.data() : managed;
    void *out = device_memory(sizeof(unsigned));
    run(kBytes, [&] {
        if (way == "prefetched") {
            prefetch(managed, kBytes, false);
        }
        for (size_t offset = 0; offset < kBytes; offset += kPageBytes) {
            touched[offset] = 2;
        }
        watch.lap("host");
        if (way == "prefetched") {
            prefetch(managed, kBytes, true);
        }
        blend_and_wait(managed, kBytes, 1, "kernel");
        work_and_wait(out, 2000);
    });
    CHECK(cudaFree(managed));
}

} // namespace

int main(int count, char **arguments) {
    alarm(kHungAfterSeconds);
    std::string scene = count == 3 ? arguments[1] : "";
    expect_one_of(scene, {"copy", "streams", "overlap", "reread", "skim", "managed"});
    std::string way = arguments[2];
    if (scene == "copy") {
        stage_copies(way);
    } else if (scene == "streams") {
        stage_streams(way);
    } else if (scene == "overlap") {
        stage_overlap(way);
    } else if (scene == "reread") {
        stage_mapped(way, 32 * kMiB, 32 * kMiB, 12);
    } else if (scene == "skim") {
        stage_mapped(way, 128 * kMiB, 32 * kMiB, 1);
    } else {
        stage_managed(way);
    }
}
