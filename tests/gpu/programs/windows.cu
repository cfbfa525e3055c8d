// usage: windows stress|few-streams|brief|finalise|finalise-graphs|known SECONDS
//        windows queues|queues-timed STREAMS
// Threads that launch, capture, fork and wait for each other's kernels, and check every result.
// `stress` also ends when its input does; so does `few-streams`, which has three, and no graph.
// `brief` exits in the midst of its work. `finalise` needs the library with restart_cupti.c.
// `known` runs kernels of known lengths. `queues` finds the streams that hold each other up.
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

typedef unsigned long long word;

static const unsigned HUNG_SECONDS = 30;
static const word STALL_NS = 5000000000;
static const word IDLE_GPU_STALL_NS = 100000000;

static void require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "windows: %s failed: %s\n", what, cudaGetErrorName(cudaGetLastError()));
        _exit(1);
    }
}

#define CALL(call) require((call) == cudaSuccess, #call)

__device__ word gpu_now_ns() {
    word now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__global__ void add(word *sum) {
    *sum += 1;
}

template <int MICROSECONDS> __global__ void spin() {
    for (word start = gpu_now_ns(); gpu_now_ns() - start < MICROSECONDS * 1000;) {
    }
}

// As a collective does, it ends only once a later launch has run.
__global__ void await_flag(volatile word *flag, word value, word patience_ns, word *stalls) {
    for (word start = gpu_now_ns(); *flag < value;) {
        if (gpu_now_ns() - start > patience_ns) {
            *stalls += *flag < value;
            return;
        }
    }
}

__global__ void set_flag(volatile word *flag, word value) {
    *flag = value;
}

__global__ void count_to_three(word *count, cudaGraphConditionalHandle goes_on) {
    cudaGraphSetConditional(goes_on, ++*count % 3);
}

// Held from a kernel's launch to that of the one that it awaits, and around the calls that may wait
// for the GPU. Between those two, such a call would stall the program with no library.
static std::mutex awaiting;

enum {
    CAPTURED_COPIES,
    BRANCHES,
    HOST_FUNCTION,
    LOOP,
    GRAPH_KINDS
};

struct lane {
    cudaStream_t stream;
    word *sum; // and room for two more
    word *copy;
    word expected = 0;

    lane() {
        CALL(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        CALL(cudaMalloc(&sum, 3 * sizeof *sum));
        CALL(cudaMallocHost(&copy, sizeof *copy));
        CALL(cudaMemsetAsync(sum, 0, 3 * sizeof *sum, stream));
        CALL(cudaStreamSynchronize(stream));
    }

    word read() {
        CALL(cudaGetLastError());
        CALL(cudaMemcpyAsync(copy, sum, sizeof *sum, cudaMemcpyDeviceToHost, stream));
        CALL(cudaStreamSynchronize(stream));
        return *copy;
    }

    void check(const char *what = "the check of a sum") {
        require(read() == expected, what);
    }

    cudaGraph_t capture(const std::function<void()> &more) {
        cudaGraph_t graph = nullptr;
        CALL(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        add<<<1, 1, 0, stream>>>(sum);
        more();
        CALL(cudaStreamEndCapture(stream, &graph));
        return graph;
    }

    void add_copies(cudaGraph_t graph, void *from) {
        cudaGraphNode_t node;
        cudaMemsetParams memset = {sum + 1, 0, 0, 4, 2, 1};
        CALL(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &memset));
        CALL(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, sum + 2, from, sizeof *sum,
                                      cudaMemcpyDefault));
    }

    void add_loop(cudaGraph_t graph) {
        cudaGraphNode_t node;
        cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
        loop.conditional.type = cudaGraphCondTypeWhile;
        loop.conditional.size = 1;
        CALL(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                              cudaGraphCondAssignDefault));
        CALL(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
        word *count = sum + 1;
        void *arguments[] = {&count, &loop.conditional.handle};
        cudaKernelNodeParams kernel = {(void *)count_to_three, dim3(1), dim3(1), 0, arguments};
        CALL(cudaGraphAddKernelNode(&node, loop.conditional.phGraph_out[0], nullptr, 0, &kernel));
    }

    // Each adds one to the sum.
    cudaGraph_t build_graph(word kind) {
        cudaGraph_t graph = capture([&] {
            if (kind == CAPTURED_COPIES) {
                usleep(300);
                CALL(cudaMemsetAsync(sum + 1, 0, sizeof *sum, stream));
                CALL(cudaMemcpyAsync(sum + 2, sum, sizeof *sum, cudaMemcpyDeviceToDevice, stream));
            } else if (kind == HOST_FUNCTION) {
                CALL(cudaLaunchHostFunc(
                    stream, [](void *) {}, nullptr));
            }
        });
        if (kind == BRANCHES) {
            add_copies(graph, copy);
        } else if (kind == LOOP) {
            add_loop(graph);
        }
        return graph;
    }

    cudaGraphExec_t make_graph(word number) {
        cudaGraph_t graph = build_graph(number % GRAPH_KINDS);
        cudaGraphExec_t ready = nullptr;
        std::lock_guard<std::mutex> held(awaiting);
        CALL(cudaGraphInstantiateWithFlags(&ready, graph, 0));
        if (number % GRAPH_KINDS == CAPTURED_COPIES) {
            cudaGraphExecUpdateResultInfo result;
            CALL(cudaGraphExecUpdate(ready, graph, &result));
        }
        CALL(cudaGraphDestroy(graph));
        return ready;
    }

    void replay(cudaGraphExec_t graph) {
        CALL(cudaGraphLaunch(graph, stream));
        expected++;
    }
};

static std::atomic<bool> is_over;
static std::vector<std::thread> threads;
static pthread_rwlock_t rest = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static double now_seconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

// Otherwise the driver refuses many calls while another thread captures.
static void ignore_other_captures() {
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    CALL(cudaThreadExchangeStreamCaptureMode(&mode));
}

static void repeat(unsigned pause_us, std::function<void(word)> round) {
    threads.emplace_back([=] {
        ignore_other_captures();
        for (word number = 1; !is_over; number++, usleep(pause_us)) {
            pthread_rwlock_rdlock(&rest);
            round(number);
            pthread_rwlock_unlock(&rest);
        }
    });
}

// Loading a kernel waits for the GPU, so all are loaded before one awaits another.
static void load_kernels(word *zero) {
    set_flag<<<1, 1>>>(zero, 0);
    await_flag<<<1, 1>>>(zero, 0, 0, zero);
    add<<<1, 1>>>(zero + 1);
    spin<100><<<1, 1>>>();
    cudaFuncAttributes loaded;
    CALL(cudaFuncGetAttributes(&loaded, count_to_three));
    CALL(cudaDeviceSynchronize());
}

static void start_threads(bool makes_streams) {
    lane *adding = new lane, *waiting = new lane, *setting = new lane;
    load_kernels(setting->sum);
    repeat(2000, [=](word) {
        for (int i = 0; i < 20; i++, adding->expected++) {
            add<<<1, 1, 0, adding->stream>>>(adding->sum);
        }
        adding->check();
    });
    repeat(4000, [=](word number) {
        if (number % 16) {
            spin<100><<<1, 1, 0, waiting->stream>>>();
            return;
        }
        awaiting.lock();
        double start = now_seconds();
        await_flag<<<1, 1, 0, waiting->stream>>>(setting->sum, number, STALL_NS, waiting->sum);
        usleep(100);
        set_flag<<<1, 1, 0, setting->stream>>>(setting->sum, number);
        double launching_seconds = now_seconds() - start;
        awaiting.unlock();
        if (waiting->read() > waiting->expected) {
            waiting->expected++;
            printf("stall %s\n", launching_seconds > 1 ? "in a launch" : "on the GPU");
        }
    });
    // Most of these calls are not wrapped, so nothing holds them back.
    repeat(300, [=](word number) {
        cudaStream_t stream = adding->stream;
        cudaEvent_t event = nullptr;
        cudaPointerAttributes pointer;
        cudaFuncAttributes function;
        awaiting.lock();
        if (makes_streams) {
            CALL(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        }
        CALL(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
        awaiting.unlock();
        CALL(cudaEventRecord(event, stream));
        for (int i = 0; i < 3; i++, usleep(100)) {
            CALL(cudaPointerGetAttributes(&pointer, adding->sum));
            CALL(cudaFuncGetAttributes(&function, add));
        }
        awaiting.lock();
        CALL(cudaEventDestroy(event));
        if (makes_streams) {
            CALL(cudaStreamDestroy(stream));
        }
        awaiting.unlock();
        if (number % 500 == 0) {
            pid_t child = fork();
            if (!child) {
                _exit(0);
            }
            require(waitpid(child, nullptr, 0) == child, "a fork");
        }
    });
}

// One graph is kept for good, as a profiler that starts after the opening would find it.
static void start_graphs() {
    awaiting.lock();
    lane *own = new lane;
    awaiting.unlock();
    cudaGraphExec_t kept = own->make_graph(getpid());
    repeat(8000, [=](word number) {
        cudaGraphExec_t graph = own->make_graph(number);
        own->replay(kept);
        own->replay(graph);
        awaiting.lock();
        CALL(cudaGraphExecDestroy(graph));
        awaiting.unlock();
        own->check("the check of a graph's sum");
    });
}

static long resident_kb() {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    require(file && fscanf(file, "%*s %ld", &pages) == 1, "reading statm");
    fclose(file);
    return pages * getpagesize() / 1024;
}

static void stress(double seconds, bool with_graphs) {
    pollfd input = {STDIN_FILENO, POLLIN, 0};
    usleep(getpid() % 7 * 50000); // before the opening's end in some processes, and after in others
    if (with_graphs) {
        start_graphs();
    }
    puts("ready");
    for (double end = now_seconds() + seconds; now_seconds() < end && !poll(&input, 1, 500);) {
        alarm(HUNG_SECONDS);
        pthread_rwlock_wrlock(&rest);
        pthread_rwlock_unlock(&rest);
        printf("resident_kb %ld\n", resident_kb());
    }
}

static void finalise(double seconds, bool with_graphs) {
    auto restart = (bool (*)())dlsym(RTLD_DEFAULT, "cupti_restart");
    auto leave = (bool (*)())dlsym(RTLD_DEFAULT, "cupti_leave");
    require(restart && leave, "finding cupti_restart");
    pollfd input = {STDIN_FILENO, POLLIN, 0};
    awaiting.lock();
    lane own;
    awaiting.unlock();
    if (with_graphs) {
        ignore_other_captures();
        start_graphs();
    }
    for (double end = now_seconds() + seconds; now_seconds() < end && !poll(&input, 1, 0);) {
        alarm(HUNG_SECONDS);
        usleep(500 + rand() % 2000);
        cudaGraphExec_t graph = with_graphs ? own.make_graph(rand()) : nullptr;
        if (graph && rand() % 4) {
            own.replay(graph);
        }
        if (!leave()) { // the GPU was not idle in time, which does no harm
            puts("stayed");
            return;
        }
        if (graph) {
            own.replay(graph);
        }
        usleep(1000);
        own.check();
        pthread_rwlock_wrlock(&rest);
        CALL(cudaDeviceSynchronize());
        require(!graph || cudaGraphExecDestroy(graph) == cudaSuccess, "destroying a graph");
        require(restart(), "starting CUPTI");
        pthread_rwlock_unlock(&rest);
        puts("cycle");
    }
}

// Its first half waits at every step, and its second runs far ahead of the GPU.
static void run_known(double seconds) {
    for (double start = now_seconds(); now_seconds() < start + seconds;) {
        for (int i = 0; i < 10; i++) {
            spin<20><<<1, 1>>>();
            spin<300><<<2, 1>>>();
        }
        if (now_seconds() < start + seconds / 2) {
            CALL(cudaDeviceSynchronize());
        }
    }
    CALL(cudaDeviceSynchronize());
}

// Whether a kernel on one stream waits in vain for one on the other, with or without an event that
// takes a time between their launches.
static bool stalls(lane &results, cudaStream_t first, cudaStream_t second, cudaEvent_t event) {
    static word round;
    await_flag<<<1, 1, 0, first>>>(results.sum + 2, ++round, IDLE_GPU_STALL_NS, results.sum);
    if (event) {
        CALL(cudaEventRecord(event, first));
    }
    set_flag<<<1, 1, 0, second>>>(results.sum + 2, round);
    CALL(cudaDeviceSynchronize());
    word before = results.expected;
    results.expected = results.read();
    return results.expected > before;
}

// Stream 0 is the default one. With `are_all_busy`, the others have work meanwhile, in case the
// driver gives a stream its queue only when it has some.
static void probe_queues(size_t count, bool with_events) {
    lane results;
    std::vector<cudaStream_t> streams = {nullptr, results.stream};
    while (streams.size() <= count) {
        CALL(cudaStreamCreateWithFlags(&streams.emplace_back(), cudaStreamNonBlocking));
    }
    cudaEvent_t event = nullptr;
    if (with_events) {
        CALL(cudaEventCreate(&event));
    }
    load_kernels(results.sum);
    spin<2000><<<1, 1>>>();
    for (bool are_all_busy : {false, true}) {
        for (size_t first = 0; first < streams.size() && first < 4; first++) {
            for (size_t second = first + 1; second < streams.size(); second++) {
                for (size_t i = 0; are_all_busy && i < streams.size(); i++) {
                    spin<2000><<<1, 1, 0, streams[i]>>>();
                }
                if (stalls(results, streams[first], streams[second], event)) {
                    printf("stall %zu-%zu%s\n", first, second, are_all_busy ? "-busy" : "");
                }
            }
        }
    }
}

int main(int argc, char **argv) {
    require(argc == 3, "reading the arguments");
    std::string mode = argv[1];
    double seconds = atof(argv[2]);
    setvbuf(stdout, nullptr, _IOLBF, 0);
    srand(getpid());
    alarm(2 * HUNG_SECONDS);
    if (mode == "known") {
        run_known(seconds);
        return 0;
    }
    if (mode == "queues" || mode == "queues-timed") {
        probe_queues(atoi(argv[2]), mode == "queues-timed");
        return 0;
    }
    start_threads(mode != "few-streams");
    if (mode == "stress" || mode == "few-streams") {
        stress(seconds, mode == "stress");
    } else if (mode == "brief") {
        usleep(rand() % (int)(seconds * 1e6));
    } else {
        finalise(seconds, mode == "finalise-graphs");
    }
    is_over = true;
    for (std::thread &thread : threads) {
        thread.join();
    }
    spin<100><<<1, 1>>>();
}
