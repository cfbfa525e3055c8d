"""What makes an answer about transfers, ranks and the machine right. None of it needs a GPU."""

import unittest
from pathlib import Path
from typing import Callable, Dict

from tests.gpu.answers import doctor, ranks, transfers
from tests.gpu.answers.kept import Kept

CHECKS: Dict[str, Callable[[unittest.TestCase, Kept], None]] = {
    name[len("check_"):]: function
    for module in (doctor, ranks, transfers)
    for name, function in vars(module).items()
    if name.startswith("check_")
}


def check_folder(test: unittest.TestCase, folder: Path) -> None:
    """Runs the check that the folder's truth.json names."""
    kept = Kept(folder)
    CHECKS[kept.truth["check"]](test, kept)
