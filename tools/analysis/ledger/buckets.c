#include "tools/analysis/ledger/buckets.h"

const struct gpui_bucket_name gpui_bucket_names[GPUI_BUCKETS] = {
    [GPUI_BUCKET_KERNEL] = {"kernel", "GPU: kernels under way"},
    [GPUI_BUCKET_COPY] = {"copy", "GPU: copies under way"},
    [GPUI_BUCKET_QUEUED] = {"queued", "GPU: work ready, not running"},
    [GPUI_BUCKET_GPU_WAIT] = {"gpu_wait", "waiting for the GPU"},
    [GPUI_BUCKET_EXCHANGE] = {"exchange", "ranks: exchanging data"},
    [GPUI_BUCKET_PEER_WAIT] = {"peer_wait", "ranks: waiting for a later one"},
    [GPUI_BUCKET_IN_CALL] = {"in_call", "host: inside CUDA calls"},
    [GPUI_BUCKET_ON_CORE] = {"on_core", "host: on a core"},
    [GPUI_BUCKET_RUNNABLE] = {"runnable", "host: waiting for a core"},
    [GPUI_BUCKET_THROTTLED] = {"throttled", "host: stopped by a CPU quota"},
    [GPUI_BUCKET_STORAGE] = {"storage", "host: blocked on storage"},
    [GPUI_BUCKET_NETWORK] = {"network", "host: blocked on the network"},
    [GPUI_BUCKET_LOADER] = {"loader", "host: waiting for its loader threads or workers"},
    [GPUI_BUCKET_IDLE] = {"idle", "host: sleeping by the clock, or until a request"},
    [GPUI_BUCKET_ASLEEP] = {"asleep", "host: asleep for another reason"},
    [GPUI_BUCKET_UNSAMPLED] = {"unsampled", "host: state not seen"},
};
