"""The runs of `make test-gpu` with ranks and hidden transfers keep their right answers.

Each folder in staged/ is what GPUI_TEST_KEEP kept of one check, on an NVIDIA H200.
"""

import unittest
from pathlib import Path
from typing import Callable

from tests.gpu.answers import check_folder

FOLDERS = sorted(path.parent for path in (Path(__file__).parent / "staged").glob("*/truth.json"))


class Staged(unittest.TestCase):
    def test_the_recordings_are_there(self) -> None:
        self.assertGreater(len(FOLDERS), 15)


def check_of(folder: Path) -> Callable[[unittest.TestCase], None]:
    return lambda test: check_folder(test, folder)


for kept in FOLDERS:
    setattr(Staged, f"test_{kept.name.replace('-', '_')}", check_of(kept))
