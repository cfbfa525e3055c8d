"""Runs programs that time themselves, and checks the answers as they will be checked once kept."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import List

from tests.gpu.answers import CHECKS
from tests.gpu.answers.kept import Kept
from tests.gpu.support import GpuTest, finish, print_figure
from tests.harness import Json


class StagedTest(GpuTest):
    """The truth has the timings of each run's processes, by rank, under `runs`."""

    truth: Json

    @classmethod
    def class_folder(cls) -> Path:
        folder = tempfile.TemporaryDirectory(prefix="gpui-test-")
        cls.addClassCleanup(folder.cleanup)
        return Path(folder.name)

    def setUp(self) -> None:
        super().setUp()
        self.truth = {"runs": {}}

    def collect(self, run: str, process: "subprocess.Popen[str]", given: str = "") -> List[Json]:
        try:
            lines = finish(process, given).stdout.splitlines()
        except (AssertionError, subprocess.TimeoutExpired):
            self.keep(self.truth)
            raise
        timings: List[Json] = [json.loads(line) for line in lines if line.startswith("{")]
        timings.sort(key=lambda timing: timing.get("rank", 0))
        self.truth["runs"][run] = timings
        return timings

    def check(self, name: str, **known: object) -> None:
        self.truth.update(check=name, **known)
        self.keep(self.truth)
        (self.scratch / "truth.json").write_text(json.dumps(self.truth))
        CHECKS[name](self, Kept(self.scratch, print_figure))
