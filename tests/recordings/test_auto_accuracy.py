"""Runs at the level auto with its budget spent, as recorded on an NVIDIA H200."""

import unittest
from pathlib import Path

from tests.accuracy import score as pair_score
from tests.accuracy.table import totals
from tests.one_run import score as run_score
from tests.one_run.table import row

HERE = Path(__file__).parent


class AutoAccuracy(unittest.TestCase):
    def test_every_pair_has_its_cause_and_no_false_name(self) -> None:
        scores = [pair_score.score(path.parent) for path in HERE.glob("accuracy-auto/*/truth.json")]
        self.assertEqual([one.text for one in totals(scores, whole=True) if one.met is False], [])
        self.assertEqual([one.name for one in scores if not one.right], [])

    def test_an_episode_of_two_seconds_has_its_culprit_and_its_size(self) -> None:
        # The first has its rival's use blurred by the host's samples.
        edges = {"jax-episode-small-kernels": 1, "trainer-episode-products-traced": 0.5,
                 "server-keep-alive-episode-small-kernels": 0.5}
        for name, most_seconds in edges.items():
            result = run_score.score(HERE / "episodes-auto" / name)
            with self.subTest(row(result)):
                self.assertTrue(result.is_right and not result.blames_the_innocent)
                self.assertLess(abs(result.slowdown_error), 0.05)
                self.assertLess(max(result.episode_errors_seconds), most_seconds)
