/* Stream capture, and graphs: chains of work to be submitted again. */
#include "driver.h"

struct node {
    struct node *next;
    struct sim_work work;
};

struct sim_graph {
    uint32_t id;
    struct node *first, *last;
};

static _Atomic int open_captures;

bool sim_any_capture(void) {
    return open_captures > 0;
}

bool sim_capture(CUstream stream, const struct sim_work *work) {
    sim_lock();
    CUgraph graph = stream->capture;
    if (graph) {
        struct node *node = sim_new(sizeof *node);
        node->work = *work;
        *(graph->last ? &graph->last->next : &graph->first) = node;
        graph->last = node;
    }
    sim_unlock();
    return graph != NULL;
}

/* Waiting on a capturing stream ruins the capture, which catches a wrapper that does so. */
bool sim_break_capture(CUstream stream) {
    sim_lock();
    bool capturing = stream->capture != NULL;
    if (capturing) {
        stream->capture_status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    }
    sim_unlock();
    return capturing;
}

CUresult do_cuStreamBeginCapture_v2(CUstream handle, int mode) {
    static uint32_t last_id;
    (void)mode;
    CUstream stream = sim_stream(handle);
    if (stream == &stream->context->legacy_stream) {
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    sim_lock();
    bool idle = !stream->capture;
    if (idle) {
        stream->capture = sim_new(sizeof *stream->capture);
        open_captures++;
        stream->capture->id = ++last_id;
        stream->capture_status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    }
    sim_unlock();
    return idle ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
}

CUresult do_cuStreamEndCapture(CUstream handle, CUgraph *out) {
    SIM_REQUIRE(out);
    CUstream stream = sim_stream(handle);
    sim_lock();
    int status = stream->capture_status;
    *out = status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? stream->capture : NULL;
    open_captures -= stream->capture != NULL;
    stream->capture = NULL;
    stream->capture_status = CU_STREAM_CAPTURE_STATUS_NONE;
    sim_unlock();
    if (status == CU_STREAM_CAPTURE_STATUS_NONE) {
        return CUDA_ERROR_ILLEGAL_STATE;
    }
    return *out ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult do_cuStreamIsCapturing(CUstream handle, int *status) {
    SIM_REQUIRE(status);
    CUstream stream = sim_stream(handle);
    sim_lock();
    *status = stream->capture_status;
    sim_unlock();
    return CUDA_SUCCESS;
}

/* A captured graph never changes, so it serves as its own executable form. */
CUresult do_cuGraphInstantiateWithFlags(CUgraphExec *out, CUgraph graph, unsigned long long flags) {
    (void)flags;
    SIM_REQUIRE(out && graph);
    *out = graph;
    return CUDA_SUCCESS;
}

CUresult do_cuGraphLaunch(CUgraphExec graph, CUstream handle) {
    SIM_REQUIRE(graph);
    CUstream stream = sim_stream(handle);
    if (sim_break_capture(stream)) {
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    struct sim_work whole = {.kind = SIM_GRAPH,
                             .correlation_id = sim_correlation_id(),
                             .graph_id = graph->id,
                             .stream_id = stream->id,
                             .device = stream->context->ordinal};
    for (const struct node *node = graph->first; node; node = node->next) {
        struct sim_work work = node->work;
        work.graph_id = graph->id;
        work.duration_ns += sim_observed_node_ns();
        sim_submit(stream, &work);
        whole.start_ns = node == graph->first ? work.start_ns : whole.start_ns;
        whole.end_ns = work.end_ns;
    }
    if (graph->first) {
        sim_report(&whole);
    }
    return CUDA_SUCCESS;
}
