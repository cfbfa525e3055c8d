#include "tests/cases/case.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

void case_fail(int result, const char *call) {
    fprintf(stderr, "%s: %s: error %d\n", program_invocation_short_name, call, result);
    exit(1);
}

static _Noreturn void usage(const struct case_option *options) {
    fprintf(stderr, "usage: %s\n", program_invocation_short_name);
    for (; options->name; options++) {
        fprintf(stderr, "    [--%s %s]\n", options->name,
                options->choices ? options->choices : "N");
    }
    exit(2);
}

static bool parse_value(const struct case_option *option, const char *text) {
    if (!option->choices) {
        char *end;
        *option->value = strtoull(text, &end, 10);
        return *text >= '0' && *text <= '9' && !*end;
    }
    *option->value = 0;
    for (const char *choice = option->choices; *choice; ++*option->value) {
        size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncmp(choice, text, length) == 0) {
            return true;
        }
        choice += length + (choice[length] == '|');
    }
    return false;
}

void case_parse(const struct case_option *options, int argc, char **argv) {
    for (int i = 1; i < argc; i += 2) {
        if (strncmp(argv[i], "--", 2) != 0 || i + 1 == argc) {
            usage(options);
        }
        const struct case_option *option = options;
        while (option->name && strcmp(option->name, argv[i] + 2) != 0) {
            option++;
        }
        if (!option->name || !parse_value(option, argv[i + 1])) {
            usage(options);
        }
    }
}

int case_gpu_count(void) {
    int count = 0;
    CHECK(cuInit(0));
    CHECK(cuDeviceGetCount(&count));
    REQUIRE(count > 0);
    return count;
}

struct case_gpu case_open_gpu(int ordinal, const char *image) {
    struct case_gpu gpu;
    CUdevice device;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, ordinal));
    CHECK(cuDevicePrimaryCtxRetain(&gpu.context, device));
    CHECK(cuCtxSetCurrent(gpu.context));
    CHECK(cuModuleLoadData(&gpu.module, image));
    CHECK(cuStreamCreate(&gpu.stream, 0));
    return gpu;
}

CUfunction case_function(const struct case_gpu *gpu, const char *name) {
    CUfunction function;
    CHECK(cuModuleGetFunction(&function, gpu->module, name));
    return function;
}

CUdeviceptr case_device_buffer(size_t size_bytes) {
    CUdeviceptr buffer;
    CHECK(cuMemAlloc_v2(&buffer, size_bytes));
    return buffer;
}

void *case_host_buffer(size_t size_bytes, bool pinned) {
    void *buffer = NULL;
    if (pinned) {
        CHECK(cuMemHostAlloc(&buffer, size_bytes, 0));
    } else {
        buffer = calloc(1, size_bytes);
    }
    REQUIRE(buffer);
    return buffer;
}

void case_free_host_buffer(void *buffer, bool pinned) {
    if (pinned) {
        CHECK(cuMemFreeHost(buffer));
    } else {
        free(buffer);
    }
}

void case_launch(CUfunction kernel, CUstream stream, uint64_t blocks, uint64_t duration_ns,
                 void *argument) {
    CUdeviceptr no_checksum = 0;
    void *params[] = {&duration_ns, &no_checksum, argument};
    CHECK(cuLaunchKernel(kernel, (unsigned)blocks, 1, 1, 256, 1, 1, 0, stream, params, NULL));
}

/* By the thread's CPU clock, so that the work takes longer when others have the core. */
void case_burn_us(uint64_t duration_us) {
    uint64_t end_ns = sim_clock_ns(CLOCK_THREAD_CPUTIME_ID) + duration_us * 1000;
    while (sim_clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
    }
}

void case_sleep_us(uint64_t duration_us) {
    sim_sleep_until(sim_now_ns() + duration_us * 1000);
}

uint64_t case_lap_ns(uint64_t *mark_ns) {
    uint64_t start_ns = *mark_ns;
    *mark_ns = sim_now_ns();
    return *mark_ns - start_ns;
}

/* The line goes out in one write, so that the ranks' lines do not mix. MPI may have taken the
 * stream's buffer away. */
void case_begin_account(uint64_t steps) {
    static char line[BUFSIZ];
    setvbuf(stdout, line, _IOFBF, sizeof line);
    printf("{\"pid\": %d", (int)getpid());
    case_count("steps", steps);
}

void case_count(const char *name, uint64_t count) {
    printf(", \"%s\": %" PRIu64, name, count);
}

void case_seconds(const char *name, uint64_t total_ns, uint64_t steps) {
    printf(", \"%s_seconds\": %.9f", name, steps > 0 ? (double)total_ns / 1e9 / (double)steps : 0);
}

void case_end_account(void) {
    puts("}");
    fflush(stdout);
}
