"""What the levels light and full, and other profilers, add to a job.

That is far more than auto adds, so processes that run in turns while the others are stopped will
do. The intervals leave out what differs from one process to the next.
"""

import random
from typing import Dict, List

from tests.bench.figures import added, added_percent
from tests.bench.workers import LEVELS, Worker
from tests.harness import report, tool

TOOLS = {
    "light": "light",
    "full": "full",
    "nsys": "Nsight Systems",
    "profiler": "torch.profiler",
    "cupti": "CUPTI alone",
}
TURN_SECONDS = 0.1

# By tool: the seconds of a step, in each turn.
Times = Dict[str, List[float]]


def take_turns(workers: Dict[str, Worker], turns: int) -> Times:
    times: Times = {name: [] for name in workers if name != "auto"}
    for _ in range(turns):
        for name in random.sample(list(times), len(times)):
            steps, seconds = workers[name].run(TURN_SECONDS)
            times[name].append(seconds / steps)
    return times


def cost_cells(times: Times, in_ns: bool) -> List[str]:
    def cell(values: List[float]) -> str:
        if in_ns:
            return added(values, times["bare"], 1e9).text(" ns", 0, "+")
        return added_percent(values, times["bare"]).text("%", 1, "+")

    return [cell(times[name]) if name in times else "" for name in TOOLS]


def memory_cells(workers: Dict[str, Worker]) -> List[str]:
    bare_mb = workers["bare"].resident_mb()
    return [f"{workers[name].resident_mb() - bare_mb:+.0f} MB" if name in workers else ""
            for name in TOOLS]


def size_cells(workers: Dict[str, Worker]) -> List[str]:
    """The bytes of the trace and of its merge, for each launch."""
    def cell(worker: Worker) -> str:
        (trace,) = worker.folder.glob("*.gpui")
        merged = worker.folder / "merged"
        tool("merge", "--force", trace, "-o", merged).check_returncode()
        launches = report(trace)[0]["calls"]["launch"]
        return "; ".join(f"{path.stat().st_size / launches:.1f}" for path in (trace, merged))

    return [cell(workers[name]) if name in LEVELS else "" for name in TOOLS]
