"""Case 4: one buffer is sent to four GPUs."""

from typing import Optional

from tests.e2e.cases import CASES, LITTLE_MOVED, CaseTest, causes
from tests.e2e.support import Command, Run, columns, note, one, select
from tests.harness import Argument, Json

BYTES = 128 << 20
RATE = 1.45e9
GPUS = [0, 1, 2, 3]
ALL_WAITED = "Every asynchronous copy was waited for"


class BroadcastTest(CaseTest):
    def send(self, mode: str, *options: Argument, **settings: Optional[Argument]) -> Run:
        command: Command = [CASES / "broadcast", "--mode", mode, "--bytes", BYTES, *options]
        return self.traced(
            *command, status=0, SIM_GPUS=4, SIM_LINK_MBPS=1450, **LITTLE_MOVED, **settings
        )

    def assert_sent(self, job: Run, process: Json) -> Json:
        """Gives the broadcast."""
        (broadcast,) = process["broadcasts"]
        self.assert_fields(broadcast, bytes=BYTES, count=1)
        results = list(enumerate(job.account["results"]))
        self.assertEqual(columns(broadcast["copies"], "device", "result"), results)
        for copy in select(broadcast["copies"], result=0):
            self.assert_near(copy["bytes_per_second"], RATE, 0.01)
            route = one(process["transfers"], device=copy["device"], direction="host-to-device")
            self.assert_fields(route, count=1, bytes=BYTES, failed=0)
        return dict(broadcast)

    def test_blocking_copies_follow_each_other(self) -> None:
        job = self.send("blocking")
        process = job.report()
        broadcast = self.assert_sent(job, process)
        self.assertEqual(columns(broadcast["copies"], "overlap"), [0] * 4)
        self.assert_between(broadcast["bytes_per_second"], job.account["bytes_per_second"], RATE)
        self.assertNotIn("unwaited-copy", causes(process))

    def test_as_told_the_copies_overlap_and_all_are_waited_for(self) -> None:
        job = self.send("all-synced")
        process = job.report()
        broadcast = self.assert_sent(job, process)
        self.assertGreater(min(columns(broadcast["copies"], "overlap")), 0.6)
        by_its_timer = job.account["bytes_per_second"]
        self.assert_between(broadcast["bytes_per_second"], by_its_timer, 4 * RATE)
        self.assertEqual(set(columns(process["transfers"], "unwaited")), {0})
        self.assertEqual((process["failed_calls"], job.account["wrong"]), ([], 0))
        self.assertNotIn("unwaited-copy", causes(process))
        text = self.prose_of("report", "--details", job.folder)
        self.assert_says(
            text, f"{ALL_WAITED} (4 of them).", "The whole broadcast takes",
            "One buffer of 134 MB went to 4 GPUs by cudaMemcpyAsync",
        )
        for gpu in GPUS:
            self.assertRegex(text, rf"GPU {gpu} 1.45 GB/s \d+% success")

    def test_as_told_three_gpus_fail_the_check(self) -> None:
        job = self.send("all-synced", SIM_FAIL_COPIES="1-3", SIM_FAIL_CODE=400)
        self.assert_fields(job.account, results=[0, 400, 400, 400], wrong=3)
        process = job.report()
        # The program's timer counts bytes that never went.
        self.assert_near(self.assert_sent(job, process)["bytes_per_second"], RATE, 0.01)
        self.assertNotIn("unwaited-copy", causes(process))
        self.assertEqual(sorted(columns(process["failed_calls"], "device")), GPUS[1:])
        text = self.prose_of("report", "--details", job.folder)
        for failure in process["failed_calls"]:
            self.assert_fields(failure, runtime_name="cudaMemcpyAsync", result=400, count=1)
            self.assertIn("broadcast", failure["stack"][0]["module"])
            self.assertIn(f"on GPU {failure['device']}: error 400, CUDA_ERROR_INVALID_HANDLE", text)
        self.assertIn(ALL_WAITED, text)

    def test_with_only_the_first_stream_synced_three_are_unwaited(self) -> None:
        for level in ["full", "light"]:
            with self.subTest(level):
                job = self.send("first-synced", "--linger-us", 50000, GPUI_LEVEL=level)
                process = job.report()
                self.assertEqual(
                    columns(process["transfers"], "device", "unwaited"),
                    [(0, 0), (1, 1), (2, 1), (3, 1)],
                )
                evidence = "3 asynchronous copies, of 403 MB in all: 1 to GPU 1, 1 to GPU 2, 1 to"
                self.assert_says(note(process, "unwaited-copy"), evidence, "cudaFreeHost released")
                text = self.prose_of("report", "--details", job.folder)
                self.assert_says(text, evidence, "host to GPU 3, 1 unwaited")
                self.assertNotIn(ALL_WAITED, text)

    def test_each_rate_stands_against_its_link(self) -> None:
        job = self.send("all-synced", "--steps", 7, SIM_PCIE_WIDTH="16,4")
        process = job.report()
        self.assertEqual(columns(process["broadcasts"], "count"), [7])
        uploads = select(process["transfers"], direction="host-to-device")
        self.assertEqual(columns(uploads, "link_bytes_per_second"), [15.76e9] + [3.94e9] * 3)

    def test_at_the_light_level_no_rate_is_made_up(self) -> None:
        (broadcast,) = self.send("all-synced", GPUI_LEVEL="light").report()["broadcasts"]
        self.assert_fields(broadcast, bytes=BYTES, seconds=None, bytes_per_second=None)
        self.assertEqual(
            columns(broadcast["copies"], "device", "bytes_per_second", "result"),
            [(gpu, None, 0) for gpu in GPUS],
        )
