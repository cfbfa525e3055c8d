/* Molecular dynamics, split between ranks that stage their halos through the host and MPI. */
#include "tests/cases/case.h"

#include <limits.h>
#include <mpi.h>

enum {
    SENDRECV,
    NONBLOCKING
};

/* The kernels' time and blocks are those of all ranks together. */
static uint64_t steps = 100, kernel_us = 6000, blocks = 1024, halo_bytes = 12 * CASE_MIB;
static uint64_t exchange = SENDRECV, pageable;

struct domain {
    int rank, ranks;
    struct case_gpu gpu;
    CUfunction forces, integrate;
    CUdeviceptr atoms;
    void *outgoing, *incoming;
};

struct account {
    uint64_t compute_ns, copy_ns, mpi_ns;
};

static void pass_halo(const struct domain *d) {
    int next = (d->rank + 1) % d->ranks, previous = (d->rank + d->ranks - 1) % d->ranks;
    int count = (int)halo_bytes;
    if (exchange == SENDRECV) {
        MPI_Sendrecv(d->outgoing, count, MPI_BYTE, next, 0, d->incoming, count, MPI_BYTE, previous,
                     0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return;
    }
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(d->incoming, count, MPI_BYTE, previous, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(d->outgoing, count, MPI_BYTE, next, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
}

static void step(struct domain *d, struct account *account) {
    uint64_t mark_ns = sim_now_ns(), ranks = (uint64_t)d->ranks, own_ns = kernel_us * 1000 / ranks;
    case_launch(d->forces, d->gpu.stream, blocks / ranks, own_ns - own_ns / 10, &d->atoms);
    case_launch(d->integrate, d->gpu.stream, blocks / ranks, own_ns / 10, &d->atoms);
    CHECK(cuStreamSynchronize(d->gpu.stream));
    account->compute_ns += case_lap_ns(&mark_ns);
    if (d->ranks > 1) {
        CHECK(cuMemcpyDtoH_v2(d->outgoing, d->atoms, halo_bytes));
        account->copy_ns += case_lap_ns(&mark_ns);
        pass_halo(d);
        account->mpi_ns += case_lap_ns(&mark_ns);
        CHECK(cuMemcpyHtoD_v2(d->atoms + halo_bytes, d->incoming, halo_bytes));
        account->copy_ns += case_lap_ns(&mark_ns);
    }
}

int main(int argc, char **argv) {
    static const struct case_option options[] = {
        {"steps", &steps, NULL},
        {"kernel-us", &kernel_us, NULL},
        {"blocks", &blocks, NULL},
        {"halo-bytes", &halo_bytes, NULL},
        {"exchange", &exchange, "sendrecv|nonblocking"},
        {"memory", &pageable, "pinned|pageable"},
        {0},
    };
    case_parse(options, argc, argv);
    REQUIRE(halo_bytes <= INT_MAX);
    struct domain d;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &d.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &d.ranks);
    d.gpu = case_open_gpu(d.rank % case_gpu_count(), "compute_forces: 8\nintegrate: 8");
    d.forces = case_function(&d.gpu, "compute_forces");
    d.integrate = case_function(&d.gpu, "integrate");
    d.atoms = case_device_buffer(2 * halo_bytes);
    d.outgoing = case_host_buffer(halo_bytes, !pageable);
    d.incoming = case_host_buffer(halo_bytes, !pageable);

    struct account warm_up = {0}, account = {0};
    for (uint64_t i = 0; i < CASE_WARM_UP_STEPS + steps; i++) {
        step(&d, i < CASE_WARM_UP_STEPS ? &warm_up : &account);
    }
    case_begin_account(steps);
    case_count("rank", (uint64_t)d.rank);
    case_count("ranks", (uint64_t)d.ranks);
    case_seconds("step", account.compute_ns + account.copy_ns + account.mpi_ns, steps);
    case_seconds("compute", account.compute_ns, steps);
    case_seconds("exchange", account.copy_ns + account.mpi_ns, steps);
    case_seconds("copy", account.copy_ns, steps);
    case_seconds("mpi", account.mpi_ns, steps);
    case_end_account();
    case_free_host_buffer(d.outgoing, !pageable);
    case_free_host_buffer(d.incoming, !pageable);
    MPI_Finalize();
    return 0;
}
