"""A folder of runs beside their truth.json, and the words in which checks speak of answers."""

import json
import unittest
from pathlib import Path
from typing import Callable, Iterable, List, Optional

from tests.harness import Json, compare, report

PLACEMENT_CAUSES = ("no-peer-access", "remote-numa", "narrow-affinity")
TRANSFER_CAUSES = ("pageable-copy", "unwaited-copy", "mapped-memory", "managed-memory")
STEP_TOLERANCE = 0.1


class Kept:
    """Each run is a folder of traces, or the file into which it was merged."""

    def __init__(self, folder: Path, show: Callable[[str], None] = lambda figure: None) -> None:
        self.folder = folder
        self.show = show
        self.truth: Json = json.loads((folder / "truth.json").read_text())

    def path(self, run: str) -> Path:
        merged = self.folder / f"{run}.gpui"
        return merged if merged.exists() else self.folder / run

    def own(self, run: str) -> List[Json]:
        """What each process measured of itself, by rank."""
        return list(self.truth["runs"][run])

    def report(self, run: str) -> List[Json]:
        return self.by_rank(run, report(self.path(run)))

    def compare(self, baseline: str, run: str) -> List[Json]:
        return self.by_rank(run, compare(self.path(baseline), self.path(run)))

    def by_rank(self, run: str, answers: List[Json]) -> List[Json]:
        return [only(answers, pid=own["pid"]) for own in self.own(run)]


def only(rows: List[Json], **wanted: object) -> Json:
    found = [row for row in rows if all(row[key] == value for key, value in wanted.items())]
    if len(found) != 1:
        raise AssertionError(f"{len(found)} rows have {wanted}, among {str(rows)[:3000]}")
    return found[0]


def ms(seconds: Optional[float]) -> str:
    return "unknown" if seconds is None else f"{seconds * 1e3:.3f} ms"


def summary(answer: Json) -> str:
    findings = [f"{one['cause']} {ms(one['seconds_per_step'])}" for one in answer["findings"]]
    notes = [note["cause"] for note in answer["notes"]]
    step = (answer["steps"] or {}).get("seconds")
    return f"a step of {ms(step)}, findings {findings}, notes {notes}"


def lost_seconds(answer: Json, cause: str) -> float:
    findings = [one for one in answer["findings"] if one["cause"] == cause]
    return sum(float(one["seconds_per_step"]) for one in findings)


def assert_near(
    test: unittest.TestCase, told: Optional[float], own: float, share: float, slack: float = 0
) -> None:
    assert told is not None, f"unknown, where the program measured {own}"
    test.assertAlmostEqual(told, own, delta=share * abs(own) + slack)


def assert_step(test: unittest.TestCase, answer: Json, own: Json) -> None:
    assert_near(test, answer["steps"]["seconds"], own["step_seconds"], STEP_TOLERANCE)
    total = sum(seconds or 0 for seconds in answer["ledger"].values())
    assert_near(test, total, answer["steps"]["seconds"], 1e-6)


def assert_silent(
    test: unittest.TestCase, answer: Json, causes: Iterable[str], but: str = ""
) -> None:
    """Neither a finding nor a note has one of these causes."""
    unwanted = set(causes) - {but}
    said = answer["findings"] + answer["notes"]
    test.assertEqual([one for one in said if one["cause"] in unwanted], [])
