/* Kernels that end on all ranks together. Other work gets its times at submission; one of these is
 * open until every rank has launched it, and is settled by the first call that needs its end. */
#include "driver.h"

#include <stdatomic.h>
#include <string.h>

enum {
    MAX_RANKS = 64,
    POLL_NS = 50000
};

/* A rank is at most one collective ahead of another, so two starts are enough. */
struct seat {
    _Atomic uint64_t launched, start_ns[2];
};

static struct seat *_Atomic seats, *own_seat;
static int seat_count;
static CUstream _Atomic open_stream;
static struct sim_work open_kernel;

CUresult sim_join_ranks(const char *path, int rank, int rank_count) {
    SIM_REQUIRE(path && !seats && rank >= 0 && rank < rank_count && rank_count <= MAX_RANKS);
    struct seat *map = sim_map_shared(path, MAX_RANKS * sizeof *map);
    if (!map) {
        return CUDA_ERROR_OPERATING_SYSTEM;
    }
    own_seat = &map[rank];
    seat_count = rank_count;
    seats = map;
    return CUDA_SUCCESS;
}

bool sim_is_collective(const struct sim_work *work) {
    static const char prefix[] = "ncclDevKernel_";
    return seats && work->kind == SIM_KERNEL && strncmp(work->name, prefix, sizeof prefix - 1) == 0;
}

void sim_begin_collective(CUstream stream, const struct sim_work *kernel) {
    open_stream = stream;
    open_kernel = *kernel;
    own_seat->start_ns[(own_seat->launched + 1) % 2] = kernel->start_ns;
    own_seat->launched++;
}

/* 0 while a rank has not launched it. */
static uint64_t last_start_ns(void) {
    uint64_t number = own_seat->launched, start_ns = 0;
    for (int rank = 0; rank < seat_count; rank++) {
        if (seats[rank].launched < number) {
            return 0;
        }
        start_ns = sim_later(start_ns, seats[rank].start_ns[number % 2]);
    }
    return start_ns;
}

static bool hangs_on(CUstream stream, CUstream open) {
    if (!stream || stream == open) {
        return true;
    }
    CUstream legacy = &open->context->legacy_stream;
    return stream->context == open->context && !stream->non_blocking && !open->non_blocking &&
           (stream == legacy || open == legacy);
}

bool sim_try_settle(CUstream stream) {
    if (!open_stream) {
        return true;
    }
    sim_lock();
    CUstream open = open_stream;
    struct sim_work kernel = open_kernel;
    uint64_t start_ns = open ? last_start_ns() : 0;
    if (start_ns) {
        kernel.end_ns = start_ns + kernel.duration_ns;
        sim_occupy(open, kernel.end_ns);
        open_stream = NULL;
    }
    sim_unlock();
    if (start_ns) {
        sim_report(&kernel);
    }
    return start_ns || !open || !hangs_on(stream, open);
}

void sim_settle(CUstream stream) {
    while (!sim_try_settle(stream)) {
        sim_wait_until(sim_now_ns() + POLL_NS);
    }
}
