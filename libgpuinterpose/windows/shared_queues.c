#include "libgpuinterpose/windows/shared_queues.h"

#include <stdlib.h>

#include "libgpuinterpose/cuda/driver.h"

enum {
    USUAL_QUEUES = 8,
    // With the default stream, half of those; the driver has streams of its own. Destroyed ones
    // count too, since queues may be given out in turn.
    MOST_STREAMS = USUAL_QUEUES / 2 - 1,
};

static const char per_thread[] = "it has a default stream for each thread";
static const char *reason;
static uint64_t streams;

static void note(const char *clause) {
    const char *none = NULL;
    __atomic_compare_exchange_n(&reason, &none, clause, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

const char *gpui_why_queues_are_shared(void) {
    return __atomic_load_n(&reason, __ATOMIC_SEQ_CST);
}

static bool asks_for_few(const char *variable) {
    const char *value = getenv(variable);
    return value && value[0] && strtol(value, NULL, 10) < USUAL_QUEUES;
}

void gpui_queues_note_settings(void) {
    if (asks_for_few("CUDA_DEVICE_MAX_CONNECTIONS") ||
        asks_for_few("CUDA_DEVICE_MAX_COPY_CONNECTIONS")) {
        note("it asks for few hardware queues");
    } else if (gpui_driver_is_mps_client()) { // which gets two
        note("it runs under MPS");
    }
}

void gpui_queues_note_call(enum gpui_api_id api) {
    const struct gpui_api *row = &gpui_apis[api];
    if (row->op == GPUI_OP_CAPTURE_BEGIN || row->arguments[1] == GPUI_ARG_GRAPH) {
        note("it uses graphs"); // the driver gives their branches streams
    } else if (api == GPUI_API_cuGreenCtxCreate) {
        note("it uses green contexts");
    } else if (row->per_thread_stream) {
        note(per_thread);
    } else if (row->op == GPUI_OP_NEW_STREAM &&
               __atomic_add_fetch(&streams, 1, __ATOMIC_RELAXED) > MOST_STREAMS) {
        note("it has many streams");
    }
}

void gpui_queues_note_stream(uint64_t stream) {
    if (stream == GPUI_STREAM_PER_THREAD) {
        note(per_thread);
    }
}

void gpui_queues_forget(void) {
    reason = NULL;
    streams = 0;
}
