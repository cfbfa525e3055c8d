"""How compare pairs processes, finds their steps, and ends."""

import shutil
from pathlib import Path
from typing import List, Optional, Tuple

from tests.e2e.support import CALLS, JOB, Run, TraceTest, columns, note, one, run
from tests.harness import ROOT, Argument, compare, prefers_quiet, tool


def pids(*arguments: Argument) -> List[Tuple[int, int, str]]:
    return sorted(columns(compare(*arguments), "baseline_pid", "pid", "paired_by"))


@prefers_quiet
class PairingTest(TraceTest):
    def job(self, folder: str, kernel: str, label: Optional[str] = None) -> int:
        command: List[Argument] = [JOB, "--steps", 10, "--kernel-name", kernel]
        return run(command, self.scratch / folder, GPUI_LABEL=label).pid

    def setUp(self) -> None:
        super().setUp()
        self.runs = [self.scratch / "alone", self.scratch / "shared"]

    def test_a_look_alike_on_other_work_is_left_out(self) -> None:
        alone, shared = self.job("alone", "conv"), self.job("shared", "conv")
        command: List[Argument] = [JOB, "--steps", 10, "--kernel-name", "conv", "--kernels", 40]
        other = run(command, self.runs[1]).pid
        self.assertEqual(pids(*self.runs), [(alone, shared, "executable")])
        self.assert_one_line(tool("compare", *self.runs).stderr, f"--pair {alone}={other}")

    def test_a_job_with_no_partner_is_named_and_fails_the_gate(self) -> None:
        lonely = self.job("alone", "gemm")
        self.job("alone", "conv")
        self.job("shared", "conv")
        self.assertEqual(tool("compare", *self.runs).returncode, 0)
        done = tool("compare", "--fail-above", 1000, *self.runs)
        self.assertEqual(done.returncode, 2)
        self.assert_one_line(done.stderr, f"pid {lonely}", "no partner")

    def test_by_kernels(self) -> None:
        first, second = self.job("alone", "conv"), self.job("alone", "gemm")
        self.job("shared", "conv")  # an earlier run, which is passed over
        expected = [
            (second, self.job("shared", "gemm"), "executable"),
            (first, self.job("shared", "conv"), "executable"),
        ]
        self.job("shared", "stranger")
        self.assertEqual(pids(*self.runs), sorted(expected))

    def test_labels_come_before_kernels(self) -> None:
        first, second = self.job("alone", "conv", "a"), self.job("alone", "gemm", "b")
        expected = [
            (first, self.job("shared", "gemm", "a"), "label"),
            (second, self.job("shared", "conv", "b"), "label"),
        ]
        self.assertEqual(pids(*self.runs), sorted(expected))
        text = self.text_of("compare", *self.runs)
        self.assertRegex(text, rf"paired by label: a: .*\(pid {first}\)")

    def test_on_request(self) -> None:
        alone, shared = self.job("alone", "conv", "old"), self.job("shared", "gemm", "new")
        self.job("shared", "conv", "twin")
        self.job("shared", "conv", "twin")
        pair = one(compare("--pair", f"{alone}={shared}", *self.runs))
        self.assert_fields(pair, baseline_pid=alone, pid=shared, paired_by="request")
        for request in ["old=new", f"{pair['baseline_id']}={pair['id']}"]:
            self.assertEqual(compare("--pair", request, *self.runs), [pair])
        self.assert_refused(["compare", "--pair", "none=new", *self.runs], "'none' names 0")
        self.assert_refused(["compare", "--pair", "old=twin", *self.runs], "'twin' names 2")

    def test_nothing_pairs(self) -> None:
        self.job("alone", "conv")
        self.job("shared", "gemm")
        other_program = shutil.copy(JOB, self.scratch / "other")
        run([other_program, "--steps", 10, "--kernel-name", "conv"], self.runs[1])
        self.assert_refused(["compare", "--json", *self.runs], *self.runs, "--pair")

    def test_one_folder_without_a_shared_run(self) -> None:
        # Recordings, since other load on this machine would rightly make a live run a shared one.
        folder = ROOT / "tests/recordings/equal-20us"
        runs = shutil.copytree(folder, self.runs[0], ignore=shutil.ignore_patterns("*.json"))
        self.assert_refused(["compare", runs], runs, "2 alone, 0 shared")


@prefers_quiet
class StepAndGateTest(TraceTest):
    fast: Run
    slow: Run
    runs: List[Path]

    @classmethod
    def setUpClass(cls) -> None:
        folder = cls.class_folder()
        job: List[Argument] = [JOB, "--steps", 40, "--kernels", 2, "--eval-every", 8]
        cls.fast = run([*job, "--kernel-us", 500], folder / "fast")
        cls.slow = run([*job, "--kernel-us", 10000], folder / "slow")
        cls.runs = [cls.fast.folder, cls.slow.folder]

    def test_evaluations_are_left_out_of_the_step(self) -> None:
        steps = self.slow.report()["steps"]
        self.assertEqual(steps["count"], 43)
        self.assertAlmostEqual(steps["seconds"] / self.slow.account["step_seconds"], 1, delta=0.15)

    def test_a_named_step(self) -> None:
        launches = 5 * 7
        self.assertEqual(self.slow.report("--step", "eval_kernel")["steps"]["count"], launches)
        pair = one(compare("--step", "eval_kernel", *self.runs))
        self.assertEqual(columns([pair["baseline_steps"], pair["steps"]], "count"), [launches] * 2)

    def test_an_unknown_step_is_noted(self) -> None:
        pair = one(compare("--step", "absent", *self.runs))
        for answer in [self.slow.report("--step", "absent"), pair]:
            self.assertIn("absent", note(answer, "step-not-found"))
            self.assertEqual(answer["steps"]["count"], 43)

    def test_longer_kernels_are_said_to_be_longer(self) -> None:
        self.assertAlmostEqual(one(compare(*self.runs))["kernel_mean_change"], 19, delta=0.01)
        self.assertIn("Kernel times are longer", self.text_of("compare", *self.runs))
        self.assertIn("x faster", self.text_of("compare", *reversed(self.runs)))

    def test_fail_above(self) -> None:
        slowdown = one(compare(*self.runs))["slowdown"]
        text = self.text_of("compare", "--fail-above", slowdown * 1.01, *self.runs)
        done = tool("compare", "--fail-above", f"{slowdown * 0.99}x", *self.runs)
        self.assertEqual((done.returncode, done.stdout), (1, text))
        self.assert_one_line(done.stderr, f"pid {self.slow.pid}")

    def test_a_gate_that_cannot_be_measured_is_not_passed(self) -> None:
        idle = self.traced(CALLS, "start")
        request: List[Argument] = [f"--pair={self.fast.pid}={idle.pid}", self.runs[0], idle.folder]
        self.assertIsNone(one(compare(*request))["slowdown"])
        done = tool("compare", "--fail-above", 100, *request)
        self.assertEqual(done.returncode, 2)
        self.assert_one_line(done.stderr, "too little")
