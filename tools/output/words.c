#include "tools/output/words.h"

#include "tools/analysis/copies.h"

const struct gpui_bucket_name gpui_bucket_names[GPUI_BUCKETS] = {
    [GPUI_BUCKET_KERNEL] = {"kernel", "GPU: kernels under way"},
    [GPUI_BUCKET_COPY] = {"copy", "GPU: copies under way"},
    [GPUI_BUCKET_QUEUED] = {"queued", "GPU: work ready, not running"},
    [GPUI_BUCKET_GPU_WAIT] = {"gpu_wait", "waiting for the GPU"},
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

bool gpui_ledger_has(const struct gpui_ledger *ledger, enum gpui_bucket bucket) {
    return bucket > GPUI_BUCKET_GPU_WAIT || (bucket == GPUI_BUCKET_GPU_WAIT) == ledger->coarse;
}

const char *gpui_ended_name(enum gpui_ended ended) {
    static const char *const names[GPUI_ENDED_COUNT] = {"unknown", "exit", "exec", "killed",
                                                        "running"};
    return names[ended];
}

const char *gpui_level_name(const struct gpui_process *process) {
    return process->header.level == GPUI_LEVEL_FULL ? "full" : "light";
}

static const char *host_memory_name(uint64_t memory) {
    if (gpui_is_on_host(memory)) {
        return memory == GPUI_MEMORY_PINNED ? "pinned" : "pageable";
    }
    return NULL;
}

const char *gpui_copy_direction(uint64_t key) {
    static const char *const directions[2][2] = {{"device-to-device", "device-to-host"},
                                                 {"host-to-device", "host-to-host"}};
    uint64_t source = key >> 8;
    uint64_t destination = key & 0xff;
    if (source == GPUI_MEMORY_KINDS) {
        return "memset";
    }
    if (destination == GPUI_MEMORY_PEER) {
        return "peer-to-peer";
    }
    if (source == GPUI_MEMORY_MIXED || destination == GPUI_MEMORY_MIXED) {
        return "mixed";
    }
    if (source == GPUI_MEMORY_UNKNOWN || destination == GPUI_MEMORY_UNKNOWN) {
        return "unknown";
    }
    return directions[host_memory_name(source) != NULL][host_memory_name(destination) != NULL];
}

const char *gpui_copy_host_memory(uint64_t key) {
    uint64_t source = key >> 8;
    uint64_t destination = key & 0xff;
    const char *name = host_memory_name(source);
    name = name ? name : host_memory_name(destination);
    bool managed = source == GPUI_MEMORY_MANAGED || destination == GPUI_MEMORY_MANAGED;
    return !name && managed ? "managed" : name;
}
