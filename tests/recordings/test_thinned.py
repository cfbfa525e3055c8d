"""Real recordings keep their answers when thinned into what the level auto would have recorded.

`make thinned-accuracy` scores all of them.
"""

import contextlib
import csv
import json
import sqlite3
from pathlib import Path

from tests.accuracy import score as pair_score
from tests.harness import Json, ScratchTest, compare, plain_only, report, tool
from tests.one_run import score as run_score
from tests.one_run.holders import score as holder_score
from tests.thinning.thin import thin, thin_scenario

HERE = Path(__file__).parent
TRAINING = HERE / "accuracy/torch-gpu-traced"


def one_run(name: str) -> Path:
    (folder,) = HERE.glob(f"one-run/*/{name}")
    return folder


def launches(process: Json) -> Json:
    return {kernel["name"]: kernel["launches"] for kernel in process["kernels"]}


@plain_only
class Thinned(ScratchTest):
    def test_pairs_keep_their_causes_and_culprits(self) -> None:
        for name in ("torch-gpu-traced", "torch-two-cpu-gpu", "two-gpu-copy", "two-gpu-more-work"):
            with self.subTest(name):
                folder = thin_scenario(HERE / "accuracy" / name, self.scratch, opening=0.3)
                result = pair_score.score(folder)
                self.assertTrue(result.right, result.error or result.findings)
                self.assertAlmostEqual(result.slowdown or 0, result.truth["slowdown"], delta=0.05)

    def test_an_episode_is_found_with_no_window_at_all(self) -> None:
        folder = thin_scenario(one_run("jax-episode-small-kernels"), self.scratch, windows=0)
        result = run_score.score(folder)
        self.assertTrue(result.is_right and not result.blames_the_innocent, result.findings)
        self.assertLess(max(result.episode_errors_seconds), 0.5)

    def test_a_server_keeps_its_requests_and_its_tail(self) -> None:
        result = run_score.score(thin_scenario(one_run("server-build"), self.scratch, opening=0.3))
        self.assertTrue(result.is_right and result.range_holds_truth, result.answer["slowdown"])
        self.assertLess(max(abs(error) for error in result.request_errors), 0.03)
        self.assertEqual(result.answer["tail"][0]["cause"], "cpu-wait")

    def test_a_copier_that_is_not_traced_is_suspected(self) -> None:
        result = run_score.score(thin_scenario(one_run("upload-copier"), self.scratch))
        self.assertTrue(result.is_right and result.range_holds_truth, result.findings)

    def test_the_openings_copies_tell_what_a_copier_that_never_pauses_takes(self) -> None:
        folder = thin_scenario(one_run("upload-copier"), self.scratch, opening=0.3)
        result = run_score.score(folder)
        self.assertTrue(result.is_right and result.range_holds_truth, result.findings)
        self.assertLess(abs(result.slowdown_error), 0.1)

    def test_a_thread_that_uploads_beside_the_steps_is_named(self) -> None:
        folder = thin_scenario(HERE / "holders/restoring-thread", self.scratch, windows=0)
        truth = json.loads((folder / "truth.json").read_text())
        result = holder_score.score(folder, truth)
        self.assertTrue(result.is_right and not result.false_names, result.first)
        whole = holder_score.score(HERE / "holders/restoring-thread", truth)
        self.assertAlmostEqual(result.answer["slowdown"], whole.answer["slowdown"], delta=0.15)

    def test_idle_contexts_that_worked_just_before_or_after_are_not_blamed(self) -> None:
        for name in ("control-busy-thread", "control-quick-server", "smaps-reader",
                     "tracking-server"):
            with self.subTest(name):
                folder = thin_scenario(HERE / "holders" / name, self.scratch, windows=0)
                result = holder_score.score(folder, json.loads((folder / "truth.json").read_text()))
                self.assertTrue(result.is_right, result.first)
                self.assertEqual(result.false_names, [])

    def test_a_programs_own_cost_is_carried_over_from_the_opening(self) -> None:
        for name in ("pageable-beside-pinned", "mapped-reread-in-one-run"):
            (recording,) = (HERE / "staged" / name).glob("*.gpui")
            whole = report(recording)[0]["findings"][0]
            found = report(thin(recording, self.scratch / name, opening=0.8))[0]["findings"][0]
            self.assertEqual(found["cause"], whole["cause"])

    def test_any_two_levels_compare(self) -> None:
        truth = json.loads((TRAINING / "truth.json").read_text())
        alone = thin(TRAINING / "alone.gpui", self.scratch / "alone.gpui")
        shared = thin(TRAINING / "shared.gpui", self.scratch / "shared.gpui")
        for runs in ((alone, TRAINING / "shared.gpui"), (TRAINING / "alone.gpui", shared)):
            (pair,) = compare("--pair", f"{truth['alone']['pid']}={truth['pid']}", *runs)
            self.assertAlmostEqual(pair["slowdown"], truth["slowdown"], delta=0.05)
            self.assertEqual(pair["findings"][0]["cause"], "gpu-time-slice")

    def test_counts_are_exact_in_every_output(self) -> None:
        (whole,) = report(TRAINING / "alone.gpui")
        path = thin(TRAINING / "alone.gpui", self.scratch / "alone.gpui", opening=0.2)
        (thinned,) = report(path)
        self.assertEqual((thinned["level"], whole["sampling"]), ("auto", None))
        self.assertLess(thinned["sampling"]["recorded_share"], 0.6)
        self.assertEqual(launches(thinned), launches(whole))
        for key in ("calls", "launches"):
            self.assertEqual(thinned[key], whole[key])
        self.assertIn("from a sample", " ".join(tool("report", "--details", path).stdout.split()))
        calls = {api["name"]: api["calls"] for api in whole["apis"]}
        self.assertEqual({api["name"]: api["calls"] for api in thinned["apis"]}, calls)

        tool("export", "--format", "sqlite", path, "-o", self.scratch / "run.db")
        with contextlib.closing(sqlite3.connect(self.scratch / "run.db")) as database:
            query = "SELECT name, SUM(calls) FROM call_counts GROUP BY name"
            self.assertEqual(dict(database.execute(query)), calls)
        tool("export", "--format", "csv", path, "-o", self.scratch / "run.csv")
        with (self.scratch / "run.csv").open() as file:
            rows = [(row["kind"], int(row["count"] or 0)) for row in csv.DictReader(file)]
        counted = sum(count for kind, count in rows if kind == "summary")
        recorded = sum(kind == "launch" for kind, _ in rows)
        self.assertEqual(recorded + counted, whole["calls"]["launch"])
        tool("export", "--format", "perfetto", path, "-o", self.scratch / "run.json")
        events = json.loads((self.scratch / "run.json").read_text())["traceEvents"]
        windows = [event["name"] for event in events if event.get("cat") == "window"]
        self.assertEqual(windows, ["opening", "random"])
