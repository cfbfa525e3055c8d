/* Peer access: where it is possible, and where it has been enabled. */
#include "driver.h"

#include <stdatomic.h>

static bool has_enabled(int ordinal, int peer) {
    return sim_context_of(ordinal)->enabled_peers >> peer & 1;
}

/* A copy needs only one of the two to reach the other. */
bool sim_copies_directly(int ordinal, int other) {
    return ordinal == other || !*sim_text("SIM_PEERS") || has_enabled(ordinal, other) ||
           has_enabled(other, ordinal);
}

CUresult do_cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
    SIM_REQUIRE(can);
    CUdevice unused;
    if (do_cuDeviceGet(&unused, device) != CUDA_SUCCESS ||
        do_cuDeviceGet(&unused, peer) != CUDA_SUCCESS) {
        return CUDA_ERROR_INVALID_DEVICE;
    }
    *can = sim_are_peers(sim_context_of(device)->physical, sim_context_of(peer)->physical);
    return CUDA_SUCCESS;
}

CUresult do_cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
    SIM_REQUIRE(flags == 0);
    CUcontext own = NULL;
    do_cuCtxGetCurrent(&own);
    if (!own || !peer || own == peer) {
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    if (!sim_are_peers(own->physical, peer->physical)) {
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    }
    unsigned bit = 1U << peer->ordinal;
    return atomic_fetch_or(&own->enabled_peers, bit) & bit ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED
                                                           : CUDA_SUCCESS;
}

CUresult do_cuCtxDisablePeerAccess(CUcontext peer) {
    CUcontext own = NULL;
    do_cuCtxGetCurrent(&own);
    if (!own || !peer) {
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    unsigned bit = 1U << peer->ordinal;
    return atomic_fetch_and(&own->enabled_peers, ~bit) & bit ? CUDA_SUCCESS
                                                             : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
}
