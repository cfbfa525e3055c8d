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
