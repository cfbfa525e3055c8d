/* Calls that are accepted and take no time. A green context is the whole of the current one. */
#include "driver.h"

// NOLINTBEGIN(readability-non-const-parameter): the types are the driver's
CUresult do_cuGraphInstantiate_v2(CUgraphExec *out, CUgraph graph, void **error_node, char *log,
                                  size_t log_size) {
    (void)error_node, (void)log, (void)log_size;
    return do_cuGraphInstantiateWithFlags(out, graph, 0);
}

CUresult do_cuGraphUpload(CUgraphExec graph, CUstream stream) {
    (void)stream;
    SIM_REQUIRE(graph);
    return CUDA_SUCCESS;
}

CUresult do_cuGreenCtxStreamCreate(CUstream *out, void *green, unsigned flags, int priority) {
    SIM_REQUIRE(green && flags == CU_STREAM_NON_BLOCKING);
    return do_cuStreamCreateWithPriority(out, flags, priority);
}

CUresult do_cuGreenCtxRecordEvent(void *green, CUevent event) {
    SIM_REQUIRE(green);
    return do_cuEventRecord(event, NULL);
}

CUresult do_cuGreenCtxWaitEvent(void *green, CUevent event) {
    SIM_REQUIRE(green);
    return do_cuStreamWaitEvent(NULL, event, 0);
}

CUresult do_cuMemPrefetchBatchAsync(CUdeviceptr *addresses, size_t *sizes, size_t count,
                                    void *places, size_t *place_starts, size_t place_count,
                                    unsigned long long flags, CUstream stream) {
    (void)places, (void)place_starts, (void)place_count;
    SIM_REQUIRE(addresses && sizes && count && !flags && stream);
    return CUDA_SUCCESS;
}

CUresult do_cuMemBatchDecompressAsync(void *batch, size_t count, unsigned flags,
                                      size_t *error_index, CUstream stream) {
    (void)error_index, (void)stream;
    SIM_REQUIRE((batch || !count) && !flags);
    return CUDA_SUCCESS;
}
// NOLINTEND(readability-non-const-parameter)
