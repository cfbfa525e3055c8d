"""The words in which scenarios are written."""

from dataclasses import dataclass, replace
from typing import Optional, Tuple


@dataclass(frozen=True)
class Job:
    program: str  # c, torch, caffe, hog or server
    options: str  # may hold {disk}, {cached}, {port} and the roles of cores
    cores: str  # a role, or a list
    traced: bool = False  # as a neighbour; a victim always is
    math_threads: int = 1  # 0 is one for each of its cores

    def plus(self, options: str) -> "Job":
        """The same job with more options, which override its own."""
        return replace(self, options=f"{self.options} {options}")


@dataclass(frozen=True)
class Cause:
    name: str
    culprits: Tuple[Job, ...]
    # The host cannot tell who held the resource, so that naming nobody is right too.
    suspect_only: bool


@dataclass(frozen=True)
class Scenario:
    name: str
    victim: Job
    causes: Tuple[Cause, ...]  # none in a control
    bystanders: Tuple[Job, ...]
    changed_victim: Optional[Job]  # runs in the victim's place after the baseline
    seconds: float
    late: bool  # held out while thresholds are chosen
    follow_advice: bool

    @property
    def neighbours(self) -> Tuple[Job, ...]:
        """The culprits, in the order of their causes, and then the bystanders."""
        return (*(job for staged in self.causes for job in staged.culprits), *self.bystanders)


def cause(name: str, *culprits: Job) -> Cause:
    needs_a_trace = name in ("copy-contention", "driver-lock")
    suspect_only = name in ("memory-bandwidth", "memory-pressure", "network-wait") or (
        needs_a_trace and not all(job.traced for job in culprits)
    )
    return Cause(name, culprits, suspect_only)


def traced(job: Job) -> Job:
    return replace(job, traced=True)


def on(cores: str, job: Job) -> Job:
    return replace(job, cores=cores)


def usual_seconds(victim: Job) -> float:
    return 1.5 if victim.program == "c" else 2


def scenario(
    name: str,
    victim: Job,
    *causes: Cause,
    beside: Optional[Job] = None,
    change: str = "",
    seconds: float = 0,
    late: bool = False,
    advice: bool = False,
) -> Scenario:
    """`beside` is a neighbour that costs nothing, and `change` what the victim does otherwise."""
    return Scenario(
        name,
        victim,
        causes,
        (beside,) if beside else (),
        victim.plus(change) if change else None,
        seconds or usual_seconds(victim),
        late,
        advice,
    )
