"""Reports show ranges, beside call sites too, and a range can name the step."""

from tests.e2e.support import PROGRAMS, SHORT_JOB, Command, TraceTest, columns, note, one, select
from tests.harness import compare, prefers_quiet, report, tool

TRAINING: Command = [PROGRAMS / "ranges", "training"]


@prefers_quiet
class RangeAnswersTest(TraceTest):
    def test_the_table_and_the_call_sites(self) -> None:
        for level in ("full", "light"):
            with self.subTest(level):
                run = self.traced(*TRAINING, 2, GPUI_LEVEL=level)
                process = run.report()
                self.assertEqual(
                    columns(process["ranges"], "name", "domain", "count"),
                    [("step #", None, 30), ("forward", None, 90)],
                )
                self.assertGreaterEqual(process["ranges"][0]["min_seconds"], 0.006)
                sync = one(process["call_sites"], call="cuStreamSynchronize")
                self.assertEqual(
                    columns(sync["ranges"], "name", "count", "total_seconds"),
                    [("step #", sync["count"], sync["total_seconds"])],
                )
                launches = select(process["call_sites"], call="cuLaunchKernel")
                self.assertEqual(columns(launches[0]["ranges"], "name"), ["forward"])
                self.assertEqual(one(process["call_sites"], call="cuInit")["ranges"], [])
                text = self.text_of("report", "--details", run.folder)
                self.assertRegex(text, r"NVTX ranges, on the host\n.* 30 .*  step #\n")
                self.assertRegex(text, r"\(cuStreamSynchronize\)\n +range step #\n +in ")

    def test_a_merged_file_has_them_too(self) -> None:
        run = self.traced(PROGRAMS / "ranges", "every-form")
        merged = self.scratch / "merged.gpui"
        self.assertEqual(tool("merge", run.folder, "-o", merged).returncode, 0)
        ranges = one(report(merged))["ranges"]
        self.assertEqual(ranges, run.report()["ranges"])
        self.assertEqual(one(ranges, domain="narrow")["name"], "registered A")
        self.assertIn("  narrow:registered A\n", self.text_of("report", "--details", merged))

    def test_any_name_stays_text(self) -> None:
        name = '\x1b[2J"\n<b>' + "\u4e16" * 70
        run = self.traced(PROGRAMS / "ranges", "named", name)
        self.assertEqual(one(run.report()["ranges"])["name"], name)
        self.assertIn('range \\x1b[2J"', self.text_of("report", "--details", run.folder))

    def test_a_range_names_the_step(self) -> None:
        for level in ("full", "light"):
            with self.subTest(level):
                alone, slow = (self.traced(*TRAINING, ms, GPUI_LEVEL=level) for ms in (2, 6))
                self.assertGreater(alone.report()["steps"]["count"], 80)
                process = alone.report("--step", "step 17")
                self.assertEqual(process["steps"]["count"], 30)
                self.assertGreaterEqual(process["steps"]["seconds"], 0.0059)
                pair = one(compare("--step", "step", alone.folder, slow.folder))
                counts = [pair[side]["count"] for side in ("baseline_steps", "steps")]
                self.assertEqual(counts, [30, 30])
                self.assertGreaterEqual(pair["steps"]["seconds"], 0.0179)

    def test_a_range_is_not_compared_with_a_kernel(self) -> None:
        with_kernel, with_range = self.traced(*SHORT_JOB), self.traced(*TRAINING, 1)
        pairing = f"{with_kernel.pid}={with_range.pid}"
        pairs = compare("--step", "step", "--pair", pairing, with_kernel.folder, with_range.folder)
        self.assertIn("range named step", note(one(pairs), "step-not-found"))
        self.assertEqual(with_kernel.report()["ranges"], [])
