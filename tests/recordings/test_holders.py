"""What `report` says of jobs that were held up from start to end, recorded on an NVIDIA H200."""

import json
import unittest
from pathlib import Path

from tests.one_run.holders.score import score

HERE = Path(__file__).parent
MAX_FACTOR = 1.3


class Holders(unittest.TestCase):
    def test_cause_holder_line_and_slowdown(self) -> None:
        self.check(HERE / "holders")

    def test_the_same_at_the_level_auto_with_its_budget_spent(self) -> None:
        self.check(HERE / "holders-auto")

    def check(self, folder: Path) -> None:
        paths = sorted(folder.glob("*/truth.json"))
        self.assertGreater(len(paths), 5)
        for path in paths:
            with self.subTest(path.parent.name):
                one = score(path.parent, json.loads(path.read_text()))
                self.assertTrue(one.is_right, one.first)
                self.assertEqual(one.false_names, [])
                self.assertTrue(one.has_line or not one.truth["cause"], one.first)
                factor = one.answer["slowdown"] / one.truth["slowdown"]
                self.assertLess(max(factor, 1 / factor), MAX_FACTOR)
