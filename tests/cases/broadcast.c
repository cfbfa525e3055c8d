/* Sends one buffer to every GPU. Like its author, it does not stop when a copy fails. */
#include "tests/cases/case.h"

#include <string.h>

enum {
    MAX_GPUS = 8,
    CHECKED_BYTES = 4096
};

enum {
    BLOCKING,
    ALL_SYNCED,
    FIRST_SYNCED
};

static uint64_t steps = 1, size_bytes = 64 * CASE_MIB, mode = ALL_SYNCED, pageable, linger_us;

static int gpus;
static struct target {
    struct case_gpu gpu;
    CUdeviceptr buffer;
    CUresult result;
} targets[MAX_GPUS];

static struct target *enter(int index) {
    CHECK(cuCtxSetCurrent(targets[index].gpu.context));
    return &targets[index];
}

static void broadcast(const void *source) {
    for (int i = 0; i < gpus; i++) {
        struct target *t = enter(i);
        if (mode == BLOCKING) {
            t->result = cuMemcpyHtoD_v2(t->buffer, source, size_bytes);
        } else {
            t->result = cuMemcpyHtoDAsync_v2(t->buffer, source, size_bytes, t->gpu.stream);
        }
    }
    if (mode == FIRST_SYNCED) {
        CHECK(cuStreamSynchronize(targets[0].gpu.stream));
    } else if (mode == ALL_SYNCED) {
        for (int i = 0; i < gpus; i++) {
            CHECK(cuStreamSynchronize(targets[i].gpu.stream));
        }
        CHECK(cuCtxSynchronize());
    }
}

static uint64_t count_wrong(const void *source) {
    static char copy[CHECKED_BYTES];
    uint64_t wrong = 0;
    for (int i = 0; i < gpus; i++) {
        CHECK(cuMemcpyDtoH_v2(copy, enter(i)->buffer, sizeof copy));
        wrong += memcmp(copy, source, sizeof copy) != 0;
    }
    return wrong;
}

int main(int argc, char **argv) {
    static const struct case_option options[] = {
        {"steps", &steps, NULL},
        {"bytes", &size_bytes, NULL},
        {"mode", &mode, "blocking|all-synced|first-synced"},
        {"memory", &pageable, "pinned|pageable"},
        {"linger-us", &linger_us, NULL},
        {0},
    };
    case_parse(options, argc, argv);
    gpus = case_gpu_count();
    REQUIRE(gpus <= MAX_GPUS && size_bytes >= CHECKED_BYTES && steps > 0);
    for (int i = 0; i < gpus; i++) {
        targets[i].gpu = case_open_gpu(i, "");
        targets[i].buffer = case_device_buffer(size_bytes);
    }
    void *source = memset(case_host_buffer(size_bytes, !pageable), 0x5a, CHECKED_BYTES);

    uint64_t mark_ns = sim_now_ns();
    for (uint64_t i = 0; i < steps; i++) {
        broadcast(source);
    }
    uint64_t total_ns = case_lap_ns(&mark_ns);

    case_begin_account(steps);
    case_count("gpus", (uint64_t)gpus);
    case_count("bytes", size_bytes);
    case_seconds("step", total_ns, steps);
    double sent_bytes = (double)(size_bytes * steps) * gpus;
    case_count("bytes_per_second", (uint64_t)(sent_bytes * 1e9 / (double)total_ns));
    for (int i = 0; i < gpus; i++) {
        printf("%s%d", i == 0 ? ", \"results\": [" : ", ", (int)targets[i].result);
    }
    putchar(']');
    /* Reading the data back would wait for the copies, by the order of streams. */
    if (mode != FIRST_SYNCED) {
        case_count("wrong", count_wrong(source));
    }
    case_end_account();
    case_free_host_buffer(source, !pageable);
    /* Copies that are still running at the exit get no times. */
    case_sleep_us(linger_us);
    return 0;
}
