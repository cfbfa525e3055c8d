// usage: gpu_work launch|graph [cupti]
// Loops for ever, and prints the launches so far and their time, now and then.
// With `cupti`, it times its work with CUPTI and throws the records away, which is the floor for
// any tool that gives GPU times.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <initializer_list>

extern "C" {
void *gpui_cupti_open(const char *chosen, uint32_t driver_version);
void *gpui_find_symbol(void *library, const char *name);
}
#include "libgpuinterpose/cupti/cupti_abi.h"

static const int LAUNCHES_A_SYNC = 1000;
static const int GRAPH_NODES = 500;
static const size_t BUFFER_BYTES = 1 << 18;
static const double SECONDS_A_LINE = 0.003;
// After each line, off the clock, for the benchmark to change what the next steps run under.
static const double PAUSE_SECONDS = 0.0003;

__global__ void touch(int *out) {
    *out = 1;
}

static void require(bool ok, const char *what) {
    if (!ok) {
        fprintf(stderr, "gpu_work: %s failed\n", what);
        exit(1);
    }
}

#define CALL(call) require((call) == cudaSuccess, #call)

static double now_seconds() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *max_records) {
    *buffer = (uint8_t *)malloc(BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *max_records = 0;
}

static void drop_buffer(void *, uint32_t, uint8_t *buffer, size_t, size_t) {
    free(buffer);
}

static void start_cupti() {
    void *cupti = gpui_cupti_open(nullptr, 0);
    auto take = (int (*)(decltype(&give_buffer), decltype(&drop_buffer)))gpui_find_symbol(
        cupti, "cuptiActivityRegisterCallbacks");
    auto enable = (int (*)(int))gpui_find_symbol(cupti, "cuptiActivityEnable");
    require(take && enable && take(give_buffer, drop_buffer) == GPUI_CUPTI_SUCCESS, "CUPTI");
    for (int kind : {GPUI_CUPTI_CONCURRENT_KERNEL, GPUI_CUPTI_MEMCPY, GPUI_CUPTI_GRAPH_TRACE}) {
        require(enable(kind) == GPUI_CUPTI_SUCCESS, "cuptiActivityEnable");
    }
}

static cudaGraphExec_t make_graph(cudaStream_t stream, int *out) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    CALL(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < GRAPH_NODES; i++) {
        touch<<<1, 1, 0, stream>>>(out);
    }
    CALL(cudaStreamEndCapture(stream, &graph));
    CALL(cudaGraphInstantiateWithFlags(&ready, graph, 0));
    return ready;
}

static void loop(bool as_graph) {
    int *out = nullptr;
    cudaStream_t stream = nullptr;
    CALL(cudaMalloc(&out, sizeof *out));
    CALL(cudaStreamCreate(&stream));
    cudaGraphExec_t graph = as_graph ? make_graph(stream, out) : nullptr;
    double start = now_seconds(), seconds = 0;
    for (long launches = 0;;) {
        if (graph) {
            CALL(cudaGraphLaunch(graph, stream));
        }
        for (int i = 0; !graph && i < LAUNCHES_A_SYNC; i++) {
            touch<<<1, 1, 0, stream>>>(out);
        }
        CALL(cudaStreamSynchronize(stream));
        launches += graph ? 1 : LAUNCHES_A_SYNC;
        double now = now_seconds();
        if (now > start + SECONDS_A_LINE) {
            seconds += now - start;
            printf("steps %ld %.9f\n", launches, seconds);
            fflush(stdout);
            while ((start = now_seconds()) < now + PAUSE_SECONDS) {
            }
        }
    }
}

int main(int argc, char **argv) {
    require(argc > 1, "reading the mode");
    if (argc > 2) {
        start_cupti();
    }
    loop(strcmp(argv[1], "graph") == 0);
}
