"""top on a real GPU: a job alone, beside a neighbour, and alone again."""

import json
import subprocess
import time

from tests.gpu.support import JOB, GpuTest, finish, print_figure, start
from tests.harness import Json, share_blamed, tool_json

WINDOW_SECONDS = 2
# Until the window, which ends 0.75 s ago, holds nothing from before.
SETTLE_SECONDS = WINDOW_SECONDS + 1.25


class Top(GpuTest):
    def job(self) -> "subprocess.Popen[str]":
        job = start([JOB, "--kernels", 100, "--kernel-us", 20, "--seconds", 120], self.shared)
        self.addCleanup(job.kill)
        assert job.stdout
        self.assertEqual(job.stdout.readline(), "ready\n")
        return job

    def settled_row(self, pid: int, running: int) -> Json:
        time.sleep(SETTLE_SECONDS)
        rows = tool_json("top", "--once", "--window", WINDOW_SECONDS, self.shared)["processes"]
        self.assertEqual(len(rows), running)
        (row,) = [row for row in rows if row["pid"] == pid]
        return dict(row)

    def test_a_neighbour_comes_and_goes(self) -> None:
        victim = self.job()
        before = self.settled_row(victim.pid, 1)
        neighbour = self.job()
        beside = self.settled_row(victim.pid, 2)
        neighbour.terminate()
        own_step = json.loads(finish(neighbour).stdout.splitlines()[-1])["step_seconds"]
        after = self.settled_row(victim.pid, 1)
        victim.terminate()
        finish(victim)
        steps = [row["steps"]["seconds"] for row in (before, beside, after)]
        blamed = share_blamed(beside, "gpu-time-slice", neighbour.pid)
        print_figure(
            "top: " + " -> ".join(f"{step * 1e3:.2f} ms" for step in steps)
            + f"; its twin's own timing {own_step * 1e3:.2f} ms; {blamed:.1%} of the step blamed, "
            f"{1 - steps[0] / steps[1]:.1%} lost"
        )
        self.assertEqual((before["findings"], after["findings"]), ([], []))
        self.assertAlmostEqual(steps[2] / steps[0], 1, delta=0.05)
        self.assertAlmostEqual(steps[1] / own_step, 1, delta=0.1)
        self.assertAlmostEqual(blamed, 1 - steps[0] / steps[1], delta=0.1)
