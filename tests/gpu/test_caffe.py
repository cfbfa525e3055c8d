"""Real `caffe train` jobs. GPUI_TEST_CAFFE names the program, GPUI_TEST_SOLVER a solver file in GPU
mode with a fixed seed, and GPUI_TEST_OTHER_SOLVER one for another net."""

import fcntl
import os
import re
import signal
import subprocess
import unittest
from pathlib import Path
from typing import List, Optional

from tests.answers import MIN_SHARE_BLAMED, check_every_launch_was_seen
from tests.gpu.support import SECONDS, GpuTest, finish, print_figure, start
from tests.harness import Argument, report

CAFFE = os.environ.get("GPUI_TEST_CAFFE", "")
SOLVER = os.environ.get("GPUI_TEST_SOLVER", "")
OTHER_SOLVER = os.environ.get("GPUI_TEST_OTHER_SOLVER", SOLVER)
SET_PIPE_SIZE = 1031
DISPLAY_INTERVAL = 10
ITERATIONS = DISPLAY_INTERVAL * max(4, round(15 * SECONDS))
CORE = max(os.sched_getaffinity(0))


def step_seconds(log: str) -> float:
    """From the times of Caffe's own progress lines, without the first interval."""
    lines = re.findall(r"(\d+):(\d+):([\d.]+) .* Iteration (\d+) \(", log)[1:]
    times = [int(hour) * 3600 + int(minute) * 60 + float(sec) for hour, minute, sec, _ in lines]
    return (times[-1] - times[0]) % 86400 / (int(lines[-1][3]) - int(lines[0][3]))


@unittest.skipUnless(CAFFE and SOLVER, "GPUI_TEST_CAFFE and GPUI_TEST_SOLVER are not set")
class Caffe(GpuTest):
    def train(self, solver: str, iterations: int) -> List[Argument]:
        settings = re.sub(r"(?m)^(max_iter|display):.*\n", "", Path(solver).read_text())
        copy = self.scratch / f"{Path(solver).stem}-{iterations}.prototxt"
        copy.write_text(f"{settings}\nmax_iter: {iterations}\ndisplay: {DISPLAY_INTERVAL}\n")
        return [CAFFE, "train", "-solver", copy]

    def test_caffe_launches(self) -> None:
        command = self.train(SOLVER, ITERATIONS)
        bare = finish(start(command, None)).stderr
        traced = finish(start(command, self.alone)).stderr
        light = finish(start(command, self.shared, GPUI_LEVEL="light")).stderr
        self.keep({"steps": ITERATIONS})
        losses = re.findall(r"loss = (\S+)", bare)
        self.assertTrue(losses)
        self.assertEqual(re.findall(r"loss = (\S+)", traced), losses)
        (process,) = report(self.alone)
        print_figure(
            f"launches {process['launches']}, CUPTI {process['gpu']}; a step bare, light, full: "
            + ", ".join(f"{step_seconds(log) * 1e3:.2f} ms" for log in (bare, light, traced))
        )
        check_every_launch_was_seen(self, process)
        self.assertAlmostEqual(process["steps"]["count"], ITERATIONS, delta=2)

    def start_neighbour(self, solver: str, core: Optional[int]) -> "subprocess.Popen[str]":
        neighbour = start(self.train(solver, 20000), self.shared, core)
        self.addCleanup(neighbour.kill)
        assert neighbour.stderr
        self.assertTrue(any("Iteration 0" in line for line in neighbour.stderr))
        # Unread, its log would fill a pipe of the usual size, and stop it.
        fcntl.fcntl(neighbour.stderr, SET_PIPE_SIZE, 1 << 20)
        return neighbour

    def stage(self, solver: str, other: str, core: Optional[int] = None) -> None:
        command = self.train(solver, ITERATIONS)
        alone = step_seconds(finish(start(command, self.alone, core)).stderr)
        neighbour = self.start_neighbour(other, core)
        job = start(command, self.shared, core)
        shared = step_seconds(finish(job).stderr)
        neighbour.send_signal(signal.SIGINT)
        finish(neighbour)
        self.check_answer(
            {
                "pid": job.pid,
                "slowdown": shared / alone,
                "alone_seconds": alone,
                "cause": "gpu-time-slice" if core is None else "cpu-wait",
                # On one core they still share the GPU too, which takes a part of the loss.
                "least_share": MIN_SHARE_BLAMED if core is None else 0.8,
                "culprit_pid": neighbour.pid,
            }
        )

    def test_caffe_twins(self) -> None:
        self.stage(SOLVER, SOLVER)

    def test_caffe_beside_other(self) -> None:
        self.stage(SOLVER, OTHER_SOLVER)

    def test_caffe_other_twins(self) -> None:
        self.stage(OTHER_SOLVER, OTHER_SOLVER)

    def test_caffe_one_core(self) -> None:
        self.stage(SOLVER, SOLVER, CORE)

    def test_caffe_equal(self) -> None:
        short = finish(start(self.train(OTHER_SOLVER, ITERATIONS), self.alone)).stderr
        job = start(self.train(OTHER_SOLVER, 2 * ITERATIONS), self.shared)
        slowdown = step_seconds(finish(job).stderr) / step_seconds(short)
        self.check_answer({"pid": job.pid, "slowdown": slowdown, "cause": None})
