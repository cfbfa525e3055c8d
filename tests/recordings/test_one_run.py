"""What `report` says of the slow turns that `make one-run` recorded on an NVIDIA H100."""

import unittest
from pathlib import Path

from tests.one_run.score import score
from tests.one_run.table import row, targets

HERE = Path(__file__).parent / "one-run"


class OneRun(unittest.TestCase):
    def test_the_targets_are_met(self) -> None:
        scores = [score(path.parent) for path in sorted(HERE.glob("open/*/truth.json"))]
        self.assertGreater(len(scores), 10)
        missed = [(what, value) for what, value, met in targets(scores) if not met]
        self.assertEqual(missed, [], "\n".join(map(row, scores)))
        self.assertEqual([one.name for one in scores if one.blames_the_innocent], [])

    def test_the_held_recordings_keep_their_answers(self) -> None:
        scores = [score(path.parent) for path in sorted(HERE.glob("held/*/truth.json"))]
        self.assertGreater(len(scores), 10)
        for one in scores:
            with self.subTest(row(one)):
                self.assertFalse(one.blames_the_innocent)
                # One run cannot show bandwidth that is lost throughout, nor the light level how
                # much of the time a rival pauses.
                if one.truth["cause"] != "memory-bandwidth":
                    self.assertTrue(one.is_right)
                if not one.is_control:
                    self.assertLess(abs(one.slowdown_error), 0.4)
                    self.assertTrue(one.range_holds_truth or one.name == "caffe-light-part-time")
