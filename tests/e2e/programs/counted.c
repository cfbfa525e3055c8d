// Loops for the level auto. Most run until a file named "stop" appears, and say what they did.
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "tests/e2e/programs/program.h"
#include "tests/sim/nvtx.h"

enum {
    FORWARD_KERNELS = 30,
    BACKWARD_KERNELS = 20,
    CAPTURED_KERNELS = 3,
    COPY_BYTES = 4096,
};

static bool exists(const char *name) {
    return access(name, F_OK) == 0;
}

static void launch_ex(const struct gpu *gpu, CUfunction kernel) {
    uint64_t duration_ns = 1000;
    CUlaunchConfig config = {2, 1, 1, 64, 1, 1, 0, gpu->stream, NULL, 0};
    CHECK(cuLaunchKernelEx(&config, kernel, (void *[]){&duration_ns, NULL}, NULL));
}

static struct {
    struct gpu gpu;
    pthread_barrier_t turn;
    bool is_over;
} training;

// As PyTorch's: it launches for the main thread, and never waits for the GPU.
static void *run_backward(void *unused) {
    CUfunction kernel = NULL;
    CHECK(cuCtxSetCurrent(training.gpu.context));
    CHECK(cuModuleGetFunction(&kernel, training.gpu.module, "backward"));
    for (;;) {
        pthread_barrier_wait(&training.turn);
        for (int i = 0; !training.is_over && i < BACKWARD_KERNELS; i++) {
            launch_ex(&training.gpu, kernel);
        }
        if (training.is_over) {
            return unused;
        }
        pthread_barrier_wait(&training.turn);
    }
}

// A step takes 5 ms, or 40 while there is a file named "slow".
static void train(const char *most_steps) {
    const struct gpu *gpu = &training.gpu;
    static char host[COPY_BYTES];
    CUdeviceptr device = 0;
    CUevent event = NULL;
    pthread_t backward;
    training.gpu = open_gpu(0);
    CHECK(cuMemAlloc_v2(&device, COPY_BYTES));
    CHECK(cuEventCreate(&event, 0));
    pthread_barrier_init(&training.turn, NULL, 2);
    CHECK(pthread_create(&backward, NULL, run_backward, NULL));
    uint64_t steps = 0;
    for (; most_steps[0] ? steps < strtoull(most_steps, NULL, 10) : !exists("stop"); steps++) {
        CHECK(cuMemcpyHtoDAsync_v2(device, host, COPY_BYTES, gpu->stream));
        for (int i = 0; i < FORWARD_KERNELS; i++) {
            nvtxRangePushA("layer");
            launch(gpu, 1000);
            nvtxRangePop();
        }
        CHECK(cuEventRecord(event, gpu->stream));
        pthread_barrier_wait(&training.turn);
        pthread_barrier_wait(&training.turn);
        launch(gpu, (exists("slow") ? 40 : 5) * MS);
        CHECK(cuStreamSynchronize(gpu->stream));
    }
    training.is_over = true;
    pthread_barrier_wait(&training.turn);
    CHECK(pthread_join(backward, NULL));
    FACT("steps", steps);
}

// Each comes after enough launches for the next one to go untimed.
static void mishaps(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    CUgraph graph = NULL;
    void *both[] = {NULL};
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 50; i++) {
            launch(&gpu, 0);
        }
        REQUIRE(cuLaunchKernel(gpu.kernel, 1, 1, 1, 1, 1, 1, 0, gpu.stream, both, both) ==
                CUDA_ERROR_INVALID_VALUE);
        for (int i = 0; i < 50; i++) {
            launch(&gpu, 0);
        }
        CHECK(cuStreamBeginCapture_v2(gpu.stream, 0));
        for (int i = 0; i < CAPTURED_KERNELS; i++) {
            launch(&gpu, 0);
        }
        CHECK(cuStreamEndCapture(gpu.stream, &graph));
    }
}

static void reload(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    CUfunction first = gpu.kernel;
    launch_and_wait(&gpu, 100);
    launch(&gpu, 0);
    CHECK(cuModuleUnload(gpu.module));
    CHECK(cuModuleLoadData(&gpu.module, "image"));
    CHECK(cuModuleGetFunction(&gpu.kernel, gpu.module, "later"));
    launch_and_wait(&gpu, 70);
    FACT("same_handle", gpu.kernel == first);
}

static void die(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    for (int i = 0; i < 12345; i++) {
        launch(&gpu, 0);
    }
    raise(SIGKILL);
}

static void fork_midway(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    for (int i = 0; i < 500; i++) {
        launch(&gpu, 0);
    }
    pid_t child = fork();
    if (!child) {
        gpu = open_gpu(0);
    }
    launch_and_wait(&gpu, child ? 500 : 300);
    int status = 0;
    REQUIRE(!child || (waitpid(child, &status, 0) == child && status == 0));
}

static void flood_syncs(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    for (int i = 0; i < 5000; i++) {
        launch_and_wait(&gpu, 1);
    }
    launch(&gpu, 30 * MS);
    CHECK(cuStreamSynchronize(gpu.stream));
}

static void fill_and_move(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    CUdeviceptr device = 0;
    CHECK(cuMemAlloc_v2(&device, (size_t)2 * COPY_BYTES));
    for (size_t bytes = 1; bytes <= 1000; bytes++) {
        CHECK(cuMemsetD8Async(device, 0, bytes, gpu.stream));
        CHECK(cuMemcpyDtoDAsync_v2(device + COPY_BYTES, device, 2 * bytes, gpu.stream));
    }
    CHECK(cuStreamSynchronize(gpu.stream));
}

// With SIM_QUEUE_US, its launches block.
static void run_ahead(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    uint64_t start_ns = sim_now_ns();
    for (int i = 0; i < 1000; i++) {
        launch(&gpu, 300000);
    }
    FACT("launching_ns", sim_now_ns() - start_ns);
}

static void collectives(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    CHECK(cuModuleGetFunction(&gpu.kernel, gpu.module, "ncclDevKernel_AllReduce_Sum_f32_RING_LL"));
    launch_and_wait(&gpu, 2000);
    pause_ms(60);
    launch_and_wait(&gpu, 1);
}

static void *disturb(void *index) {
    struct gpu gpu = open_gpu(0);
    CUgraph graph = NULL;
    CUgraphExec runnable = NULL;
    while (!exists("stop")) {
        launch(&gpu, (uintptr_t)index * MS);
        if (exists("graphs")) {
            CHECK(cuStreamBeginCapture_v2(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
            launch(&gpu, 1000);
            pause_ms((uintptr_t)index == 1);
            CHECK(cuStreamEndCapture(gpu.stream, &graph));
            CHECK(cuGraphInstantiateWithFlags(&runnable, graph, 0));
            CHECK(cuGraphLaunch(runnable, gpu.stream));
        }
        for (int i = 0; i < 50; i++) {
            launch(&gpu, 1000);
        }
        CHECK(cuStreamSynchronize(gpu.stream));
        pause_ms(4);
    }
    return NULL;
}

// The GPU is hardly ever idle. Once there is a file named "graphs", a capture is often open.
static void crowd(const char *unused) {
    (void)unused;
    pthread_t threads[4];
    for (uintptr_t i = 0; i < 4; i++) {
        CHECK(pthread_create(&threads[i], NULL, disturb, (void *)i));
    }
    for (int i = 0; i < 4; i++) {
        CHECK(pthread_join(threads[i], NULL));
    }
}

// With SIM_QUEUE_US. The GPU is always behind, and the program never waits for it.
static void never_wait(const char *unused) {
    (void)unused;
    struct gpu gpu = open_gpu(0);
    while (!exists("stop")) {
        launch(&gpu, MS);
    }
}

static void endless_kernel(const char *unused) {
    (void)unused;
    struct gpu endless = open_gpu(0);
    struct gpu gpu = open_gpu(0);
    launch(&endless, 1000000 * MS);
    for (; !exists("stop"); pause_ms(2)) {
        launch_and_wait(&gpu, 50);
    }
}

static void behind_queue(const char *unused) {
    (void)unused;
    struct gpu background = open_gpu(1);
    for (int i = 0; i < 1000; i++) {
        launch(&background, 20 * MS);
    }
    struct gpu gpu = open_gpu(0);
    uint64_t longest_ns = 0;
    for (uint64_t start_ns = sim_now_ns(); !exists("stop"); start_ns = sim_now_ns()) {
        launch_and_wait(&gpu, 50);
        uint64_t took_ns = sim_now_ns() - start_ns;
        longest_ns = took_ns > longest_ns ? took_ns : longest_ns;
        pause_ms(2);
    }
    FACT("longest_step_ns", longest_ns);
}

// Work on each of so many streams overlaps with a long kernel on another.
static void overlap(const char *streams) {
    struct gpu first = open_gpu(0);
    struct gpu others[16];
    size_t count = strtoul(streams, NULL, 10) - 1;
    REQUIRE(count <= sizeof others / sizeof *others);
    for (size_t i = 0; i < count; i++) {
        others[i] = open_gpu(0);
    }
    launch_and_wait(&first, 1);
    launch(&first, 30000 * MS);
    for (size_t i = 0; i < count; i++) {
        launch_and_wait(&others[i], 1);
    }
    FACT("overlapped", cuStreamQuery(first.stream) == CUDA_ERROR_NOT_READY);
}

static void reset(const char *unused) {
    (void)unused;
    for (int round = 0; round < 3; round++) {
        struct gpu gpu = open_gpu(0);
        launch_and_wait(&gpu, 10);
        CHECK(cuDevicePrimaryCtxReset_v2(0));
    }
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"train", train},
        {"mishaps", mishaps},
        {"reload", reload},
        {"die", die},
        {"fork", fork_midway},
        {"syncs", flood_syncs},
        {"fill", fill_and_move},
        {"ahead", run_ahead},
        {"collectives", collectives},
        {"crowd", crowd},
        {"never-wait", never_wait},
        {"endless", endless_kernel},
        {"behind-queue", behind_queue},
        {"overlap", overlap},
        {"reset", reset},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
