"""Judges the tool's answer to one recorded scenario. Needs no GPU.

The folder holds alone.gpui, shared.gpui and truth.json, whose keys are:

    victim, late    the kind of victim, and whether the scenario is held out
    level           at which it was recorded; full if there is none
    causes          each with cause, culprit_pids and suspect_only; none in a control
    pid, slowdown   the victim in the shared run, and its slowdown by its own timing
    alone, shared   what the victim printed: pid, steps and step_seconds
    advice          if it was followed: typed, step_seconds and still_shared; or error
    error           why the scenario could not be recorded
"""

import json
import math
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import List, Optional

from tests.harness import Json, compare, report

MAX_CONTROL_SLOWDOWN = 1.05
MIN_STAGED_SLOWDOWN = 1.10
MAX_ADVISED_SLOWDOWN = 1.10
MIN_REGAINED = 0.8
# Workers that still share the cores cannot each be as fast as one that has them all.
MIN_REGAINED_WHILE_SHARING = 0.5
MIN_SPEED_UP_WHILE_SHARING = 2


@dataclass
class Score:
    name: str
    truth: Json
    error: Optional[str] = None
    right: bool = False
    # In a control, only those that blame someone.
    findings: List[Json] = field(default_factory=list)
    slowdown: Optional[float] = None
    unexplained: float = math.inf
    alone_error: float = math.inf

    @property
    def is_control(self) -> bool:
        return not self.truth["causes"]

    @property
    def is_unchanged(self) -> bool:
        """Whether the baseline is this very job alone, and so the truth of a prediction."""
        return all(staged["culprit_pids"] for staged in self.truth["causes"])

    @property
    def blames_the_innocent(self) -> bool:
        guilty = {pid for staged in self.truth["causes"] for pid in staged["culprit_pids"]}
        named = {culprit["pid"] for finding in self.findings for culprit in finding["culprits"]}
        return bool(named - guilty - {self.truth.get("pid")})

    @property
    def staged(self) -> bool:
        """Whether the victim's own timing bears the scenario out."""
        slowdown: Optional[float] = self.truth.get("slowdown")
        if slowdown is None:
            return False
        if self.is_control:
            return slowdown <= MAX_CONTROL_SLOWDOWN
        return slowdown >= MIN_STAGED_SLOWDOWN


def compare_pair(alone: Path, shared: Path, truth: Json) -> Json:
    (pair,) = compare("--pair", f"{truth['alone']['pid']}={truth['pid']}", alone, shared)
    return pair


def names_the_culprits(finding: Json, staged: Json, victim_pid: int) -> bool:
    named = [culprit["pid"] for culprit in finding["culprits"]]
    guilty = staged["culprit_pids"]
    if not guilty:
        return named == ([victim_pid] if staged["cause"] == "narrow-affinity" else [])
    if staged["suspect_only"]:
        return not named or named[0] in guilty
    return bool(named) and named[0] in guilty and set(guilty) <= set(named)


def is_right(findings: List[Json], causes: List[Json], victim_pid: int) -> bool:
    """The top findings are the staged causes, in any order, each with its culprits."""
    top = {finding["cause"]: finding for finding in findings[:len(causes)]}
    return all(
        staged["cause"] in top and names_the_culprits(top[staged["cause"]], staged, victim_pid)
        for staged in causes
    )


def score(folder: Path) -> Score:
    truth = json.loads((folder / "truth.json").read_text())
    result = Score(folder.name, truth, truth.get("error"))
    if result.error:
        return result
    try:
        pair = compare_pair(folder / "alone.gpui", folder / "shared.gpui", truth)
        (process,) = [one for one in report(folder / "shared.gpui") if one["id"] == pair["id"]]
    except (AssertionError, OSError, ValueError, subprocess.SubprocessError) as error:
        result.error = " ".join(str(error).split())
        return result
    if result.is_control:
        findings = pair["findings"] + process["findings"]
        result.findings = [finding for finding in findings if finding["culprits"]]
        result.right = not result.findings
    else:
        result.findings = pair["findings"]
        result.right = is_right(result.findings, truth["causes"], truth["pid"])
    result.slowdown = pair["slowdown"]
    if pair["unexplained"] is not None:
        result.unexplained = pair["unexplained"]
    if process["alone_seconds"] is not None:
        result.alone_error = process["alone_seconds"] / truth["alone"]["step_seconds"] - 1
    return result


def advice_won(truth: Json) -> bool:
    advice = truth["advice"]
    if "error" in advice:
        return False
    alone, shared, advised = (truth[run]["step_seconds"] for run in ("alone", "shared", "advice"))
    regained = (shared - advised) / (shared - alone) if shared > alone else 0
    if advice["still_shared"]:
        much_faster = shared / advised >= MIN_SPEED_UP_WHILE_SHARING
        return bool(regained >= MIN_REGAINED_WHILE_SHARING or much_faster)
    return bool(regained >= MIN_REGAINED or advised <= alone * MAX_ADVISED_SLOWDOWN)
