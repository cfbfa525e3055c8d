"""Recordings from an NVIDIA H100, with answers known from each job's own timing.

Each folder is what `GPUI_TEST_KEEP=DIR make test-gpu` keeps of one check. Those in formats/ are
frozen: every later version must open them whole.
"""

import json
import struct
import subprocess
from pathlib import Path

from tests.answers import check_every_launch_was_seen, check_pair
from tests.harness import BUILD, ROOT, Json, ScratchTest, compare, report, share_blamed, tool

HERE = Path(__file__).parent


def truth_of(name: str) -> Json:
    truth: Json = json.loads((HERE / name / "truth.json").read_text())
    return truth


def with_pid(answers: "list[Json]", pid: int) -> Json:
    (answer,) = [answer for answer in answers if answer["pid"] == pid]
    return answer


class Recordings(ScratchTest):
    def check(self, name: str) -> Json:
        truth = truth_of(name)
        pairs = compare(HERE / name / "alone.gpui", HERE / name / "shared.gpui")
        pair = with_pid(pairs, truth["pid"])
        check_pair(self, pair, truth)
        for steps, ledger in (("steps", "ledger"), ("baseline_steps", "baseline_ledger")):
            total = sum(seconds or 0 for seconds in pair[ledger].values())
            self.assertAlmostEqual(total / pair[steps]["seconds"], 1, places=6)
        return pair

    def test_short_kernels_are_unchanged_but_for_the_interrupted(self) -> None:
        self.assertAlmostEqual(self.check("gpu-20us")["kernel_median_change"], 0, delta=0.02)

    def test_some_1ms_kernels_straddle_a_switch(self) -> None:
        (kernel,) = self.check("gpu-1ms")["kernels"]
        self.assertAlmostEqual(kernel["shared"]["min_seconds"], 1e-3, delta=5e-5)
        self.assertGreater(kernel["shared"]["p90_seconds"], 3e-3)

    def test_all_18ms_kernels_stretch(self) -> None:
        self.assertGreater(self.check("gpu-18ms")["kernel_median_change"], 0.9)

    def test_the_light_level_only_suspects(self) -> None:
        pair = self.check("gpu-light")
        self.assertTrue(pair["findings"][0]["culprits"][0]["suspected"])
        self.assertIsNone(pair["kernel_mean_change"])

    def test_one_core(self) -> None:
        self.assertAlmostEqual(self.check("one-core")["kernel_mean_change"], 0, delta=0.02)

    def test_one_core_with_steps_shorter_than_a_turn(self) -> None:
        self.check("one-core-short-steps")

    def test_runs_of_different_lengths_are_equal(self) -> None:
        for name in ("equal-20us", "equal-18ms"):
            with self.subTest(name):
                pair = self.check(name)
                self.assertGreater(pair["steps"]["count"], 3 * pair["baseline_steps"]["count"])

    def test_two_caffe_jobs(self) -> None:
        self.assertAlmostEqual(self.check("caffe-twins")["steps"]["count"], 40, delta=1)

    def test_caffe_launches_and_call_sites(self) -> None:
        (caffe,) = report(HERE / "caffe-twins" / "alone.gpui")
        check_every_launch_was_seen(self, caffe)
        self.assertEqual(caffe["findings"], [])
        frames = [frame for site in caffe["call_sites"] for frame in site["stack"]]
        step = "caffe::Solver<float>::Step(int)"
        solver = [frame for frame in frames if frame["function"] == step]
        self.assertTrue(solver)
        self.assertTrue(all(frame["file"].endswith("solver.cpp") for frame in solver))

    def test_the_shared_run_alone_names_the_culprit(self) -> None:
        for name in ("gpu-20us", "gpu-1ms", "gpu-18ms", "one-core", "one-core-short-steps"):
            with self.subTest(name):
                truth = truth_of(name)
                process = with_pid(report(HERE / name / "shared.gpui"), truth["pid"])
                blamed = share_blamed(process, truth["cause"], truth["culprit_pid"])
                self.assertAlmostEqual(blamed, 1 - 1 / truth["slowdown"], delta=0.06)

    def test_one_file_with_both_runs_gives_the_same_answer(self) -> None:
        runs = [HERE / "gpu-1ms" / "alone.gpui", HERE / "gpu-1ms" / "shared.gpui"]
        both = self.scratch / "both.gpui"
        self.assertEqual(tool("merge", *runs, "-o", both).returncode, 0)
        self.assertEqual(compare(both), compare(*runs))

    def test_trace_format_1(self) -> None:
        (process,) = report(HERE / "formats" / "trace-1.gpui")
        check_every_launch_was_seen(self, process)
        self.assertEqual((process["gpu"]["kernels"], process["ended"]), (63 * 5, "exit"))
        self.assertAlmostEqual(process["steps"]["seconds"], 0.005058, delta=1e-5)

    def test_trace_format_1_keeps_its_counts_of_dropped_events(self) -> None:
        trace = bytearray((HERE / "formats" / "trace-1.gpui").read_bytes())
        struct.pack_into("<16Q", trace, 112, 7, *[0] * 14, 2)  # launches, and ranges
        path = self.scratch / "dropped.gpui"
        path.write_bytes(trace)
        self.assertEqual(tool("merge", path, "-o", self.scratch / "merged").returncode, 0)
        for name in (path, self.scratch / "merged"):
            self.assertEqual(report(name)[0]["dropped"], 9)

    def test_trace_format_2(self) -> None:
        """From the simulated driver."""
        (process,) = report(HERE / "formats" / "trace-2.gpui")
        check_every_launch_was_seen(self, process)
        self.assertEqual((process["gpu"]["kernels"], process["ended"]), (215, "exit"))
        self.assertEqual(tool("report", HERE / "formats" / "trace-2.gpui").stderr, "")

    def test_merged_format_1(self) -> None:
        (process,) = report(HERE / "formats" / "merged-1.gpui")
        check_every_launch_was_seen(self, process)
        self.assertEqual(process["calls"]["launch"], 1005 + 5 + 1 + 4)
        (site,) = [site for site in process["call_sites"] if site["call"] == "cuEventSynchronize"]
        self.assertIn("wait_in_every_way", site["stack"][0]["function"])

    def test_merged_formats_2_and_3(self) -> None:
        first, *later = (report(HERE / "formats" / f"merged-{n}.gpui") for n in (1, 2, 3))
        self.assertEqual(later, [first, first])

    def test_the_demo_without_a_gpu_says_that_it_uses_recordings(self) -> None:
        (self.scratch / "examples").mkdir()
        for program in ("gpuinterpose", "examples/job"):
            (self.scratch / program).symlink_to(BUILD / program)
        done = subprocess.run(
            [str(ROOT / "examples" / "demo"), str(self.scratch)],
            env={"PATH": "/usr/bin:/bin", "CUDA_VISIBLE_DEVICES": ""},
            capture_output=True,
            text=True,
            check=True,
        )
        self.assertIn("Using recordings made on a real GPU", done.stdout)
        self.assertRegex(done.stdout, r"is 2\.1\dx slower")
        self.assertRegex(done.stdout, r"gpu-time-slice +neighbour")
