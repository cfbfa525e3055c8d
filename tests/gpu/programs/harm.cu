// Does what a tracer could disturb, by the name in its first argument, and prints "name value"
// lines.
#include <atomic>
#include <cmath>
#include <cstring>
#include <dirent.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <thread>

#include "staging.h"

// Long enough for every thread of the library to have done its work twice.
constexpr unsigned kSettleUs = 600000;

__global__ void increment(int *value) {
    atomicAdd(value, 1);
}

static void say(const std::string &name, long value) {
    printf("%s %ld\n", name.c_str(), value);
    fflush(stdout);
}

static int *zeroed(void *memory) {
    CHECK(cudaMemset(memory, 0, sizeof(int)));
    CHECK(cudaDeviceSynchronize());
    return static_cast<int *>(memory);
}

static int *managed_counter() {
    int *counter = nullptr;
    CHECK(cudaMallocManaged(&counter, sizeof *counter));
    *counter = 0;
    return counter;
}

static int *pinned_counter() {
    int *counter = static_cast<int *>(pinned_memory(sizeof *counter));
    *counter = 0;
    return counter;
}

static cudaStream_t new_stream() {
    cudaStream_t stream = nullptr;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static int count_on_gpu(int kernels) {
    int *counter = zeroed(device_memory(sizeof(int)));
    for (int i = 0; i < kernels; i++) {
        increment<<<1, 1>>>(counter);
    }
    int value = 0;
    CHECK(cudaMemcpy(&value, counter, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

// Without this, CUDA itself forbids a thread to sync or allocate during another's global capture.
static void relax_this_thread() {
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    CHECK(cudaThreadExchangeStreamCaptureMode(&mode));
}

static void sync_beside_capture(cudaStream_t stream, int *device, int *managed) {
    constexpr int kRounds = 100;
    relax_this_thread();
    int *pinned = pinned_counter();
    cudaEvent_t event = nullptr;
    CHECK(cudaEventCreate(&event));
    for (int round = 0; round < kRounds; round++) {
        CHECK(cudaMemcpyAsync(device, pinned, sizeof(int), cudaMemcpyDefault, stream));
        increment<<<1, 1, 0, stream>>>(managed);
        CHECK(cudaEventRecord(event, stream));
        CHECK(round % 2 ? cudaEventSynchronize(event) : cudaStreamSynchronize(stream));
        usleep(kSettleUs / kRounds);
    }
    CHECK(cudaStreamSynchronize(stream));
}

static void capture(const std::string &name, cudaStreamCaptureMode mode) {
    cudaStream_t stream = new_stream(), other_stream = new_stream();
    int *device = zeroed(device_memory(sizeof(int)));
    int *other_device = zeroed(device_memory(sizeof(int)));
    int *copied = pinned_counter(), *mapped = pinned_counter();
    int *managed = managed_counter(), *other_managed = managed_counter();

    CHECK(cudaStreamBeginCapture(stream, mode));
    CHECK(cudaMemcpyAsync(device, copied, sizeof(int), cudaMemcpyDefault, stream));
    increment<<<1, 1, 0, stream>>>(device);
    std::thread(sync_beside_capture, other_stream, other_device, other_managed).join();
    increment<<<1, 1, 0, stream>>>(mapped);
    increment<<<1, 1, 0, stream>>>(managed);
    CHECK(cudaMemcpyAsync(copied, device, sizeof(int), cudaMemcpyDefault, stream));
    cudaGraph_t graph = nullptr;
    CHECK(cudaStreamEndCapture(stream, &graph));

    cudaGraphExec_t executable = nullptr;
    CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    for (int i = 0; i < 3; i++) {
        CHECK(cudaGraphLaunch(executable, stream));
        CHECK(cudaStreamSynchronize(stream));
    }
    say(name, *copied + *mapped + *managed + *other_managed);
}

static void capture_in_every_mode() {
    count_on_gpu(1); // loads the kernel
    capture("global", cudaStreamCaptureModeGlobal);
    capture("thread_local", cudaStreamCaptureModeThreadLocal);
    capture("relaxed", cudaStreamCaptureModeRelaxed);
}

// The first managed allocation is when the library asks CUPTI to count migrations.
static void allocate_during_capture() {
    count_on_gpu(1);
    int *device = zeroed(device_memory(sizeof(int)));
    cudaStream_t stream = new_stream();
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    increment<<<1, 1, 0, stream>>>(device);
    std::thread([] {
        relax_this_thread();
        void *managed = nullptr;
        say("allocation_result", cudaMallocManaged(&managed, 1 << 20));
    }).join();
    cudaGraph_t graph = nullptr;
    say("capture_result", cudaStreamEndCapture(stream, &graph));
}

static void reset() {
    int total = 0;
    for (int round = 0; round < 3; round++) {
        pinned_counter();
        total += count_on_gpu(100);
        CHECK(cudaDeviceReset());
        usleep(round == 1 ? kSettleUs : 0);
    }
    say("kernels", total + count_on_gpu(100));
}

static void call_from_exit_handlers() {
    static int *counter;
    // This one runs after CUDA's own, so its calls may fail.
    atexit([] {
        increment<<<1, 1>>>(counter);
        say("last_launch_result", cudaGetLastError());
        say("last_sync_result", cudaDeviceSynchronize());
        say("last_free_result", cudaFree(counter));
    });
    counter = zeroed(device_memory(sizeof(int)));
    say("kernels_in_main", count_on_gpu(100));
    atexit([] { say("kernels_in_handler", count_on_gpu(100)); });
}

static pid_t start_child(int way) {
    const char *words[] = {"sh", "-c", "exit 7", nullptr};
    char **command = const_cast<char **>(words);
    pid_t child = -1;
    if (way == 0) {
        posix_spawn(&child, "/bin/sh", nullptr, nullptr, command, environ);
    } else if ((child = fork()) == 0) {
        alarm(5);
        if (way == 1) {
            execv("/bin/sh", command);
        }
        _exit(way == 1 ? 1 : 7);
    }
    return child;
}

static void fork_under_load() {
    count_on_gpu(1);
    std::atomic<bool> done{false};
    std::atomic<long> kernels{1};
    std::thread loaders[3];
    for (std::thread &loader : loaders) {
        int *counter = zeroed(device_memory(sizeof(int)));
        loader = std::thread([&, counter] {
            for (cudaStream_t stream = new_stream(); !done; kernels++) {
                increment<<<1, 1, 0, stream>>>(counter);
                CHECK(cudaStreamSynchronize(stream));
            }
        });
    }
    int good = 0;
    double longest = 0;
    for (int i = 0; i < 90; i++) {
        double started = now_seconds();
        int status = 0;
        pid_t child = start_child(i % 3);
        good += child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) &&
                WEXITSTATUS(status) == 7;
        longest = fmax(longest, now_seconds() - started);
        usleep(10000);
    }
    done = true;
    for (std::thread &loader : loaders) {
        loader.join();
    }
    say("good_children", good);
    say("longest_child_us", static_cast<long>(longest * 1e6));
    say("kernels", kernels);
}

// Each line is "stage:number:target 1".
static void list_descriptors(const std::string &stage) {
    int lowest = open("/dev/null", O_RDONLY);
    close(lowest);
    say(stage + "_lowest_free", lowest);
    DIR *folder = opendir("/proc/self/fd");
    while (dirent *entry = readdir(folder)) {
        char target[256] = "";
        if (atoi(entry->d_name) != dirfd(folder) &&
            readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0) {
            say(stage + ":" + entry->d_name + ":" + std::string(target, strcspn(target, ":")), 1);
        }
    }
    closedir(folder);
}

static void exec_after_cuda(const char *program) {
    list_descriptors("before");
    count_on_gpu(100);
    usleep(2 * kSettleUs);
    list_descriptors("running");
    execl(program, program, "after-exec", nullptr);
    _exit(1);
}

int main(int count, char **words) {
    alarm(kHungAfterSeconds);
    std::string mode = count > 1 ? words[1] : "";
    if (mode == "count" && count > 2) {
        say("kernels", count_on_gpu(atoi(words[2])));
        say("pid", getpid());
    } else if (mode == "capture") {
        capture_in_every_mode();
    } else if (mode == "allocate-in-capture") {
        allocate_during_capture();
    } else if (mode == "reset") {
        reset();
    } else if (mode == "exit-handlers") {
        call_from_exit_handlers();
    } else if (mode == "fork") {
        fork_under_load();
    } else if (mode == "descriptors") {
        exec_after_cuda(words[0]);
    } else if (mode == "after-exec") {
        list_descriptors("inherited");
    } else {
        return 2;
    }
}
