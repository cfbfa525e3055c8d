"""Judges `report` on one recorded cut. Needs no GPU. A key that the report lacks is a miss.

The folder holds slow.gpui and truth.json, whose keys are:

    level, pid              of the victim
    cause, culprit_pids     null and none in a control
    slowdown                by the victim's own timing, over the whole cut
    slowdown_low, _high     the same from only the quiet before it, or only that after it
    from_, to_unix_seconds  the cut, which holds as many `pieces` of work
    episodes                the start and end of each by the wall clock; none if it is all slow
    requests                a server's own count, mean_seconds and p99_seconds
    error                   why the scenario could not be recorded

Beside them may be quiet.gpui, a baseline for `compare`, and timings.json, the truth's source.
"""

import json
import math
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import List, Optional

from tests.harness import Json, report

# The victim's own timing must bear a scenario out.
MIN_STAGED_SLOWDOWN = 1.10
MAX_CONTROL_SLOWDOWN = 1.10


def relative_error(answer: Optional[float], truth: float) -> float:
    return math.inf if answer is None else answer / truth - 1


@dataclass
class Score:
    name: str
    truth: Json
    answer: Json = field(default_factory=dict)
    failure: Optional[str] = None

    @property
    def is_control(self) -> bool:
        return not self.truth["cause"]

    @property
    def is_staged(self) -> bool:
        if "error" in self.truth:
            return False
        if self.is_control:
            return bool(self.truth["slowdown_low"] <= MAX_CONTROL_SLOWDOWN)
        return bool(self.truth["slowdown"] >= MIN_STAGED_SLOWDOWN)

    @property
    def findings(self) -> List[Json]:
        return self.answer.get("findings") or []

    @property
    def episodes(self) -> List[Json]:
        return self.answer.get("episodes") or []

    @property
    def blames_the_innocent(self) -> bool:
        findings = self.findings + (self.answer.get("tail") or [])
        findings += [finding for episode in self.episodes for finding in episode["findings"]]
        named = {culprit["pid"] for finding in findings for culprit in finding["culprits"]}
        return bool(named - {self.truth["pid"], *self.truth["culprit_pids"]})

    @property
    def is_right(self) -> bool:
        if self.is_control:
            return not self.failure and not self.blames_the_innocent
        if not self.findings or self.findings[0]["cause"] != self.truth["cause"]:
            return False
        culprits = self.findings[0]["culprits"]
        return bool(culprits) and culprits[0]["pid"] in self.truth["culprit_pids"]

    @property
    def slowdown_error(self) -> float:
        return relative_error(self.answer.get("slowdown"), self.truth["slowdown"])

    @property
    def range(self) -> Optional[List[float]]:
        """A range with no upper end is endless."""
        low, high = self.answer.get("slowdown_low"), self.answer.get("slowdown_high")
        return None if low is None else [low, math.inf if high is None else high]

    @property
    def range_holds_truth(self) -> bool:
        return self.range is not None and self.range[0] <= self.truth["slowdown"] <= self.range[1]

    @property
    def range_ratio(self) -> float:
        return self.range[1] / self.range[0] if self.range and self.range[0] > 0 else math.inf

    @property
    def episode_errors_seconds(self) -> List[float]:
        """For each true episode, the worse edge of the reported one that is nearest."""
        reported = [
            (start := one["from_unix_seconds"], start + one["to_seconds"] - one["from_seconds"])
            for one in self.episodes
        ]
        return [
            min((max(abs(a - start), abs(b - end)) for a, b in reported), default=math.inf)
            for start, end in self.truth["episodes"]
        ]

    @property
    def request_errors(self) -> List[float]:
        """Of a server's mean and its p99."""
        own, steps = self.truth["requests"], self.answer.get("steps") or {}
        return [
            relative_error(steps.get(key), own[own_key])
            for key, own_key in (("seconds", "mean_seconds"), ("p99_seconds", "p99_seconds"))
            if own
        ]


def score(folder: Path) -> Score:
    result = Score(folder.name, json.loads((folder / "truth.json").read_text()))
    if result.is_staged:
        try:
            processes = report(folder / "slow.gpui")
            (result.answer,) = [one for one in processes if one["pid"] == result.truth["pid"]]
        except (AssertionError, OSError, ValueError, subprocess.SubprocessError) as error:
            result.failure = " ".join(str(error).split())
    return result
