// The rows of exchanges.def as data, and how NCCL's kernels are known.
#ifndef GPUI_FORMAT_EXCHANGES_H
#define GPUI_FORMAT_EXCHANGES_H

#include "common/format/records.h"

enum gpui_mpi_argument {
    GPUI_MPI_IGNORED,
    GPUI_MPI_SENT,
    GPUI_MPI_RECEIVED,
    GPUI_MPI_COUNT,
    GPUI_MPI_TO,
    GPUI_MPI_FROM,
    GPUI_MPI_COMMUNICATOR,
};

enum gpui_exchange_id {
#define GPUI_EXCHANGE_API(name, ...) GPUI_EXCHANGE_##name,
#include "common/format/exchanges.def"
    GPUI_EXCHANGE_API_COUNT
};

enum {
    GPUI_MAX_MPI_ARGUMENTS = 12 // MPI_Sendrecv's
};

struct gpui_exchange_api {
    const char *name;
    enum gpui_op op;
    uint8_t arguments[GPUI_MAX_MPI_ARGUMENTS];
};

extern const struct gpui_exchange_api gpui_exchange_apis[GPUI_EXCHANGE_API_COUNT];

// The row with this name, or with this name less a leading P; else -1.
int gpui_exchange_find(const char *name);

enum gpui_nccl_kernel {
    GPUI_NOT_NCCL,
    GPUI_NCCL_COLLECTIVE,
    GPUI_NCCL_POINT_TO_POINT,
    GPUI_NCCL_KINDS,
};

// From a name that may be mangled.
enum gpui_nccl_kernel gpui_nccl_kernel_of(const char *name);

#endif
