"""What the page says and draws, in headless Chromium."""

import json
from typing import Callable, List

from tests import harness
from tests.browser import CONTROL, Point
from tests.e2e.page import RECORDINGS, BrowserTest, both_runs, spans_of
from tests.e2e.support import PROGRAMS, SHORT_JOB, one

# The surrogate stands for the byte 0xff, which is not UTF-8.
HOSTILE = "</script><!--<script><img src=x onerror=document.title='hit'>&amp;\"\udcff\x1b"
SPELT_OUT = HOSTILE[:-2] + r"\xff\x1b"
GUTTER = 190
FIRST_ROW_Y = 36


class AnswerTest(BrowserTest):
    def test_a_comparison_opens_with_its_verdict_and_its_ledgers(self) -> None:
        runs = both_runs("accuracy/torch-two-cpu-gpu")
        (pair,) = harness.compare(*runs)
        self.show("compare", *runs)
        culprits = [finding["culprits"][0]["pid"] for finding in pair["findings"]]
        self.assertRegex(self.text("h1"), rf"\(pid {pair['pid']}\) is {pair['slowdown']:.2f}. "
                         rf"slower .* waits for a core.* hog \(pid {culprits[0]}\); and "
                         rf"{pair['findings'][1]['share']:.0%} because it takes turns on the GPU"
                         rf".* job \(pid {culprits[1]}\)\.$")
        self.assertIn("the share of each cause and culprit is estimated", self.text("#limits"))
        self.assertNotIn("light", self.text("#limits"))
        widths = self.browser.evaluate(
            "[...document.querySelectorAll('.bar')].map(bar => [...bar.querySelectorAll('div')]"
            ".reduce((sum, piece) => sum + piece.getBoundingClientRect().width, 0))")
        self.assertAlmostEqual(widths[1] / widths[0], pair["slowdown"], delta=0.01)
        losses = self.browser.texts("#losses tbody tr")
        self.assertEqual(len(losses), 2)
        for row, pid, finding in zip(losses, culprits, pair["findings"]):
            self.assertRegex(row, rf"pid {pid}\) .* ms .*pid {pair['pid']}\) {finding['cause']}")

    def test_an_untraced_neighbour_is_drawn_busy_when_the_steps_are_slow(self) -> None:
        self.show("compare", *both_runs("accuracy/torch-gpu-come-and-go"))
        # Its neighbour ran for 0.6 s in each second.
        for across, pace, cores in ((0.16, r"[67]\.\d+ ms", r"1\.0"), (0.3, r"2\.\d+ ms", r"0\.0")):
            self.browser.mouse("Moved", self.browser.point(".u-over", across))
            own, neighbour = self.browser.texts(".strip .legend")
            self.assertRegex(own, f"^{pace}")
            self.assertRegex(neighbour, f"{cores} cores")
        self.assertIn("(pid 1718)culprit", self.text("#charts"))

    def test_a_healthy_run(self) -> None:
        self.show("report", RECORDINGS / "staged/healthy-resnet/healthy.gpui")
        self.assertIn("shows no slowdown", self.text("h1"))
        self.assertNotIn("***", self.text("h1"))
        self.assertEqual(self.browser.texts("#findings, #losses"), [])
        self.browser.click("#jumps button")
        self.assertIn("A typical step", self.text("#inspector"))

    def test_a_report_opens_with_the_sentence_of_the_text_and_every_large_cause(self) -> None:
        run = both_runs("accuracy/two-cpu-disk")[1]
        self.show("report", run)
        first_line = harness.tool("report", run).stdout.splitlines()[0]
        self.assertIn(first_line[first_line.index("(pid"):], self.text("h1"))
        self.assertRegex(self.text("h1"), r"Of that, \d+% is because it waits for storage.*; "
                         r"and \d+% is because it waits for a core")
        self.assertIn("Estimated from", self.text("#limits"))

    def test_a_cause_with_no_known_cost_is_in_the_headline(self) -> None:
        self.show("report", both_runs("accuracy/two-gpu-copy")[1])
        self.assertIn("Also, it waits for storage, at a cost that", self.text("h1"))

    def test_a_process_that_launches_nothing_is_not_on_the_page(self) -> None:
        run = RECORDINGS / "staged/ddp-late"
        launcher = one(harness.report(run), rank=None)["pid"]
        data = self.show("report", run)
        self.assertNotIn(f"pid {launcher}", self.text("main"))
        self.assertEqual((len(data["answers"]), len(data["processes"])), (2, 2))

    def test_the_light_level_says_what_it_lacks(self) -> None:
        self.show("report", both_runs("gpu-light")[1])
        self.assertIn("takes turns on the GPU", self.text("h1"))
        self.assertIn("The light level lacks GPU times", self.text("#limits"))
        self.assertIn("waits for a GPU", self.text("#charts"))
        self.show("compare", *both_runs("gpu-light"))
        self.assertEqual(self.text("#summary a"), "Notes: no-host-samples")  # of both runs
        self.browser.click("#findings .jump")
        self.assertIn("cudaStreamSynchronize", self.text("#inspector"))

    def test_ranks_open_at_the_late_one_and_a_row_leads_to_another(self) -> None:
        self.show("report", RECORDINGS / "staged/mpi-late-for-a-neighbour/late.gpui")
        self.assertRegex(self.text("h1"), r"\(2 ranks\) .* waits for a core.* Others wait for it")
        self.assertIn("those of rank 1", self.text("#summary"))
        self.browser.click("#jobs tr:not(.chosen) button")
        self.assertRegex(self.text("h1"), r"\(rank 0, .* waits for a later rank.*\(rank 1, ")
        self.browser.click("#findings .jump")
        self.assertIn("MPI_Allreduce", self.text("#inspector"))

    def test_a_late_rank_that_loses_nothing_is_told_that_others_wait(self) -> None:
        data = self.show("report", RECORDINGS / "staged/mpi-late/late.gpui")
        (wait,) = [finding for answer in data["answers"] for finding in answer["findings"]]
        self.assertRegex(self.text("h1"), r"\(2 ranks\) was .* waits for a later rank.*\(rank 1, ")
        self.assertNotIn("wait for it", self.text("h1, #jobs .chosen"))
        self.browser.click("#jobs tr:not(.chosen) button")
        self.assertRegex(self.text("h1"), r"\(rank 1, pid \d+\) shows no slowdown .*\. Others "
                         rf"wait for it: rank 0 loses {wait['ns'] / 1e6:#.3g} ms a step\.$")
        self.assertIn("others wait for it", self.text("#jobs .chosen"))

    def test_no_sample_is_drawn_and_read_apart_from_zero(self) -> None:
        # The neighbour ran kernels all the time, but NVML has samples of it only in the middle.
        data = self.show("report", both_runs("accuracy/gpu-untraced")[1])
        series = data["answers"][0]["time_series"]
        self.assertEqual(set(series["neighbours"][0]["gpu_percent"]), {-1, 20})
        self.assertIn("no sample", self.text("#charts .body > .legend"))
        pixels = self.browser.evaluate(
            "{const {ctx, bbox} = charts[1];"
            "[...new Uint32Array(ctx.getImageData(bbox.left, bbox.top + 12, bbox.width, 1)"
            ".data.buffer)]}")
        for across, reading, is_hatched in ((0.1, "GPU: no sample", True), (0.4, "GPU 20%", False)):
            self.browser.mouse("Moved", self.browser.point(".u-over", across))
            self.assertIn(reading, self.browser.texts(".strip .legend")[1])
            self.assertEqual(len(set(pixels[int(across * len(pixels)):][:12])) > 1, is_hatched)

    def test_failed_calls_are_told_of_at_the_top(self) -> None:
        failing = RECORDINGS / "staged/failed-copy/failing.gpui"
        self.show("report", failing)
        self.assertIn("Some of its calls failed", self.text("#summary"))
        failure = harness.report(failing)[0]["failed_calls"][0]
        self.assertIn(failure["result_name"], self.text("#failures"))

    def test_scaling(self) -> None:
        runs = [RECORDINGS / "staged/ddp-scaling" / name for name in ("one.gpui", "two.gpui")]
        self.show("compare", *runs)
        self.assertRegex(self.text("h1"), r"scales with \d+% efficiency from 1 to 2 ranks")

    def test_runs_with_no_step(self) -> None:
        self.show("report", self.traced(PROGRAMS / "ranges", "every-form").folder)
        self.assertIn("no-step", self.text("#summary a"))
        self.show("report", "--to", 0.05, both_runs("gpu-1ms")[0])
        self.assertIn("gave the GPU no work in this part", self.text("h1"))
        self.assertEqual(len(self.browser.texts("#timeline, #ledger, #charts")), 1)

    def test_names_stay_text(self) -> None:
        runs = [self.traced(*SHORT_JOB, "--kernel-name", HOSTILE, GPUI_LABEL=HOSTILE,
                            GPUI_COMMANDS="full").folder
                for _ in range(2)]
        for subcommand in ("report", "compare"):
            self.show(subcommand, *runs)
            self.assertIn(SPELT_OUT, self.text("#kernels"))
            self.assertTrue(self.text("h1").startswith("</script><!--<script><img"))
            command = self.browser.evaluate("document.querySelector('h1 [title]').title")
            self.assertIn(HOSTILE[:-2], command)
            self.assertEqual(self.browser.evaluate("document.images.length"), 0)
            self.assertNotEqual(self.browser.evaluate("document.title"), "hit")


class TimelineTest(BrowserTest):
    def at(self, time: float, y: float = FIRST_ROW_Y) -> Point:
        box, (start, end) = self.browser.box("#tracks"), self.view()
        across = (time - start) / (end - start) * (box["width"] - GUTTER)
        return box["x"] + GUTTER + across, box["y"] + y

    def colour_at(self, time: float) -> str:
        box, (x, y) = self.browser.box("#tracks"), self.at(time, FIRST_ROW_Y + 10)
        pixel = json.dumps([int(x - box["x"]), int(y - box["y"]), 1, 1])
        return bytes(self.browser.evaluate("[...document.getElementById('tracks').getContext('2d')"
                                           f".getImageData(...{pixel}).data]")).hex()

    def test_an_episode_is_marked_and_each_mark_leads_to_it(self) -> None:
        run = RECORDINGS / "one-run/open/jax-episode-small-kernels"
        start, end = self.show("report", run)["answers"][0]["report"]["episodes"][0]["span"]
        episode = next(each for each in harness.report(run) if each["episodes"])["episodes"][0]
        self.assertAlmostEqual(start / 1e9, episode["from_seconds"], delta=0.001)
        self.assertAlmostEqual(end / 1e9, episode["to_seconds"], delta=0.001)
        middle = (start + end) / 2
        is_marked = self.browser.evaluate(
            "{const [chart] = charts; const row = new Uint32Array(chart.ctx.getImageData("
            "0, chart.bbox.top + 1, chart.ctx.canvas.width, 1).data.buffer);"
            f"[{middle}, {start - 5e8}].map(time => "
            "row[Math.round(chart.valToPos(time, 'x', true))] === 0xff008ae0)}")
        self.assertEqual(is_marked, [True, False])

        def click(selector: str, across: float, down: float) -> None:
            at = self.browser.point(selector, across, down)
            for action in ("Pressed", "Released"):
                self.browser.mouse(action, at, button="left", clickCount=1)

        def by_keys() -> None:
            self.browser.evaluate("document.querySelector('#charts .episode').focus()")
            self.browser.press("Enter")

        def on_ruler() -> None:
            box = self.browser.box("#ruler")
            click("#ruler", (self.at(middle)[0] - box["x"]) / box["width"], 0.8)

        first, last = self.browser.evaluate("chartSpan()")
        ways: List[Callable[[], object]] = [
            by_keys, on_ruler, lambda: self.browser.click("#jumps .episode"),
            lambda: click(".u-over", (middle - first) / (last - first), 0.02)]
        for go in ways:
            self.browser.click("#zoom-all")
            self.browser.evaluate("clearSelection()")
            go()
            shown = self.view()
            self.assertTrue(shown[0] < start < end < shown[1] < shown[0] + 1.5 * (end - start))
            self.assertIn("takes turns on the GPU", self.text("#inspector"))

    def test_a_click_on_a_finding_shows_its_worst_instance_and_the_stack(self) -> None:
        data = self.show("compare", *both_runs("caffe-twins"))
        answer = data["answers"][0]
        start, end = answer["findings"][0]["worst"]["span"]
        self.assertGreater(self.view()[1] - self.view()[0], 100 * (end - start))
        self.browser.click("#findings .jump")
        self.assertEqual(self.view(), (start - 1.5 * (end - start), end + 1.5 * (end - start)))
        self.assertIn("Its work was ready, and did not run", self.text("#inspector"))
        self.assertIn("caffe::Net<float>::Forward", self.text("#inspector .stack"))
        self.assertTrue(self.browser.evaluate(
            "document.getElementById('inspector').getBoundingClientRect().bottom < innerHeight"))
        # The trace bears it out: the GPU ran nothing of this job then, and much of the other.
        inside = {process["pid"] == answer["job"]["pid"]:
                  sum(start <= begun < end for begun, _ in spans_of(process, "stream"))
                  for process in data["processes"]}
        self.assertEqual(inside[True], 0)
        self.assertGreater(inside[False], 10)

    def test_a_kernel_is_drawn_where_it_ran_and_leads_to_its_call(self) -> None:
        data = self.show("compare", *both_runs("gpu-1ms"))
        self.browser.click("#losses button")
        pid = int(self.text("h1").split("(pid ")[1].split(")")[0])
        spans = spans_of(one(data["processes"], pid=pid), "stream")
        start, end = next(span for span in spans if span[0] > self.view()[0])
        self.assertEqual(self.colour_at((start + end) / 2), "356fc9ff")
        self.browser.drag(self.at((start + end) / 2), self.at((start + end) / 2))
        self.assertRegex(self.text("#tip"), rf"^iterate, for .* from {start / 1e9:.6f} s")
        self.assertIn("It came from cudaLaunchKernel", self.text("#inspector"))
        self.assertIn("job.c:", self.text("#inspector .stack"))

    def test_zooming_and_moving(self) -> None:
        self.show("compare", *both_runs("caffe-twins"))
        start, end = self.view()
        pointed = start + (end - start) / 4
        self.browser.mouse("Wheel", self.at(pointed), deltaX=0, deltaY=-100, modifiers=CONTROL)
        self.assert_view((start + pointed) / 2, (pointed + end) / 2)
        start, end = self.view()
        self.browser.drag(self.at(pointed), self.at(pointed - (end - start) / 10))
        self.assert_view(start + (end - start) / 10, end + (end - start) / 10)
        start, end = self.view()
        self.browser.click("#zoom-in")
        self.assert_view(start + (end - start) / 4, end - (end - start) / 4)
        self.browser.click("#zoom-out")
        self.assert_view(start, end)

    def test_a_stretch_of_the_step_chart_is_shown_and_says_if_it_has_only_a_summary(self) -> None:
        data = self.show("compare", *both_runs("caffe-twins"))
        start, end = data["answers"][0]["time_series"]["span"]
        self.browser.drag(self.browser.point(".u-over", 0.4), self.browser.point(".u-over", 0.6))
        self.assert_view(start + 0.4 * (end - start), start + 0.6 * (end - start))
        self.assertNotIn("--from", self.text("#hint"))
        edges = one(data["processes"], pid=data["answers"][0]["job"]["pid"])["excerpts"]
        between = (edges[-3] + edges[-2]) / 2
        self.browser.evaluate(f"showSpan({between}, {between + 1e5})")
        self.browser.click("#zoom-in")
        self.assertRegex(self.text("#hint"), r"only a summary.* --from [\d.]+ --to [\d.]+")

    def test_nvtx_ranges_have_rows(self) -> None:
        data = self.show("report", self.traced(PROGRAMS / "ranges", "every-form").folder)
        (process,) = data["processes"]
        self.assertEqual(len(spans_of(process, "ranges")), 8)
        start, end = spans_of(process, "ranges")[0]
        y = self.browser.evaluate("timeline.rows.find(row => /^NVTX 1/.test(row.title)).top")
        self.browser.mouse("Moved", self.at((start + end) / 2, y + 5))
        self.assertIn("begun before CUDA", self.text("#tip"))

    def test_the_name_of_a_range_stays_text(self) -> None:
        data = self.show("report", self.traced(PROGRAMS / "ranges", "named", HOSTILE).folder)
        ((start, end),) = spans_of(data["processes"][0], "ranges")
        y = self.browser.evaluate("timeline.rows.find(row => row.kind === 'ranges').top")
        self.browser.drag(*[self.at((start + end) / 2, y + 5)] * 2)
        for part in ("#tip", "#inspector"):
            self.assertIn(SPELT_OUT, self.text(part))
        self.assertEqual(self.browser.evaluate("document.images.length"), 0)

    def assert_view(self, start: float, end: float) -> None:
        for shown, expected in zip(self.view(), (start, end)):
            self.assertAlmostEqual(shown, expected, delta=(end - start) / 100)
