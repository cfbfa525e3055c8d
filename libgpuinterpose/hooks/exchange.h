// Makes one wrapped MPI call, and records it if the process has touched CUDA.
#ifndef GPUI_HOOKS_EXCHANGE_H
#define GPUI_HOOKS_EXCHANGE_H

#include "common/format/exchanges.h"
#include "libgpuinterpose/hooks/call.h"

typedef int gpui_mpi_function(GPUI_PARAMETERS, uint64_t a11);

struct gpui_mpi_target {
    gpui_mpi_function *real;
    bool may_ask; // its MPI is the one that mpi_world.h asks
};

// Returns MPI's result, and leaves errno as MPI left it.
int gpui_exchange(enum gpui_exchange_id api, struct gpui_mpi_target target,
                  const uint64_t *arguments);

#endif
