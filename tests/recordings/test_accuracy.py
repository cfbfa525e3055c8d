"""The scenarios of `make accuracy`, as recorded on an NVIDIA H200, keep their right answers.

Each folder in accuracy/ is what its `--keep` option wrote, less the call stacks.
"""

import functools
import unittest
from pathlib import Path
from typing import Callable

from tests.accuracy.score import Score, compare_pair, score
from tests.accuracy.table import totals
from tests.harness import ScratchTest, compare, plain_only, report, tool

HERE = Path(__file__).parent / "accuracy"
NAMES = sorted(path.parent.name for path in HERE.glob("*/truth.json"))
# A server's own timing leaves out the time in which it is woken.
SLOWDOWN_TOLERANCE = 0.1
# Host work that only takes longer, as it does beside busy neighbours, is not called more work.
MAX_UNEXPLAINED = 0.2


@functools.lru_cache(maxsize=None)
def scored(name: str) -> Score:
    return score(HERE / name)


class Accuracy(ScratchTest):
    @plain_only
    def test_the_targets_are_met(self) -> None:
        results = totals([scored(name) for name in NAMES], whole=True)
        self.assertEqual([total.text for total in results if total.met is False], [])

    def test_one_file_with_an_untraced_neighbour_is_split_into_its_runs(self) -> None:
        for name in ("gpu-untraced", "cpu-hog", "disk-direct", "copy-untraced"):
            with self.subTest(name):
                runs = [HERE / name / "alone.gpui", HERE / name / "shared.gpui"]
                both = self.scratch / f"{name}.gpui"
                self.assertEqual(tool("merge", "--force", *runs, "-o", both).returncode, 0)
                self.assertEqual(compare(both), compare(*runs))

    def test_a_server_has_a_tail(self) -> None:
        folder = HERE / "torch-gpu-server"
        truth = scored(folder.name).truth
        pair = compare_pair(folder / "alone.gpui", folder / "shared.gpui", truth)
        for steps, run in (("baseline_steps", "alone"), ("steps", "shared")):
            ratio = pair[steps]["p99_seconds"] / truth[run]["p99_seconds"]
            self.assertAlmostEqual(ratio, 1, delta=0.15)

    def test_the_slowest_requests_lose_their_wait_for_a_core_after_their_last_launch(self) -> None:
        truth = scored("torch-cpu-server").truth
        (server,) = report(HERE / "torch-cpu-server/shared.gpui")
        lost = truth["shared"]["p99_seconds"] - truth["alone"]["p99_seconds"]
        # The slowest twentieth is a little faster than the p99.
        self.assertAlmostEqual(server["tail"][0]["seconds_per_step"] / lost, 0.85, delta=0.15)

    @plain_only
    def test_lone_runs_lose_nothing(self) -> None:
        for path in HERE.glob("*/alone.gpui"):
            if not path.is_symlink():
                with self.subTest(path.parent.name):
                    (process,) = report(path)
                    self.assertEqual([one for one in process["findings"] if one["culprits"]], [])
                    self.assertGreater(process["alone_seconds"], 0.97 * process["steps"]["seconds"])

    def test_commands_to_type_are_not_broken_across_lines(self) -> None:
        for name in ("cpu-forked-workers", "two-gpu-disk", "network-server"):
            text = tool("compare", HERE / name / "alone.gpui", HERE / name / "shared.gpui").stdout
            self.assertRegex(text, "`[a-z]")
            for line in text.splitlines():
                self.assertEqual(line.count("`") % 2, 0, line)
                self.assertLessEqual(len(line), 100, line)


def check_of(name: str) -> Callable[[unittest.TestCase], None]:
    def check(test: unittest.TestCase) -> None:
        result = scored(name)
        test.assertIsNone(result.error)
        test.assertTrue(result.right, result.findings)
        ratio = (result.slowdown or 0) / result.truth["slowdown"]
        test.assertAlmostEqual(ratio, 1, delta=SLOWDOWN_TOLERANCE)
        if not result.is_control:
            test.assertLess(result.unexplained, MAX_UNEXPLAINED)

    return check


for scenario in NAMES:
    setattr(Accuracy, f"test_{scenario.replace('-', '_')}", check_of(scenario))
