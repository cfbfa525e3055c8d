// Rank, world size and job are read from the innermost launcher's variables.
#include <string.h>
#include <unistd.h>

#include "common/system/launcher.h"
#include "tests/unit/support/unit.h"

#define TORCHRUN "TORCHELASTIC_RUN_ID=none RANK=5 WORLD_SIZE=8 "
#define OPEN_MPI "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=4 "
#define PMI "PMI_RANK=1 PMI_SIZE=2 "
#define SRUN "SLURM_JOB_ID=7 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 "

// With these variables, which spaces separate, and no others.
static struct gpui_header read_with(const char *variables) {
    char *listed[16] = {0};
    char *rest = unit_defer(free, gpui_format("%s", variables));
    for (size_t i = 0; i + 1 < GPUI_COUNT_OF(listed); i++) {
        listed[i] = strtok_r(i ? NULL : rest, " ", &rest);
    }
    char **own = environ;
    struct gpui_header header = {0};
    environ = listed;
    gpui_read_launcher(&header);
    environ = own;
    return header;
}

static void expect(const char *variables, int rank, uint32_t world_size, uint32_t launchers) {
    struct gpui_header header = read_with(variables);
    if (header.rank != rank || header.world_size != world_size || header.launchers != launchers) {
        fail_msg("rank %d of %u, launchers %u, from: %s", header.rank, header.world_size,
                 header.launchers, variables);
    }
}

TEST(each_launcher_gives_rank_and_size) {
    expect("HOME=/", -1, 0, 0);
    expect(TORCHRUN, 5, 8, GPUI_TORCHRUN);
    expect(OPEN_MPI, 2, 4, GPUI_OPEN_MPI);
    expect(PMI "MPI_LOCALRANKID=1", 1, 2, GPUI_MPICH);
    expect(SRUN "SLURM_STEP_ID=0", 1, 2, GPUI_SLURM);
}

TEST(the_innermost_launcher_gives_the_rank) {
    expect(TORCHRUN SRUN "SLURM_STEP_ID=0", 5, 8, GPUI_TORCHRUN | GPUI_SLURM);
    expect(OPEN_MPI SRUN "SLURM_STEP_ID=0", 2, 4, GPUI_OPEN_MPI | GPUI_SLURM);
}

TEST(borrowed_variables_name_no_launcher) {
    expect("RANK=1 WORLD_SIZE=2", 1, 2, 0);
    expect(PMI SRUN "SLURM_STEP_ID=0", 1, 2, GPUI_SLURM);
    expect("SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=8", 0, 0, 0);
}

TEST(a_rank_or_size_that_is_no_fitting_number_is_unknown) {
    expect("RANK= WORLD_SIZE=2", -1, 0, 0);
    expect("RANK=1st WORLD_SIZE=2", -1, 0, 0);
    expect("RANK=-1 WORLD_SIZE=2", -1, 0, 0);
    expect("RANK=4294967297 WORLD_SIZE=2", -1, 0, 0);
    expect("RANK=2 WORLD_SIZE=2", 2, 0, 0);
    expect("RANK=first " OPEN_MPI, 2, 4, GPUI_OPEN_MPI);
}

static bool same_launch(const char *first, const char *second) {
    return read_with(first).launch_id == read_with(second).launch_id;
}

TEST(a_launch_id_is_that_of_the_job_and_not_of_the_rank) {
    assert_true(same_launch(OPEN_MPI "PMIX_NAMESPACE=a",
                            "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=4 PMIX_NAMESPACE=a"));
    assert_false(same_launch(OPEN_MPI "PMIX_NAMESPACE=a", OPEN_MPI "PMIX_NAMESPACE=b"));
    assert_false(same_launch(TORCHRUN "MASTER_PORT=1", TORCHRUN "MASTER_PORT=2"));
    assert_false(same_launch(SRUN "SLURM_STEP_ID=0", SRUN "SLURM_STEP_ID=1"));
    assert_int_equal(read_with(PMI).launch_id, 0);
}

TEST(steps_of_one_slurm_job_are_different_launches_under_pmi_too) {
    assert_false(same_launch(PMI SRUN "SLURM_STEP_ID=0", PMI SRUN "SLURM_STEP_ID=1"));
}
