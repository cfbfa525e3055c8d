"""Does what a finding's advice says, to the letter, and times the victim again."""

import re
import signal
from dataclasses import replace
from pathlib import Path
from typing import List, Sequence

from tests.accuracy.processes import Process, StagingError
from tests.accuracy.scenario import Scenario, on
from tests.accuracy.score import compare_pair
from tests.accuracy.stage import Part, Stage, cast
from tests.harness import Json

MOVE = r"taskset -c (\d+(?:[,-]\d+)*) COMMAND"
FEWER_THREADS = r"OMP_NUM_THREADS=([1-9]\d*)"
STOP = r"kill -STOP (\d+(?: \d+)*)"


def typed_form(scenario: Scenario) -> str:
    if scenario.causes[0].name != "cpu-wait":
        return STOP
    return MOVE if scenario.victim.math_threads == 1 else FEWER_THREADS


def time_with_stopped(stage: Stage, victim: Part, stopped: Sequence[Process]) -> Json:
    for process in stopped:
        process.child.send_signal(signal.SIGSTOP)
    try:
        return stage.time([victim])
    finally:
        for process in stopped:
            process.child.send_signal(signal.SIGCONT)


def follow(
    stage: Stage, scenario: Scenario, truth: Json, alone: Path, shared: Part, others: List[Process]
) -> Json:
    """The neighbours of the recorded run must still be running."""
    assert shared.traces
    cause, form = scenario.causes[0].name, typed_form(scenario)
    findings = compare_pair(alone, shared.traces, truth)["findings"]
    advice = [finding["advice"] or "" for finding in findings if finding["cause"] == cause]
    if not advice:
        raise StagingError(f"there is no {cause} finding")
    typed = re.search(form, advice[0])
    if not typed:
        raise StagingError(f"the advice has no `{form.split('(')[0].strip()}`")
    traces = shared.traces.with_name("advised")
    victim = replace(shared, traces=traces)
    if form == MOVE:
        timing = stage.time([replace(victim, job=on(typed[1], victim.job))])
    elif form == STOP:
        pids = set(map(int, typed[1].split()))
        stopped = [process for process in others if process.pid in pids]
        if len(stopped) != len(pids):
            raise StagingError(f"`{typed[0]}` names a process that is no neighbour")
        timing = time_with_stopped(stage, victim, stopped)
    else:
        for process in others:
            process.kill()
        jobs = [
            replace(job, math_threads=int(typed[1])) for job in (victim.job, *scenario.neighbours)
        ]
        timing = stage.time(cast(jobs[0], jobs[1:], traces, victim.seconds))
    return {
        "typed": typed[0],
        "step_seconds": timing["step_seconds"],
        "still_shared": form == FEWER_THREADS,
    }
