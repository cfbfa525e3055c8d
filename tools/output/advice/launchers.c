#include "tools/output/advice/launchers.h"

#include "tools/output/phrases.h"

bool gpui_advise_unbinding(const struct gpui_process *process, int cores, char **advice) {
    uint32_t launchers = process->header.launchers;
    // torchrun binds nothing unless asked to, so a launcher around it comes first.
    if (launchers & GPUI_OPEN_MPI) {
        gpui_say(advice,
                 "Start it with `mpirun --bind-to none`, or give each rank %d cores with `--map-by "
                 "slot:PE=%d`. Open MPI binds each rank, with all its threads.",
                 cores, cores);
    } else if (launchers & GPUI_MPICH) {
        gpui_say(advice,
                 "Start it with `mpiexec -bind-to none`, or give each rank %d cores with `-bind-to "
                 "core:%d`.",
                 cores, cores);
    } else if (launchers & GPUI_SLURM) {
        gpui_say(advice,
                 "Ask Slurm for more cores for each task, with `srun --cpus-per-task=%d`, or let "
                 "the tasks share the job's cores with `--cpu-bind=none`.",
                 cores);
    } else if (launchers & GPUI_TORCHRUN) {
        gpui_say(advice, "Start torchrun on more cores, since its ranks inherit them. If it binds "
                         "them, use `torchrun --numa-binding=node` (PyTorch 2.9 or later).");
    }
    return launchers != 0;
}

void gpui_advise_nodes(const struct gpui_process *process, const char *nodes, char **advice) {
    uint32_t launchers = process->header.launchers;
    const char *unbind =
        launchers & GPUI_OPEN_MPI ? "mpirun --bind-to none" : "mpiexec -bind-to none";
    if (launchers & GPUI_TORCHRUN) {
        gpui_say(advice, "Use `torchrun --numa-binding=node` (PyTorch 2.9 or later), which binds "
                         "each rank next to its GPU. With any version, start this rank under");
    } else if (launchers & (GPUI_OPEN_MPI | GPUI_MPICH)) {
        gpui_say(advice, "Use `%s`, and start this rank under", unbind);
    } else if (launchers & GPUI_SLURM) {
        gpui_say(advice, "Use `srun --gpu-bind=closest`, which gives each task the GPU next to its "
                         "cores, or start this task under");
    } else {
        gpui_say(advice, "Start it under");
    }
    // With --membind, a full node would swap or kill instead of lending from the next.
    gpui_say(advice, "`numactl --cpunodebind=%s --localalloc`.", nodes);
}
