// What must be said wherever advice makes a copy asynchronous.
#ifndef GPUI_ANALYSIS_CAUSES_COPY_ADVICE_H
#define GPUI_ANALYSIS_CAUSES_COPY_ADVICE_H

// Pinning alone makes a cudaMemcpyAsync return early, where from pageable memory it had waited.
#define GPUI_ASYNC_COPY_RULE                                                                       \
    "Such a copy returns before it is done: synchronize its stream before you read a download or " \
    "reuse an upload's buffer, or the data will be wrong."

#endif
