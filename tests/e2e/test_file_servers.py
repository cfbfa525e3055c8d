"""A file system that stalls, or has a quota that it does not tell of, does not harm the job."""

import errno
import os
import sys
from pathlib import Path
from typing import List

from tests.e2e.support import Run, columns, one
from tests.e2e.test_mishaps import LAUNCHES, MISHAPS, WORK, MishapTest
from tests.e2e.test_record_host import UNSHARE
from tests.harness import Argument, report, tool

QUOTA_BYTES = 700000
CHECKPOINT_BYTES = 200000
THEN_CHECKPOINT: List[Argument] = [
    "sh", "-c", f'"$@" && head -c {CHECKPOINT_BYTES} /dev/zero >disk/checkpoint', "sh",
]


class FileServerTest(MishapTest):
    def served(self, options: List[Argument], *command: Argument) -> Run:
        server: List[Argument] = [*UNSHARE, sys.executable, Path(__file__).with_name("fuse.py")]
        self.need(*server, self.scratch / "disk")
        run = self.wrapped([*server, *options], *command, GPUI_DIR="disk")
        run.folder = self.scratch / "kept"
        return run

    def test_one_that_stalls_and_goes_on_once_the_job_has_ended(self) -> None:
        run = self.served(["--stall-at", 200000, "disk"], MISHAPS, "work", LAUNCHES)
        self.assert_warned(run, "stalled")
        process = one(report(run.folder))
        self.assert_fields(process, ended="exit", dropped=0)
        self.assertEqual((process["calls"]["launch"], process["gpu"]["kernels"]), (LAUNCHES,) * 2)

    def test_at_a_quota_the_trace_gives_room_back_and_goes_on(self) -> None:
        run = self.served(["--quota", QUOTA_BYTES, "disk", *THEN_CHECKPOINT], *WORK)
        self.assert_warned(run, os.strerror(errno.EDQUOT), "gives")
        (trace,) = run.folder.glob("*.gpui")
        self.assertEqual(tool("report", trace).stderr, "")
        process = one(report(trace))
        self.assert_losses_counted(process)
        self.assertEqual(columns(process["kernels"], "name"), ["kernel"])
        self.assertIn("cuStreamSynchronize", columns(process["apis"], "name"))  # the last call

    def test_where_it_cannot_go_on_it_gives_room_back_too(self) -> None:
        options: List[Argument] = ["--quota", QUOTA_BYTES, "--copy-on-write", "disk"]
        run = self.served([*options, *THEN_CHECKPOINT], *WORK)
        self.assert_warned(run, os.strerror(errno.EDQUOT))
        self.assertEqual((run.folder / "checkpoint").stat().st_size, CHECKPOINT_BYTES)
