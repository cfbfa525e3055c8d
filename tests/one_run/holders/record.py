"""Records the cases on an idle GPU, into KEPT/NAME, and runs `confirm` on those that ask for it.

All import at once. Then a few at a time warm up, and take their turns one after the other.
"""

import argparse
import contextlib
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Iterator, List

from tests.accuracy.processes import Process
from tests.accuracy.record import progress, reason
from tests.one_run.holders.cases import CASES
from tests.one_run.holders.run import Run
from tests.one_run.holders.score import confirmation_row
from tests.one_run.neighbours import Neighbours
from tests.one_run.processes import SETTINGS, python, spawn
from tests.one_run.record import start_rivals
from tests.one_run.session import FAILURES

GROUP_SIZE = 6
IMPORT_SECONDS = 90  # all at once, from a cold disk
WARM_UP_SECONDS = 25
FINISH_SECONDS = 9  # for a case under way, and the last merges


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("kept", type=Path, metavar="KEPT")
    add("--only", default="", metavar="PATTERN[,PATTERN]", help="parts of names, in order")
    add("--limit", type=float, default=600, metavar="SECONDS", help="leaves out what would not fit")
    add("--level", choices=["full", "auto", "light"], default="full", help="except for `confirm`")
    add("--opening", metavar="SECONDS", help="as GPUI_OPENING; 0 leaves the budget spent")
    return parser.parse_args()


@contextlib.contextmanager
def attempt(run: Run, failed: List[Run]) -> Iterator[None]:
    """A case that fails costs only itself."""
    try:
        yield
    except FAILURES as error:
        progress(f"{run.case.name}: FAILED: {error}")
        run.facts = {"error": reason(error)}
        failed.append(run)
        run.close()


def together(runs: List[Run], failed: List[Run], action: Callable[[Run], None]) -> None:
    def act(run: Run) -> None:
        with attempt(run, failed):
            action(run)

    with ThreadPoolExecutor(max(1, len(runs))) as pool:
        list(pool.map(act, [run for run in runs if run not in failed]))


def take_turns(run: Run, neighbours: Neighbours, deadline: float) -> None:
    if not run.case.suspects:
        run.facts = run.stage()
        progress(f"{run.case.name}: {run.facts.get('slowdown', 'died'):.4}")
    for load in run.case.suspects:
        if time.monotonic() < deadline:
            run.confirmed[load.kind] = run.confirm(load, neighbours, deadline)
            progress(confirmation_row(f"{run.case.name}-{load.kind}", run.confirmed[load.kind]))


def warm_up(group: List[Run], failed: List[Run], rival: List[Process]) -> None:
    for run in group:
        if run not in failed:
            run.start_neighbour()
    with ThreadPoolExecutor(1) as pool:
        rivals = pool.submit(start_rivals, rival, time.monotonic() + WARM_UP_SECONDS)
        together(group, failed, lambda run: run.warm_up(WARM_UP_SECONDS))
        rivals.result()


def record(options: argparse.Namespace, owner: contextlib.ExitStack, scratch: Path) -> None:
    deadline = time.monotonic() + options.limit - FINISH_SECONDS
    patterns = options.only.split(",")
    cases = {case.name: case for pattern in patterns for case in CASES if pattern in case.name}
    runs = [owner.enter_context(Run(case, scratch, options.level)) for case in cases.values()]
    rival = [spawn(owner, "a rival", python("rival"))]
    neighbours = Neighbours(rival, scratch / "disk.data", 0)
    failed: List[Run] = []
    together(runs, failed, lambda run: run.job.wait_until_loaded(IMPORT_SECONDS))
    progress("imported")
    finished: List[Run] = []
    for first in range(0, len(runs), GROUP_SIZE):
        group = runs[first:first + GROUP_SIZE]
        with ThreadPoolExecutor(GROUP_SIZE) as pool:
            kept = pool.map(Run.keep, finished, [options.kept] * len(finished))
            if time.monotonic() < deadline:
                needs_rival = any(run.case.suspects for run in group) and not rival[0].loaded
                warm_up(group, failed, rival if needs_rival else [])
            list(kept)
        progress("warmed up")
        for run in group:
            if run not in failed and time.monotonic() < deadline:
                with attempt(run, failed):
                    take_turns(run, neighbours, deadline)
        finished = group
    with ThreadPoolExecutor(GROUP_SIZE) as pool:
        list(pool.map(Run.keep, finished, [options.kept] * len(finished)))
    progress("kept")


def main() -> None:
    options = parse_options()
    options.kept.mkdir(parents=True, exist_ok=True)
    if options.opening:
        SETTINGS["GPUI_OPENING"] = options.opening
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="gpui-") as scratch, contextlib.ExitStack() as owner:
        record(options, owner, Path(scratch))


if __name__ == "__main__":
    main()
