#include "tools/output/words.h"

#include "tools/analysis/scan/copies.h"
#include "tools/output/results.h"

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

const char *gpui_launcher_name(const struct gpui_process *process) {
    static const char *const names[] = {"torchrun", "open-mpi", "mpich", "slurm"};
    for (size_t i = 0; i < GPUI_COUNT_OF(names); i++) {
        if (process->header.launchers >> i & 1) {
            return names[i];
        }
    }
    return NULL;
}

const char *gpui_route_direction(const struct gpui_route *route) {
    static const char *const names[GPUI_DIRECTIONS] = {"peer-to-peer", "host-to-device",
                                                       "device-to-host"};
    return names[route->direction];
}

const char *gpui_failure_name(const struct gpui_api_name *api, uint64_t result) {
    return gpui_op_kind(api->op) == GPUI_EXCHANGE ? NULL : gpui_result_name(result);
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
