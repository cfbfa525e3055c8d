"""Ranks of Open MPI that share the GPU: bound to a core, free, and with one of them late."""

import shutil
import subprocess
import unittest
from pathlib import Path
from typing import List

from tests.gpu.staging import StagedTest
from tests.gpu.support import compile_program, start
from tests.harness import TOOL, Argument, Json

# Shared memory is all that one host needs, and seeking other transports takes time.
MPIRUN = "mpirun --allow-run-as-root --mca pml ob1 --mca btl self,vader".split()
FREE = ["--bind-to", "none"]
BOUND = ["--bind-to", "core"]
ONE_THREAD_EACH = ["--map-by", "core", "--bind-to", "hwthread"]
NO_LOADERS = "--loaders 0 --gradient-kib 256"


def mpi_folders(kind: str) -> List[str]:
    done = subprocess.run(["mpicc", f"--showme:{kind}"], capture_output=True, text=True)
    if done.returncode != 0:
        raise unittest.SkipTest("mpicc is not Open MPI's")
    return done.stdout.split()


@unittest.skipUnless(shutil.which("mpicc") and shutil.which("mpirun"), "MPI is not installed")
class Ranks(StagedTest):
    program: Path

    @classmethod
    def setUpClass(cls) -> None:
        flags = [f"-I{folder}" for folder in mpi_folders("incdirs")]
        for folder in mpi_folders("libdirs"):
            flags += [f"-L{folder}", f"-Xlinker=-rpath={folder}"]
        flags += ["-DOMPI_SKIP_MPICXX", "-lmpi", "-lpthread"]
        cls.program = compile_program("ranks.cu", cls.class_folder(), *flags)

    def launch(
        self, run: str, ranks: int, binding: List[str], options: str, preload: bool = False
    ) -> List[Json]:
        """Under `record`, or with the variables that mpirun itself is given and passes on."""
        folder = self.scratch / run
        tracing: List[Argument] = [TOOL, "record", "-o", folder, "--"]
        if preload:
            tracing = ["-x", "LD_PRELOAD", "-x", "GPUI_DIR"]
        command: List[Argument] = [*MPIRUN, "-n", ranks, *binding, *tracing, self.program]
        return self.collect(run, start([*command, *options.split()], folder if preload else None))

    def test_mpi_scaling(self) -> None:
        self.launch("one", 1, FREE, "--steps 180", preload=True)
        self.launch("free", 2, FREE, "--steps 140", preload=True)
        self.check("mpi_scaling")

    def test_mpi_bound(self) -> None:
        self.launch("one", 1, FREE, "--steps 180")
        self.launch("bound", 2, BOUND, "--steps 80")
        self.check("mpi_bound")

    def test_mpi_bound_prefetching(self) -> None:
        options = "--prefetch 1 --host-us 3000"
        self.launch("free", 2, FREE, f"{options} --steps 150", preload=True)
        self.launch("bound", 2, BOUND, f"{options} --steps 70", preload=True)
        self.check("mpi_bound_prefetching")

    def test_mpi_late(self) -> None:
        options = f"{NO_LOADERS} --host-us 4000"
        self.launch("even", 2, FREE, f"{options} --steps 180")
        self.launch("late", 2, FREE, f"{options} --steps 70 --late-us 10000")
        self.check("mpi_late")

    def test_mpi_late_for_a_neighbour(self) -> None:
        options = f"{NO_LOADERS} --host-us 10000 --steps 70"
        _, last = self.launch("even", 2, ONE_THREAD_EACH, options)
        neighbour = start(["sh", "-c", "while :; do :; done"], None, last["cores"][0])
        try:
            self.launch("late", 2, ONE_THREAD_EACH, options)
        finally:
            neighbour.kill()
            neighbour.communicate()
        self.check("mpi_late_for_a_neighbour", culprit_pid=neighbour.pid)
