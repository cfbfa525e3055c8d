"""PyTorch under torchrun, pinned to a core by an import, and healthy.

Importing it takes longer than a run, so all jobs are loaded at once, and then run one by one.
"""

import importlib.util
import socket
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Dict, List

from tests.gpu.staging import StagedTest
from tests.gpu.support import PROGRAMS, TIMEOUT_SECONDS, start
from tests.harness import Argument

LATE_MS = 20
# The ranks under torchrun, or 0 for no launcher, and the options.
JOBS = {
    "one": (1, "ddp --steps 250"),
    "two": (2, "ddp --steps 80"),
    "late": (2, f"ddp --steps 40 --late-ms {LATE_MS}"),
    "free": (0, "loader --steps 200"),
    "pinned": (0, "loader --steps 80 --pin"),
    "resnet": (0, "resnet --steps 60"),
    "resnet-amp": (0, "resnet_amp --steps 60"),
    "transformer": (0, "transformer --steps 120"),
}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def command_of(ranks: int, options: str) -> List[Argument]:
    launcher: List[Argument] = []
    if ranks:
        launcher = ["-m", "torch.distributed.run", "--nproc-per-node", ranks]
        launcher += ["--master-addr", "127.0.0.1", "--master-port", free_port()]
    return [sys.executable, *launcher, PROGRAMS / "torch_training.py", *options.split()]


@unittest.skipUnless(importlib.util.find_spec("torchvision"), "torchvision is not installed")
class Training(StagedTest):
    folder: Path
    jobs: Dict[str, "subprocess.Popen[str]"]

    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = cls.class_folder()
        cls.jobs = {name: start(command_of(*job), cls.folder / name) for name, job in JOBS.items()}
        cls.addClassCleanup(cls.dismiss)
        for name, job in cls.jobs.items():
            assert job.stdout
            for _ in range(max(1, JOBS[name][0])):
                job.stdout.readline()  # one that ends instead fails in its own test

    @classmethod
    def dismiss(cls) -> None:
        """A job that no test ran ends with its input."""
        for job in cls.jobs.values():
            job.communicate(timeout=TIMEOUT_SECONDS)

    def stage(self, name: str, run: str = "") -> None:
        run = run or name
        (self.scratch / run).symlink_to(self.folder / name)
        self.collect(run, self.jobs.pop(name), "\n" * max(1, JOBS[name][0]))

    def test_ddp_scaling(self) -> None:
        self.stage("one")
        self.stage("two")
        self.check("ddp_scaling")

    def test_ddp_late(self) -> None:
        self.stage("late")
        self.check("ddp_late", late_seconds=LATE_MS / 1e3)

    def test_pinned_at_import(self) -> None:
        self.stage("free")
        self.stage("pinned")
        self.check("pinned_at_import")

    def test_healthy_resnet(self) -> None:
        self.stage("resnet", "healthy")
        self.check("healthy")

    def test_healthy_resnet_with_amp_and_a_prefetcher(self) -> None:
        self.stage("resnet-amp", "healthy")
        self.check("healthy")

    def test_healthy_transformer_with_no_sync(self) -> None:
        self.stage("transformer", "healthy")
        self.check("healthy")
