"""Recording twice into one folder, and choosing a part of it by the clock."""

import datetime
import shutil
from typing import List

from tests.e2e.support import JOB, SHORT_JOB, TraceTest, columns, run
from tests.e2e.test_mishaps import MISHAPS
from tests.harness import ASAN_RUNTIME, Argument, compare, prefers_quiet, report, tool


def clock() -> str:
    return datetime.datetime.now(datetime.timezone.utc).isoformat()


def job(kernel_us: int) -> List[Argument]:
    return [JOB, "--steps", 12, "--kernels", 1, "--kernel-us", kernel_us]


@prefers_quiet
class RerunTest(TraceTest):
    def test_the_gate_judges_the_latest_run(self) -> None:
        shared = self.new_folder()
        slow = run(job(100000), shared, GPUI_LABEL="train")
        fixed = run(job(1000), shared, GPUI_LABEL="train")
        alone = shutil.copy(fixed.trace, self.scratch)  # so that the slowdown is exactly 1
        self.assertEqual(columns(compare(alone, shared), "pid"), [fixed.pid])
        done = tool("compare", "--fail-above", 2, alone, shared)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assert_one_line(done.stderr, f"passed over pid {slow.pid}", f"as pid {fixed.pid};")
        chosen = tool("compare", "--fail-above", 2, "--pid", slow.pid, alone, shared)
        self.assertEqual(chosen.returncode, 1, chosen.stderr)

    def test_other_arguments_make_another_job(self) -> None:
        shared = self.new_folder()
        runs = [run([MISHAPS, "work", 1, name], shared) for name in ("bert", "llama", "bert")]
        alone = self.traced(MISHAPS, "work", 1, "bert").folder
        self.assertEqual(columns(compare(alone, shared), "pid"), [runs[2].pid, runs[1].pid])

    def test_one_run_is_for_report(self) -> None:
        folder = self.traced(*SHORT_JOB).folder
        self.assert_refused(["compare", folder], f"gpuinterpose report {folder}")

    def test_a_time_by_the_clock_leaves_the_baseline_whole(self) -> None:
        alone, shared = self.traced(*SHORT_JOB), self.new_folder()
        first = run(SHORT_JOB, shared)
        between = clock()
        second = run(SHORT_JOB, shared)
        self.assertEqual(columns(report("--to", between, shared), "pid"), [first.pid])
        self.assertEqual(columns(report("--from", between[11:], shared), "pid"), [second.pid])
        self.assertEqual(columns(compare("--from", between, alone.folder, shared), "pid",
                                 "baseline_pid"), [(second.pid, alone.pid)])
        together = self.scratch / "together.gpui"
        tool("merge", "-o", together, alone.folder, second.trace)
        (pair,) = compare("--from", between, "--pair", f"{alone.pid}={second.pid}", together)
        self.assertEqual(pair["baseline_steps"], compare(alone.folder, shared)[0]["baseline_steps"])
        self.assert_refused(["report", "--from", clock(), shared], "nothing was recorded",
                            "went from 20")

    def test_an_empty_folder_and_a_level_in_capitals(self) -> None:
        options = ["--level", "LIGHT", "--graphs", "Nodes"]
        done = tool("record", *options, "-o", self.scratch, "true", LD_PRELOAD=ASAN_RUNTIME)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assert_refused(["report", self.scratch], "replaces LD_PRELOAD")
