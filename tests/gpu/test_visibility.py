"""What is seen of a rival on the GPU from inside a container, and with CUPTI's context switches."""

import json
import os
import subprocess
import unittest
from typing import List

from tests.gpu.support import JOB, SECONDS, GpuTest, finish, print_figure, start
from tests.harness import LIBRARY, TOOL, Argument, Json, compare, report

NEW_CUPTI = os.environ.get("GPUI_TEST_CUPTI", "")
CONTAINER = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
CONTAINER += ["--map-current-user"] if os.getuid() else []
KERNELS: List[Argument] = [JOB, "--kernels", 5, "--kernel-us", 1000]


def can_contain() -> bool:
    return subprocess.run([*CONTAINER, "true"], capture_output=True).returncode == 0


class Visibility(GpuTest):
    def beside(self, command: List[Argument]) -> "subprocess.Popen[str]":
        neighbour = start([*command, "--seconds", 60], None)
        self.addCleanup(neighbour.communicate)
        self.addCleanup(neighbour.kill)
        assert neighbour.stdout
        self.assertEqual(neighbour.stdout.readline(), "ready\n")
        return neighbour

    def contained(self, label: str, run: str = "") -> List[Argument]:
        """The job as pid 1, and traced if it has a run."""
        tracing = [f"LD_PRELOAD={LIBRARY}", f"GPUI_DIR={self.scratch / run}"] if run else []
        return [*CONTAINER, "env", *tracing, f"GPUI_LABEL={label}", *KERNELS]

    def top_finding(self) -> Json:
        (pair,) = [pair for pair in compare(self.alone, self.shared) if pair["label"] == "job"]
        self.keep({})
        finding: Json = pair["findings"][0]
        print_figure(f"{finding['share']:.1%} on {finding['cause']}, {finding['culprits']}")
        self.assertEqual(finding["cause"], "gpu-time-slice")
        self.assertGreater(finding["share"], 0.9)
        return finding

    def run_job(self, run: str) -> None:
        finish(start([*self.contained("job", run), "--seconds", SECONDS], None))

    @unittest.skipUnless(can_contain(), "no PID namespace can be made")
    def test_two_containers_that_are_both_pid_1(self) -> None:
        self.run_job("alone")
        self.beside(self.contained("other", "shared"))
        self.run_job("shared")
        (culprit,) = self.top_finding()["culprits"]
        self.assertEqual((culprit["pid"], culprit["label"]), (1, "other"))

    @unittest.skipUnless(can_contain(), "no PID namespace can be made")
    def test_a_hidden_rival_gets_no_name(self) -> None:
        self.run_job("alone")
        self.beside(KERNELS)
        self.run_job("shared")
        self.assertEqual(self.top_finding()["culprits"], [])

    @unittest.skipUnless(can_contain(), "no PID namespace can be made")
    def test_recording_the_host_names_a_hidden_rival(self) -> None:
        self.run_job("alone")
        neighbour = self.beside(KERNELS)
        host = start([TOOL, "record", "--host", "-o", self.shared], None)
        self.addCleanup(host.kill)
        self.run_job("shared")
        host.terminate()
        finish(host)
        self.assertEqual([one["pid"] for one in self.top_finding()["culprits"]], [neighbour.pid])

    @unittest.skipUnless(NEW_CUPTI, "GPUI_TEST_CUPTI does not name a CUPTI of 13.2 or later")
    def test_context_switches_price_long_kernels(self) -> None:
        job: List[Argument] = [JOB, "--kernels", 1, "--kernel-us", 18000, "--seconds", SECONDS]
        alone = json.loads(finish(start(job, None)).stdout.splitlines()[-1])["step_seconds"]
        # Its turns are short, so that a fair share would overstate what it takes.
        self.beside([JOB, "--kernels", 1, "--kernel-us", 700])
        finish(start(job, self.shared, GPUI_CUPTI=NEW_CUPTI))
        self.keep({"alone_seconds": alone})
        (process,) = report(self.shared)
        error = process["alone_seconds"] / alone - 1
        print_figure(f"{process['steps']['seconds'] / alone:.2f}x, alone predicted {error:+.1%}")
        self.assertIn("CUPTI saw it switched out", process["findings"][0]["evidence"])
        self.assertLess(abs(error), 0.1)
