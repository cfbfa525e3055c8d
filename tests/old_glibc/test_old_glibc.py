"""The library, as it was built here, works on glibc 2.28."""

from pathlib import Path

from tests.e2e.support import SHORT_JOB, Started, TraceTest, wait_until
from tests.e2e.test_sampler import ENDLESS_JOB
from tests.harness import recorder_of


class OldGlibc(TraceTest):
    def test_every_symbol_binds_and_a_job_is_timed(self) -> None:
        job = self.traced(*SHORT_JOB, LD_BIND_NOW=1, LD_DEBUG="libs")
        self.assertRegex(job.stderr, r"calling init: .*/sysroot/lib64/libc\.so\.6")
        self.assertEqual(job.report()["gpu"]["kernels"], job.account["launches"])

    def test_the_recorder_runs_on_it_too(self) -> None:
        with Started(ENDLESS_JOB, self.new_folder(), {}) as job:
            job.wait_for_report(lambda process: process["calls"]["launch"])
            maps = Path(f"/proc/{recorder_of(job.pid)}/maps")
            wait_until(lambda: "libnvidia-ml" in maps.read_text())
            self.assertIn("libc-2.28.so", maps.read_text())
