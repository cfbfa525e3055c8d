"""Starts the ranks of a job on this host with a real MPI, over shared memory and loopback only."""

import json
import os
import shutil
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import List, Optional

from tests.e2e.cases import CASES, SIM_HOST
from tests.e2e.support import Command, Run, Settings, preload, run
from tests.harness import LIBRARY, TOOL, Argument, Json


@dataclass
class Mpi:
    launcher: str
    options: Command
    programs: Path

    def require(self) -> None:
        if not (shutil.which(self.launcher) and (self.programs / "exchanges").exists()):
            raise unittest.SkipTest(f"{self.launcher} or its compiler is not installed")

    def launch(
        self, ranks: int, words: Command, folder: Path, **settings: Optional[Argument]
    ) -> Run:
        """The launcher itself has nothing preloaded."""
        self.require()
        command = [self.launcher, *self.options, "-n", ranks, *words]
        variables: Settings = {**LOCAL, "TMPDIR": folder.parent, "LD_PRELOAD": None, **settings}
        return run(command, folder, 0, **variables)


LOCAL: Settings = {
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "UCX_TLS": "self,sm",
}
OPEN_MPI = Mpi(
    "mpirun.openmpi",
    ["--oversubscribe", *(["--allow-run-as-root"] if os.geteuid() == 0 else [])],
    CASES,
)
MPICH = Mpi(
    "mpiexec.mpich", ["-launcher", "fork", "-iface", "lo", "-hosts", "127.0.0.1"], CASES / "mpich"
)

UNBOUND: List[Argument] = ["--bind-to", "none"]
# `record` keeps what is preloaded already, which under the sanitizers starts with their runtime.
RECORD: List[Argument] = ["env", f"LD_PRELOAD={preload(SIM_HOST)}", TOOL, "record", "--"]
EXPORTED: List[Argument] = ["-x", f"LD_PRELOAD={preload(LIBRARY)}"]


def by_rank(rows: List[Json]) -> List[Json]:
    return sorted(rows, key=lambda row: int(row["rank"]))


def printed(job: Run) -> List[Json]:
    return [json.loads(line) for line in job.stdout.splitlines()]


def accounts(job: Run) -> List[Json]:
    return by_rank(printed(job))
