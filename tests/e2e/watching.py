"""Live jobs over the simulated driver, and a `top` that watches them."""

import json
import subprocess
import time
from typing import Callable, List, Optional

from tests.e2e.support import JOB, Started, TraceTest, select, wait_until
from tests.harness import TOOL, Argument, Json, clean_environment, prefers_quiet, tool_json

STEP_SECONDS = 0.008
WORK: List[Argument] = ["--kernels", 4, "--kernel-us", 2000]
QUICKLY: List[Argument] = ["--window", 0.6, "--interval", 0.1]
PATIENCE_SECONDS = 30


def row_of(frame: Json, job: Started) -> Json:
    """Empty where the job is not listed."""
    return next(iter(select(frame["processes"], pid=job.pid)), {})


def culprits_of(row: Json, cause: str = "gpu-time-slice") -> List[int]:
    findings = select(row.get("findings", []), cause=cause)
    return [culprit["pid"] for finding in findings for culprit in finding["culprits"]]


@prefers_quiet
class WatchTest(TraceTest):
    def setUp(self) -> None:
        super().setUp()
        self.folder = self.scratch / "traces"

    def job(self, *options: Argument, **settings: Optional[Argument]) -> Started:
        """It runs until the test ends, and takes turns with the others on one GPU."""
        self.folder.mkdir(exist_ok=True)
        started = Started(
            [JOB, "--steps", 10**9, *(options or WORK)],
            self.folder,
            {"SIM_GPU_FILE": self.scratch / "gpu", **settings},
        )
        self.addCleanup(started.__exit__)
        return started

    def once(self, *options: Argument) -> Json:
        return tool_json("top", "--once", *QUICKLY, *options, self.folder)

    def wait_for_blame(self, victim: Started, *neighbours: Started) -> None:
        pids = {neighbour.pid for neighbour in neighbours}
        wait_until(lambda: set(culprits_of(row_of(self.once(), victim))) == pids)

    def watch(self, *options: Argument) -> "subprocess.Popen[str]":
        top = subprocess.Popen(
            list(map(str, [TOOL, "top", *QUICKLY, *options, self.folder])),
            env=clean_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self.addCleanup(top.__exit__, None, None, None)
        self.addCleanup(top.kill)
        return top

    def frame_where(self, top: "subprocess.Popen[str]", holds: Callable[[Json], object]) -> Json:
        """The next one of `top --json` for which this holds."""
        assert top.stdout
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            frame: Json = json.loads(top.stdout.readline())
            if holds(frame):
                return frame
            self.assertLess(time.monotonic(), deadline, frame)
