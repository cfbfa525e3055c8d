"""Staged neighbours: the slowdown is the job's own, and the right cause and process get it."""

import json
import os
from typing import List, Optional

from tests.gpu.support import JOB, SECONDS, GpuTest, finish, start
from tests.harness import Argument, Json

CORES = sorted(os.sched_getaffinity(0))
SHORT_KERNELS: List[Argument] = ["--kernels", 100, "--kernel-us", 20]
HOST_WORK: List[Argument] = ["--kernels", 1, "--kernel-us", 100, "--host-us", 6000]


def timing(output: str) -> Json:
    own: Json = json.loads(output.splitlines()[-1])
    return own


class Contention(GpuTest):
    def stage(
        self,
        options: List[Argument],
        cause: Optional[str],
        core: Optional[int] = None,
        neighbour_core: Optional[int] = None,
        **variables: str,
    ) -> Json:
        job = [JOB, *options, "--seconds", SECONDS]
        alone = timing(finish(start(job, self.alone, core, **variables)).stdout)
        endless = [JOB, *options, "--seconds", 120]
        neighbour = start(endless, self.shared, neighbour_core, **variables)
        try:
            assert neighbour.stdout
            self.assertEqual(neighbour.stdout.readline(), "ready\n")
            shared = timing(finish(start(job, self.shared, core, **variables)).stdout)
        finally:
            neighbour.terminate()
            finish(neighbour)
        return self.check_answer(
            {
                "pid": shared["pid"],
                "slowdown": shared["step_seconds"] / alone["step_seconds"],
                "alone_seconds": alone["step_seconds"],
                "cause": cause,
                "culprit_pid": neighbour.pid,
            }
        )

    def test_gpu_20us(self) -> None:
        pair = self.stage(SHORT_KERNELS, "gpu-time-slice")
        self.assertAlmostEqual(pair["kernel_median_change"], 0, delta=0.03)

    def test_gpu_1ms(self) -> None:
        self.stage(["--kernels", 5, "--kernel-us", 1000], "gpu-time-slice")

    def test_gpu_18ms(self) -> None:
        self.stage(["--kernels", 1, "--kernel-us", 18000], "gpu-time-slice")

    def test_gpu_light(self) -> None:
        self.stage(["--kernels", 5, "--kernel-us", 1000], "gpu-time-slice", GPUI_LEVEL="light")

    def test_one_core(self) -> None:
        self.stage(HOST_WORK, "cpu-wait", CORES[-1], CORES[-1])

    def test_one_core_short_steps(self) -> None:
        options: List[Argument] = ["--kernels", 4, "--kernel-us", 20, "--host-us", 800]
        self.stage(options, "cpu-wait", CORES[-1], CORES[-1])

    def check_equal(self, options: List[Argument]) -> None:
        short = timing(finish(start([JOB, *options, "--seconds", SECONDS / 2], self.alone)).stdout)
        long = timing(finish(start([JOB, *options, "--seconds", SECONDS * 2], self.shared)).stdout)
        slowdown = long["step_seconds"] / short["step_seconds"]
        self.check_answer({"pid": long["pid"], "slowdown": slowdown, "cause": None})

    def test_equal_20us(self) -> None:
        self.check_equal(SHORT_KERNELS)

    def test_equal_18ms(self) -> None:
        self.check_equal(["--kernels", 1, "--kernel-us", 18000])
