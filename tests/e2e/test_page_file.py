"""The file that --html writes: what it holds, and what it leaves as it was."""

import shutil

from tests import harness
from tests.e2e.page import RECORDINGS, PageTest, both_runs, data_of, spans_of
from tests.e2e.support import one


class PageFileTest(PageTest):
    def test_stdout_and_the_gate_are_as_without_it(self) -> None:
        alone, shared = map(str, both_runs("gpu-1ms"))
        for command, *rest in (["report", shared], ["report", "--json", shared],
                               ["compare", "--fail-above", "1.5", alone, shared]):
            with self.subTest(command=command, rest=rest):
                page = self.scratch / f"{len(rest)}.html"
                plain = harness.tool(command, *rest)
                done = harness.tool(command, "--html", page, *rest)
                self.assertEqual((done.returncode, done.stdout), (plain.returncode, plain.stdout))
                self.assertTrue(data_of(page)["answers"])
        self.assertEqual(done.returncode, 1)

    def test_it_replaces_no_input_and_says_why_it_was_not_written(self) -> None:
        alone, shared = (shutil.copy(run, self.scratch) for run in both_runs("gpu-1ms"))
        for page, reason in ((alone, "one of the inputs"), (self.scratch / "no/page", "No such")):
            for command in ("report", "compare"):
                done = harness.tool(command, "--html", page, alone, shared)
                self.assertEqual(done.returncode, 2)
                self.assertIn(reason, done.stderr)
        self.assertEqual(harness.compare(alone, shared), harness.compare(*both_runs("gpu-1ms")))
        self.assert_refused(["report", "--html", self.scratch / "page", self.scratch / "none"])
        self.assertEqual(len(list(self.scratch.iterdir())), 2)

    def test_a_process_that_pid_leaves_out_has_no_arguments(self) -> None:
        page = self.make("report", "--pid", 701, both_runs("gpu-1ms")[1])
        processes, program = data_of(page)["processes"], "/tmp/gpuinterpose/examples/job"
        self.assertEqual({process["pid"]: process["command"] for process in processes},
                         {691: program,
                          701: f"{program} --kernels 5 --kernel-us 1000 --seconds 1.0"})
        self.assertFalse("--seconds 120" in page.read_text("utf-8"))

    def test_it_holds_the_chart_library_unchanged_and_its_licence(self) -> None:
        text = self.make("report", both_runs("gpu-1ms")[0]).read_text("utf-8")
        for name in ("uPlot.iife.min.js", "uPlot.min.css", "LICENSE"):
            self.assertTrue((harness.ROOT / "third_party/uplot" / name).read_text("utf-8") in text)
        self.assertNotRegex(text, r"<(link|object|script src)")

    def test_a_short_run_keeps_every_event(self) -> None:
        shared = both_runs("gpu-1ms")[1]
        data = data_of(self.make("report", shared))
        for process in harness.report(shared):
            shown = one(data["processes"], id=process["id"])
            self.assertEqual(len(spans_of(shown, "stream")), process["gpu"]["kernels"])
            self.assertEqual(len(spans_of(shown, "calls")), sum(process["calls"].values()))

    def test_a_long_run_keeps_all_that_surrounds_a_finding_and_sums_up_the_rest(self) -> None:
        shared = both_runs("caffe-twins")[1]
        data = data_of(self.make("report", shared))
        start, end = data["answers"][1]["findings"][0]["worst"]["span"]
        near = data_of(self.make("report", "--from", start / 1e9 - 0.01, "--to", end / 1e9 + 0.01,
                                 shared))
        for process in harness.report(shared):
            shown = one(data["processes"], id=process["id"])
            kept = spans_of(shown, "stream")
            self.assertLess(len(kept), process["gpu"]["kernels"])
            every = spans_of(one(near["processes"], id=process["id"]), "stream")
            self.assertGreater(len(every), 100)
            self.assertLessEqual(set(every), set(kept))
            levels = sum(ord(letter) - ord("^") for track in shown["tracks"]
                         for letter in track["bins"][0] or "")
            truth = sum(kernel["total_seconds"] for kernel in process["kernels"])
            self.assertAlmostEqual(levels / 32 * shown["bin_ns"] / 1e9 / truth, 1, delta=0.03)

    def test_a_neighbour_with_no_context_has_zero_use_and_not_a_missing_sample(self) -> None:
        data = data_of(self.make("report", both_runs("accuracy/two-gpu-disk")[1]))
        series = data["answers"][0]["time_series"]
        reader, rival = series["neighbours"][:2]
        self.assertEqual(reader["gpu_percent"], [])  # zeros at the end are left out
        self.assertGreater(min(reader["storage_kb"]), 0)
        self.assertGreater(min(percent for percent in rival["gpu_percent"] if percent != -1), 80)

    def test_every_finding_of_the_real_recordings_has_a_worst_instance_with_a_call(self) -> None:
        causes = set()
        folders = harness.sampled(sorted(RECORDINGS.glob("accuracy/*/")))
        for folder in folders:
            page = self.make("compare", *both_runs(f"accuracy/{folder.name}"))
            for answer in data_of(page)["answers"]:
                for finding in answer["findings"]:
                    with self.subTest(folder.name, cause=finding["cause"]):
                        causes.add(finding["cause"])
                        start, end = finding["worst"]["span"]
                        self.assertGreater(end, answer["time_series"]["span"][0])
                        self.assertLess(start, answer["time_series"]["span"][1])
                        self.assertIn("call", finding["worst"])
        self.assertGreaterEqual(len(causes), min(10, len(folders) // 3))
