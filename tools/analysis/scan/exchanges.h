// Streams a rank's exchanges in order of their start: its MPI calls, and NCCL's kernels.
#ifndef GPUI_ANALYSIS_SCAN_EXCHANGES_H
#define GPUI_ANALYSIS_SCAN_EXCHANGES_H

#include "common/format/exchanges.h"
#include "tools/trace/cursor.h"

// A kernel is told as the MPI call that is most like it, in a group of all the ranks.
struct gpui_rank_exchange {
    struct gpui_exchange exchange;
    enum gpui_op op;
    bool on_gpu;
    bool group_in_doubt; // the rank has been using several communicators
};

struct gpui_exchanges;

struct gpui_exchanges *gpui_exchanges_open(struct gpui_process *process);
bool gpui_exchanges_next(struct gpui_exchanges *exchanges, struct gpui_rank_exchange *next);
void gpui_exchanges_close(struct gpui_exchanges *exchanges);

static inline enum gpui_nccl_kernel gpui_nccl_kind(const struct gpui_process *process,
                                                   uint64_t name) {
    const struct gpui_names *names = &process->names;
    return name < names->nccl_kinds.count ? (enum gpui_nccl_kernel)names->nccl_kinds.items[name]
                                          : GPUI_NOT_NCCL;
}

static inline bool gpui_exchange_blocks(enum gpui_op op) {
    return op >= GPUI_OP_COLLECTIVE && op <= GPUI_OP_AWAIT;
}

#endif
