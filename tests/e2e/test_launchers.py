"""Each launcher gives the rank and the world's size, and decides the advice."""

from typing import List, Optional, Tuple

from tests.e2e.cases import CASES, CORES, SIM_HOST, UNREAL_CORE, CaseTest, remark
from tests.e2e.ranks import EXPORTED, MPICH, OPEN_MPI, RECORD, UNBOUND, Mpi, accounts, by_rank
from tests.e2e.support import CALLS, Command, Settings, columns, preload, run
from tests.harness import LIBRARY, Argument, alone, report, tool_json

SBATCH: Settings = {"SLURM_JOB_ID": 77, "SLURM_PROCID": 0, "SLURM_NTASKS": 6}
SRUN: Settings = {**SBATCH, "SLURM_STEP_ID": 0, "SLURM_PROCID": 2, "SLURM_STEP_NUM_TASKS": 3}
TORCHRUN: Settings = {"TORCHELASTIC_RUN_ID": "none", "RANK": 5, "WORLD_SIZE": 8}
MPIRUN: Settings = {"OMPI_COMM_WORLD_RANK": 1, "OMPI_COMM_WORLD_SIZE": 4}

# One job with both troubles: its workers share a core, and that core is far from its GPU.
CRAMPED: List[Argument] = [
    "taskset", "-c", CORES[0], CASES / "workers", "--pin", "no", "--workers", 4, "--steps", 40,
]
FAR: Settings = {"SIM_IDLE_CORES": UNREAL_CORE, "SIM_GPU_CORES": UNREAL_CORE, "SIM_GPU_NODES": 1}
NUMACTL = "`numactl --cpunodebind=1 --localalloc`"


class RankTest(CaseTest):
    def test_by_the_variables(self) -> None:
        rows: List[Tuple[str, Settings, Optional[str], Optional[int], Optional[int]]] = [
            ("none", {}, None, None, None),
            ("srun", SRUN, "slurm", 2, 3),
            ("srun with PMI", {**SRUN, "PMI_RANK": 2, "PMI_SIZE": 3}, "slurm", 2, 3),
            ("a batch script with no step", SBATCH, None, 0, None),
            ("torchrun", TORCHRUN, "torchrun", 5, 8),
            ("torchrun under srun", {**SRUN, **TORCHRUN}, "torchrun", 5, 8),
            ("torchrun under mpirun", {**MPIRUN, **TORCHRUN}, "torchrun", 5, 8),
            ("mpirun in a batch script", {**SBATCH, **MPIRUN}, "open-mpi", 1, 4),
            ("mpirun's daemons under srun", {**SRUN, **MPIRUN}, "open-mpi", 1, 4),
            ("a script that copies the rank", {**SRUN, "RANK": 2}, "slurm", 2, 3),
            ("torchrun's names, set by hand", {"RANK": 1, "WORLD_SIZE": 2}, None, 1, 2),
            ("no number", {"RANK": "first", "WORLD_SIZE": 2}, None, None, None),
            ("a rank outside its world", {"RANK": 2, "WORLD_SIZE": 2}, None, 2, None),
        ]
        for name, variables, launcher, rank, size in rows:
            with self.subTest(name):
                process = run([CALLS, "start"], self.new_folder(), 0, **variables).report()
                self.assert_fields(process, launcher=launcher, rank=rank, world_size=size)

    def assert_two_ranks(self, mpi: Mpi, tracing: Command, launcher: str) -> None:
        words = [*tracing, mpi.programs / "dynamics_mpi", "--steps", 10, "--halo-bytes", 4096]
        job = mpi.launch(2, words, self.new_folder())
        self.assertNotIn("gpuinterpose", job.stderr)
        document = tool_json("report", job.folder)
        self.assertEqual(
            columns(by_rank(document["processes"]), "pid", "rank", "world_size"),
            columns(accounts(job), "pid", "rank", "ranks"),
        )
        self.assertEqual(columns(document["processes"], "launcher"), [launcher] * 2)
        (summary,) = document["summaries"]
        self.assert_fields(summary, launcher=launcher, world_size=2, hosts=1)
        self.assertEqual(len(summary["ranks"]), 2)

    def test_open_mpi_with_record(self) -> None:
        self.assert_two_ranks(OPEN_MPI, [*UNBOUND, *RECORD], "open-mpi")

    def test_open_mpi_with_the_variable_passed_on(self) -> None:
        self.assert_two_ranks(OPEN_MPI, [*UNBOUND, *EXPORTED], "open-mpi")

    def test_mpich(self) -> None:
        self.assert_two_ranks(MPICH, RECORD, "mpich")


@alone
class AdviceTest(CaseTest):
    def advice(self, variables: Settings, mpi: Optional[Mpi] = None) -> Tuple[str, str]:
        """For more cores, and for nearer ones."""
        folder = self.new_folder()
        if mpi:
            mpi.launch(1, [*RECORD, *CRAMPED], folder, **FAR)
        else:
            run(CRAMPED, folder, 0, LD_PRELOAD=preload(SIM_HOST, LIBRARY), **FAR, **variables)
        (process,) = report(folder)
        nearer = remark(process, "remote-numa")["advice"]
        self.assertIn(NUMACTL, nearer)
        return remark(process, "narrow-affinity")["advice"], nearer

    def test_open_mpi(self) -> None:
        for advice in self.advice({}, OPEN_MPI):
            self.assertIn("`mpirun --bind-to none`", advice)

    def test_mpich(self) -> None:
        for advice in self.advice({}, MPICH):
            self.assertIn("`mpiexec -bind-to none`", advice)

    def test_srun(self) -> None:
        more, nearer = self.advice(SRUN)
        self.assertRegex(more, r"`srun --cpus-per-task=[2-6]`.*`--cpu-bind=none`")
        self.assertIn("`srun --gpu-bind=closest`", nearer)

    def test_torchrun(self) -> None:
        for advice in self.advice(TORCHRUN):
            self.assertIn("`torchrun --numa-binding=node`", advice)
            self.assertIn("PyTorch 2.9", advice)

    def test_torchrun_has_the_cores_that_srun_gave_it(self) -> None:
        more, nearer = self.advice({**SRUN, **TORCHRUN})
        self.assertIn("`srun --cpus-per-task=", more)
        self.assertIn("`torchrun --numa-binding=node`", nearer)

    def test_a_batch_script_with_no_step(self) -> None:
        more, nearer = self.advice(SBATCH)
        self.assertIn("Ask its scheduler for", more)
        self.assertNotIn("srun", more + nearer)

    def test_no_launcher(self) -> None:
        more, nearer = self.advice({})
        self.assertNotRegex(more + nearer, "mpirun|mpiexec|srun|torchrun")
        self.assertTrue(nearer.startswith(f"Start it under {NUMACTL}"), nearer)
