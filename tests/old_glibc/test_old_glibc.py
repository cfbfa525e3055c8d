"""The library, as it was built here, works on glibc 2.28."""

from tests.e2e.support import PROGRAMS, SHORT_JOB, TraceTest


class OldGlibc(TraceTest):
    def test_every_symbol_binds_and_a_job_is_timed(self) -> None:
        job = self.traced(*SHORT_JOB, LD_BIND_NOW=1, LD_DEBUG="libs")
        self.assertRegex(job.stderr, r"calling init: .*/sysroot/lib64/libc\.so\.6")
        self.assertEqual(job.report()["gpu"]["kernels"], job.account["launches"])

    def test_children_are_forked_while_the_machine_is_surveyed(self) -> None:
        """With a second libpthread loaded, as by dlmopen, a child would spin inside fork."""
        # timeout ends such a child too, since it signals the whole process group.
        job = self.traced("timeout", "-s", "KILL", 20, PROGRAMS / "sampled", "fork")
        self.assertTrue(job.events(signal="gpu"))
