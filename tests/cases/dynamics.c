/* Molecular dynamics, split between the GPUs of one process, which pass their halos round. */
#include "tests/cases/case.h"

enum {
    MAX_GPUS = 8
};

enum {
    PEER_COPY,
    UNIFIED_COPY,
    BY_HAND
};

enum {
    IF_POSSIBLE,
    NEVER,
    REGARDLESS
};

/* The kernels' time and blocks are those of all GPUs together. */
static uint64_t steps = 100, gpus = 2, kernel_us = 6000, blocks = 1024, halo_bytes = 16 * CASE_MIB;
static uint64_t exchange = PEER_COPY, enable = IF_POSSIBLE;

static struct domain {
    struct case_gpu gpu;
    CUfunction forces, integrate;
    CUdeviceptr atoms;
    void *staging;
} domains[MAX_GPUS];

struct account {
    uint64_t compute_ns, exchange_ns;
};

static struct domain *enter(uint64_t index) {
    CHECK(cuCtxSetCurrent(domains[index].gpu.context));
    return &domains[index];
}

static uint64_t next(uint64_t index) {
    return index + 1 < gpus ? index + 1 : 0;
}

static void wait_for_all(void) {
    for (uint64_t i = 0; i < gpus; i++) {
        CHECK(cuStreamSynchronize(enter(i)->gpu.stream));
    }
}

/* Gives the number of GPUs that now reach their next. */
static uint64_t enable_peers(void) {
    uint64_t enabled = 0;
    for (uint64_t i = 0; gpus > 1 && enable != NEVER && i < gpus; i++) {
        int possible = 1;
        enter(i);
        if (enable == IF_POSSIBLE) {
            CHECK(cuDeviceCanAccessPeer(&possible, (int)i, (int)next(i)));
        }
        enabled +=
            possible && cuCtxEnablePeerAccess(domains[next(i)].gpu.context, 0) == CUDA_SUCCESS;
    }
    return enabled;
}

static void pass_halos(void) {
    for (uint64_t i = 0; i < gpus; i++) {
        const struct domain *from = enter(i), *to = &domains[next(i)];
        if (exchange == PEER_COPY) {
            CHECK(cuMemcpyPeerAsync(to->atoms + halo_bytes, to->gpu.context, from->atoms,
                                    from->gpu.context, halo_bytes, from->gpu.stream));
        } else if (exchange == UNIFIED_COPY) {
            CHECK(cuMemcpyAsync(to->atoms + halo_bytes, from->atoms, halo_bytes, from->gpu.stream));
        } else {
            CHECK(cuMemcpyDtoHAsync_v2(from->staging, from->atoms, halo_bytes, from->gpu.stream));
        }
    }
    wait_for_all();
    if (exchange == BY_HAND) {
        for (uint64_t i = 0; i < gpus; i++) {
            const struct domain *to = enter(next(i));
            CHECK(cuMemcpyHtoDAsync_v2(to->atoms + halo_bytes, domains[i].staging, halo_bytes,
                                       to->gpu.stream));
        }
        wait_for_all();
    }
}

static void step(struct account *account) {
    uint64_t mark_ns = sim_now_ns();
    for (uint64_t i = 0; i < gpus; i++) {
        struct domain *d = enter(i);
        uint64_t own_ns = kernel_us * 1000 / gpus, own_blocks = blocks / gpus;
        case_launch(d->forces, d->gpu.stream, own_blocks, own_ns - own_ns / 10, &d->atoms);
        case_launch(d->integrate, d->gpu.stream, own_blocks, own_ns / 10, &d->atoms);
    }
    wait_for_all();
    account->compute_ns += case_lap_ns(&mark_ns);
    if (gpus > 1) {
        pass_halos();
        account->exchange_ns += case_lap_ns(&mark_ns);
    }
}

int main(int argc, char **argv) {
    static const struct case_option options[] = {
        {"steps", &steps, NULL},
        {"gpus", &gpus, NULL},
        {"kernel-us", &kernel_us, NULL},
        {"blocks", &blocks, NULL},
        {"halo-bytes", &halo_bytes, NULL},
        {"exchange", &exchange, "peer|unified|by-hand"},
        {"enable", &enable, "if-possible|never|regardless"},
        {0},
    };
    case_parse(options, argc, argv);
    REQUIRE(gpus > 0 && gpus <= MAX_GPUS);
    for (uint64_t i = 0; i < gpus; i++) {
        struct domain *d = &domains[i];
        d->gpu = case_open_gpu((int)i, "compute_forces: 8\nintegrate: 8");
        d->forces = case_function(&d->gpu, "compute_forces");
        d->integrate = case_function(&d->gpu, "integrate");
        d->atoms = case_device_buffer(2 * halo_bytes);
        d->staging = exchange == BY_HAND ? case_host_buffer(halo_bytes, true) : NULL;
    }
    uint64_t enabled = exchange == BY_HAND ? 0 : enable_peers();

    struct account warm_up = {0}, account = {0};
    for (uint64_t i = 0; i < CASE_WARM_UP_STEPS + steps; i++) {
        step(i < CASE_WARM_UP_STEPS ? &warm_up : &account);
    }
    case_begin_account(steps);
    case_count("gpus", gpus);
    case_count("peers_enabled", enabled);
    case_seconds("step", account.compute_ns + account.exchange_ns, steps);
    case_seconds("compute", account.compute_ns, steps);
    case_seconds("exchange", account.exchange_ns, steps);
    case_end_account();
    return 0;
}
