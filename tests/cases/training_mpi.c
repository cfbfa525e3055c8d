/* Data-parallel training. Each rank has loader threads, and the gradients are summed each step. */
#include "tests/cases/case.h"

#include <errno.h>
#include <limits.h>
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#define ALL_REDUCE "ncclDevKernel_AllReduce_Sum_f32_RING_LL"

enum {
    MAX_LOADERS = 64,
    PREFETCHED_BATCHES = 2,
    BLOCKS = 512,
    BATCH_BYTES = 64 << 10,
    UPDATE_NS = 100000
};

enum {
    THROUGH_MPI,
    THROUGH_NCCL
};

/* Each loader works for `load_us` on its part of every batch. */
static uint64_t steps = 100, loaders = 2, load_us = 4500, host_us = 500, kernel_us = 5000;
static uint64_t gradient_bytes = 2 * CASE_MIB, collective = THROUGH_MPI, transfer_us = 1000;
static uint64_t late_rank = 1, late_host_us, late_sleep_us;

static struct loader {
    pthread_t thread;
    sem_t room, ready;
} crew[MAX_LOADERS];

struct trainer {
    int rank, ranks;
    struct case_gpu gpu;
    CUstream exchange_stream;
    CUevent gradients_ready;
    CUfunction backward, all_reduce, update;
    CUdeviceptr batch, gradients;
    void *host_batch, *host_gradients;
};

struct account {
    uint64_t load_ns, host_ns, compute_ns, copy_ns, collective_ns;
};

static void take(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) {
        REQUIRE(errno == EINTR);
    }
}

static void *load(void *argument) {
    struct loader *loader = argument;
    pthread_setname_np(pthread_self(), "loader");
    for (uint64_t i = 0; i < CASE_WARM_UP_STEPS + steps; i++) {
        take(&loader->room);
        case_burn_us(load_us);
        CHECK(sem_post(&loader->ready));
    }
    return NULL;
}

static void join_ranks(const struct trainer *t) {
    char path[PATH_MAX] = "";
    if (t->rank == 0) {
        const char *folder = sim_text("TMPDIR");
        snprintf(path, sizeof path, "%s/gpui-ranks-XXXXXX", *folder ? folder : P_tmpdir);
        int fd = mkstemp(path);
        REQUIRE(fd >= 0);
        close(fd);
    }
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
    CHECK(sim_join_ranks(path, t->rank, t->ranks));
    MPI_Barrier(MPI_COMM_WORLD);
    if (t->rank == 0) {
        unlink(path);
    }
}

static void start_up(struct trainer *t) {
    MPI_Comm_rank(MPI_COMM_WORLD, &t->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &t->ranks);
    t->gpu = case_open_gpu(t->rank % case_gpu_count(),
                           "forward_backward: 8\nsgd_update: 8\n" ALL_REDUCE ": 8");
    t->backward = case_function(&t->gpu, "forward_backward");
    t->update = case_function(&t->gpu, "sgd_update");
    t->batch = case_device_buffer(BATCH_BYTES);
    t->gradients = case_device_buffer(gradient_bytes);
    t->host_batch = case_host_buffer(BATCH_BYTES, true);
    t->host_gradients = case_host_buffer(gradient_bytes, true);
    if (collective == THROUGH_NCCL) {
        t->all_reduce = case_function(&t->gpu, ALL_REDUCE);
        CHECK(cuStreamCreateWithPriority(&t->exchange_stream, CU_STREAM_NON_BLOCKING, -1));
        CHECK(cuEventCreate(&t->gradients_ready, 0));
        join_ranks(t);
    }
    for (uint64_t i = 0; i < loaders; i++) {
        CHECK(sem_init(&crew[i].room, 0, PREFETCHED_BATCHES));
        CHECK(sem_init(&crew[i].ready, 0, 0));
        CHECK(pthread_create(&crew[i].thread, NULL, load, &crew[i]));
    }
}

/* Both give the time at which this rank came to the collective. */
static uint64_t sum_through_mpi(struct trainer *t, struct account *account, uint64_t *mark_ns) {
    CHECK(cuStreamSynchronize(t->gpu.stream));
    account->compute_ns += case_lap_ns(mark_ns);
    CHECK(cuMemcpyDtoH_v2(t->host_gradients, t->gradients, gradient_bytes));
    account->copy_ns += case_lap_ns(mark_ns);
    uint64_t arrival_ns = *mark_ns;
    MPI_Allreduce(MPI_IN_PLACE, t->host_gradients, (int)(gradient_bytes / sizeof(float)), MPI_FLOAT,
                  MPI_SUM, MPI_COMM_WORLD);
    account->collective_ns += case_lap_ns(mark_ns);
    CHECK(cuMemcpyHtoD_v2(t->gradients, t->host_gradients, gradient_bytes));
    account->copy_ns += case_lap_ns(mark_ns);
    return arrival_ns;
}

/* The host does not see the collective start. The GPU was idle, so that is a kernel after
 * the mark. */
static uint64_t sum_through_nccl(struct trainer *t, struct account *account, uint64_t *mark_ns) {
    uint64_t arrival_ns = *mark_ns + kernel_us * 1000;
    CHECK(cuEventRecord(t->gradients_ready, t->gpu.stream));
    CHECK(cuStreamWaitEvent(t->exchange_stream, t->gradients_ready, 0));
    case_launch(t->all_reduce, t->exchange_stream, 2, transfer_us * 1000, &t->gradients);
    CHECK(cuStreamSynchronize(t->exchange_stream));
    account->compute_ns += arrival_ns - *mark_ns;
    *mark_ns = arrival_ns;
    account->collective_ns += case_lap_ns(mark_ns);
    return arrival_ns;
}

static uint64_t step(struct trainer *t, struct account *account) {
    uint64_t mark_ns = sim_now_ns(), arrival_ns = 0;
    for (uint64_t i = 0; i < loaders; i++) {
        take(&crew[i].ready);
        CHECK(sem_post(&crew[i].room));
    }
    account->load_ns += case_lap_ns(&mark_ns);
    bool late = (uint64_t)t->rank == late_rank;
    case_burn_us(host_us + (late ? late_host_us : 0));
    case_sleep_us(late ? late_sleep_us : 0);
    account->host_ns += case_lap_ns(&mark_ns);
    CHECK(cuMemcpyHtoDAsync_v2(t->batch, t->host_batch, BATCH_BYTES, t->gpu.stream));
    case_launch(t->backward, t->gpu.stream, BLOCKS, kernel_us * 1000, &t->gradients);
    if (t->ranks > 1) {
        arrival_ns = collective == THROUGH_MPI ? sum_through_mpi(t, account, &mark_ns)
                                               : sum_through_nccl(t, account, &mark_ns);
    }
    case_launch(t->update, t->gpu.stream, BLOCKS, UPDATE_NS, &t->gradients);
    CHECK(cuStreamSynchronize(t->gpu.stream));
    account->compute_ns += case_lap_ns(&mark_ns);
    return arrival_ns;
}

/* The ranks share a host, and so a clock. */
static uint64_t peer_wait_ns(const uint64_t *arrivals_ns) {
    uint64_t *latest_ns = case_host_buffer(steps * sizeof *latest_ns, false), total_ns = 0;
    MPI_Allreduce(arrivals_ns, latest_ns, (int)steps, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD);
    for (uint64_t i = 0; i < steps; i++) {
        total_ns += latest_ns[i] - arrivals_ns[i];
    }
    free(latest_ns);
    return total_ns;
}

static void print_account(const struct trainer *t, const struct account *a, uint64_t waited_ns) {
    uint64_t exchange_ns = a->copy_ns + a->collective_ns;
    case_begin_account(steps);
    case_count("rank", (uint64_t)t->rank);
    case_count("ranks", (uint64_t)t->ranks);
    case_seconds("step", a->load_ns + a->host_ns + a->compute_ns + exchange_ns, steps);
    case_seconds("load", a->load_ns, steps);
    case_seconds("host", a->host_ns, steps);
    case_seconds("compute", a->compute_ns, steps);
    case_seconds("exchange", exchange_ns, steps);
    case_seconds("copy", a->copy_ns, steps);
    case_seconds("collective", a->collective_ns, steps);
    case_seconds("peer_wait", waited_ns, steps);
    case_end_account();
}

int main(int argc, char **argv) {
    static const struct case_option options[] = {
        {"steps", &steps, NULL},
        {"loaders", &loaders, NULL},
        {"load-us", &load_us, NULL},
        {"host-us", &host_us, NULL},
        {"kernel-us", &kernel_us, NULL},
        {"gradient-bytes", &gradient_bytes, NULL},
        {"collective", &collective, "mpi|nccl"},
        {"transfer-us", &transfer_us, NULL},
        {"late-rank", &late_rank, NULL},
        {"late-host-us", &late_host_us, NULL},
        {"late-sleep-us", &late_sleep_us, NULL},
        {0},
    };
    case_parse(options, argc, argv);
    REQUIRE(loaders <= MAX_LOADERS && gradient_bytes <= INT_MAX && steps > 0 && steps <= INT_MAX);
    int provided;
    struct trainer trainer = {0};
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    start_up(&trainer);

    struct account warm_up = {0}, account = {0};
    uint64_t *arrivals_ns = case_host_buffer(steps * sizeof *arrivals_ns, false);
    for (int i = 0; i < CASE_WARM_UP_STEPS; i++) {
        step(&trainer, &warm_up);
    }
    for (uint64_t i = 0; i < steps; i++) {
        arrivals_ns[i] = step(&trainer, &account);
    }
    for (uint64_t i = 0; i < loaders; i++) {
        CHECK(pthread_join(crew[i].thread, NULL));
    }
    print_account(&trainer, &account, peer_wait_ns(arrivals_ns));
    free(arrivals_ns);
    MPI_Finalize();
    return 0;
}
