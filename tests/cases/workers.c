/* A library pins the main thread as it is imported, and the workers started later inherit that. */
#include "tests/cases/case.h"

#include <errno.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_WORKERS = 64,
    PREFETCHED_BATCHES = 2,
    BLOCKS = 512,
    BATCH_BYTES = 64 << 10
};

/* Each worker works for `load_us` on its part of every batch. */
static uint64_t steps = 100, workers = 2, load_us = 4000, kernel_us = 3000, pin = 1;

static int sockets[MAX_WORKERS];
static pid_t pids[MAX_WORKERS];

/* Gives the number of cores that the thread is left with. */
static uint64_t import_library(void) {
    cpu_set_t cores;
    CHECK(sched_getaffinity(0, sizeof cores, &cores));
    for (size_t core = CPU_SETSIZE - 1; pin && CPU_COUNT(&cores) > 1; core--) {
        CPU_CLR(core, &cores);
    }
    CHECK(sched_setaffinity(0, sizeof cores, &cores));
    return (uint64_t)CPU_COUNT(&cores);
}

static void signal_batch(int fd) {
    REQUIRE(write(fd, "", 1) == 1);
}

static void await_batch(int fd) {
    char byte;
    REQUIRE(TEMP_FAILURE_RETRY(read(fd, &byte, 1)) == 1);
}

static void start_worker(uint64_t index, uint64_t batches) {
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    pids[index] = fork();
    REQUIRE(pids[index] >= 0);
    if (pids[index] == 0) {
        close(ends[0]);
        for (uint64_t i = 0; i < batches; i++) {
            if (i >= PREFETCHED_BATCHES) {
                await_batch(ends[1]);
            }
            case_burn_us(load_us);
            signal_batch(ends[1]);
        }
        _exit(0);
    }
    close(ends[1]);
    sockets[index] = ends[0];
}

static void take_batch(bool order_another) {
    for (uint64_t i = 0; i < workers; i++) {
        await_batch(sockets[i]);
        if (order_another) {
            signal_batch(sockets[i]);
        }
    }
}

int main(int argc, char **argv) {
    static const struct case_option options[] = {
        {"steps", &steps, NULL},         {"workers", &workers, NULL}, {"load-us", &load_us, NULL},
        {"kernel-us", &kernel_us, NULL}, {"pin", &pin, "no|yes"},     {0},
    };
    case_parse(options, argc, argv);
    REQUIRE(workers <= MAX_WORKERS);
    uint64_t cores = import_library(), batches = CASE_WARM_UP_STEPS + steps;
    struct case_gpu gpu = case_open_gpu(0, "train_step: 8");
    CUfunction kernel = case_function(&gpu, "train_step");
    CUdeviceptr batch = case_device_buffer(BATCH_BYTES);
    void *host_batch = case_host_buffer(BATCH_BYTES, true);
    for (uint64_t i = 0; i < workers; i++) {
        start_worker(i, batches);
    }

    uint64_t load_ns = 0, compute_ns = 0, mark_ns = sim_now_ns();
    for (uint64_t i = 0; i < batches; i++) {
        if (i == CASE_WARM_UP_STEPS) {
            load_ns = compute_ns = 0;
        }
        take_batch(i + PREFETCHED_BATCHES < batches);
        load_ns += case_lap_ns(&mark_ns);
        CHECK(cuMemcpyHtoDAsync_v2(batch, host_batch, BATCH_BYTES, gpu.stream));
        case_launch(kernel, gpu.stream, BLOCKS, kernel_us * 1000, &batch);
        CHECK(cuStreamSynchronize(gpu.stream));
        compute_ns += case_lap_ns(&mark_ns);
    }
    for (uint64_t i = 0; i < workers; i++) {
        REQUIRE(TEMP_FAILURE_RETRY(waitpid(pids[i], NULL, 0)) == pids[i]);
    }
    case_begin_account(steps);
    case_count("cores", cores);
    case_seconds("step", load_ns + compute_ns, steps);
    case_seconds("load", load_ns, steps);
    case_seconds("compute", compute_ns, steps);
    case_end_account();
    case_free_host_buffer(host_batch, true);
    return 0;
}
