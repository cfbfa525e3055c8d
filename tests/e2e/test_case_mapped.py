"""Case 5: on a Jetson, a kernel is slow on a mapped buffer, and yet copying is slower."""

from typing import Optional

from tests.e2e.cases import CASES, LITTLE_MOVED, CaseTest, causes, remark
from tests.e2e.support import Run, note, one
from tests.harness import Argument, Json, compare

CAUSE = "mapped-memory"
STEPS = 30
BYTES = 16 << 20
SLOWER = "It takes 3.80 ms there, against 1.00 ms on device memory: 3.8 times as long."
KEEP = "Keep it mapped: copies cost more than the 2.80 ms that they would save."


class MappedTest(CaseTest):
    def filter(self, mode: str, *options: Argument, **settings: Optional[Argument]) -> Run:
        return self.traced(
            CASES / "mapped", "--mode", mode, "--steps", STEPS, *options, status=0,
            SIM_GPUS=1, SIM_INTEGRATED=1, SIM_MAPPED_FACTOR=3.8, **LITTLE_MOVED, **settings,
        )

    def assert_named(self, answer: Json, job: Run) -> Json:
        """Gives the kernel."""
        address = job.account["host_address"]
        self.assertNotEqual(job.account["mapped_address"], address)
        (kernel,) = answer["mapped_kernels"]
        self.assert_fields(
            kernel, name="filter_frame", buffer=address, buffer_bytes=BYTES, launches=STEPS
        )
        self.assert_says(
            remark(answer, CAUSE)["evidence"],
            "the arguments of filter_frame point into mapped host memory:",
            f"the buffer of 16.8 MB at {address:#x} from cudaHostRegister",
        )
        return dict(kernel)

    def assert_priced(self, kernel: Json, copying: Run, rate: float, wins: bool) -> None:
        self.assert_near(kernel["mapped_seconds"], 3.8e-3, 0.01)
        self.assert_near(kernel["device_seconds"], 1e-3, 0.01)
        self.assert_near(kernel["copy_seconds"], 2 * BYTES / rate)
        self.assertLess(kernel["copy_seconds"], copying.account["copy_seconds"])
        self.assertIs(kernel["copy_wins"], wins)

    def test_as_told_copying_costs_more_than_it_saves(self) -> None:
        copying, mapped = self.filter("copies"), self.filter("mapped")
        self.assertNotIn(CAUSE, causes(copying.report()))
        (pair,) = compare(copying.folder, mapped.folder)
        self.assert_priced(self.assert_named(pair, mapped), copying, 10e9, False)
        for folders in [(copying.folder, mapped.folder), (mapped.folder, copying.folder)]:
            text = self.prose_of("compare", *folders)
            self.assert_says(text, SLOWER, "explicit copies around a launch take 3.36 ms.", KEEP)

    def test_a_kernel_that_mapping_slows_is_not_taken_for_another_job(self) -> None:
        (pair,) = compare(self.filter("copies").folder, self.filter("mapped").folder)
        self.assertNotIn("different-work", causes(pair))

    def test_with_fast_copies_copying_wins(self) -> None:
        copying, mapped = self.filter("copies", SIM_LINK_MBPS=40000), self.filter("mapped")
        (pair,) = compare(copying.folder, mapped.folder)
        self.assert_priced(self.assert_named(pair, mapped), copying, 40e9, True)
        self.assertEqual(
            remark(pair, CAUSE)["advice"],
            "Copy it to device memory: with the copies, that is still 1.96 ms faster a launch.",
        )

    def test_both_ways_in_one_run(self) -> None:
        job = self.filter("both", "--parameter", "struct", "--handle", "kernel")
        process = job.report()
        self.assert_priced(self.assert_named(process, job), job, 10e9, False)
        finding = one(process["findings"], cause=CAUSE)
        self.assert_near(finding["share"], 2.8e-3 / job.account["step_seconds"], 0.3)
        self.assert_says(self.prose_of("report", "--details", job.folder), SLOWER, KEEP)

    def test_with_nothing_to_price_it_by_it_is_a_note(self) -> None:
        for level, seconds in [("full", 3.8e-3), ("light", None)]:
            with self.subTest(level):
                job = self.filter("mapped", GPUI_LEVEL=level)
                process = job.report()
                kernel = self.assert_named(process, job)
                self.assert_fields(
                    kernel, mapped_seconds=seconds, device_seconds=None, copy_wins=None
                )
                self.assertIn("on device memory too", one(process["notes"], cause=CAUSE)["advice"])

    def test_a_driver_that_does_not_tell_the_parameters(self) -> None:
        process = self.filter("mapped", SIM_NO_PARAM_INFO=1).report()
        self.assertEqual(process["mapped_kernels"], [])
        self.assertIn("before CUDA 12.4", note(process, "no-kernel-arguments"))
