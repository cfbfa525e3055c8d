// Plays the ranks of one launch, each a job with a GPU and a core of its own, and their exchanges.
#ifndef GPUI_UNIT_WORLD_H
#define GPUI_UNIT_WORLD_H

#include "common/format/exchanges.h"
#include "tests/unit/support/scenario.h"
#include "tests/unit/support/script.h"

#define TRANSFER_NS (200 * GPUI_US)
#define WORK_NS GPUI_MS
#define DELAY_NS (2 * GPUI_MS)
#define NCCL_KERNEL "ncclDevKernel_AllReduce_Sum_f32_RING_LL"

enum {
    FIRST_RANKS_PID = 1000,
    MAX_RANKS = 8, // of a world that is played in step
    STEPS = 60,
    ALL_RANKS = (1 << MAX_RANKS) - 1,
};

struct launch {
    unsigned size;
    unsigned per_host;      // 0: all on one
    uint32_t first_pid;     // 0: FIRST_RANKS_PID
    bool pids_repeat;       // on each host
    uint32_t parent_pid;    // 0: the shell
    uint64_t id;            // the launcher's
    uint64_t start_ns;      // after START_NS
    int64_t skew_ns;        // of each host's wall clock, against the host before
    struct job_options job; // without a run: "shared"
};

struct world {
    unsigned size;
    struct thread *ranks[MAX_RANKS];
    uint64_t collectives[ALL_RANKS + 1]; // so far, by the mask of their ranks
    uint64_t nccl_launches[MAX_RANKS];
};

struct thread *rank_start(struct launch launch, unsigned rank);
struct world world_start(struct launch launch);
void world_finish(struct world *world);

// Gives a job that has just started that host's name and boot.
void move_to_host(struct thread *thread, unsigned host);

// Since its launch: unlike its clock, the same on every host.
uint64_t age_ns(const struct thread *thread);

// Spins in the call until that age, and for CALL_NS at least.
void mpi_call(struct thread *thread, enum gpui_exchange_id api, struct gpui_exchange exchange,
              uint64_t until_age_ns);

// The age of the latest of the ranks in the mask.
uint64_t last_participant_ns(const struct world *world, unsigned mask);

// These end TRANSFER_NS, or as long as given, after the last of those ranks has come.
void mpi_allreduce(struct world *world, unsigned mask);
void nccl_allreduce(struct world *world, unsigned mask, uint64_t transfer_ns);

// Each rank runs a kernel of WORK_NS and waits for it. `late` first computes for DELAY_NS.
void work_with_late_rank(struct world *world, unsigned late);

// Asserts the rank's time in a step, and that it waits for `late` alone, or for nobody.
const struct gpui_report *expect_split(unsigned rank, uint64_t wait_ns, uint64_t transfer_ns,
                                       unsigned late);

#endif
