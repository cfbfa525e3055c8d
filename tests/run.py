"""Runs folders or files of tests side by side, and ends with the line 'N passed, N failed'."""

import argparse
import fcntl
import fnmatch
import multiprocessing
import os
import re
import resource
import sys
import time
import unittest
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from typing import Dict, Iterator, List, Tuple

from tests.harness import ROOT

# Tests that run in one process, one after the other.
Batch = List[unittest.TestCase]

# Tests spend about half of their time asleep.
JOBS = min(2 * len(os.sched_getaffinity(0)), 16)
# A sanitizer's report, a crash or a hang, which no load excuses.
FAULT = re.compile(r"Sanitizer|runtime error:|(status|ended with) -\d|TimeoutExpired")

# Workers are forked, and so find their batch here by its index.
BATCHES: List[Batch] = []


@dataclass
class Outcome:
    """Of one batch."""

    index: int = 0
    passed: List[str] = field(default_factory=list)
    failed: Dict[str, str] = field(default_factory=dict)  # with the tracebacks
    skipped: Dict[str, str] = field(default_factory=dict)  # with the reason
    seconds: float = 0
    cpu_seconds: float = 0


def tests_in(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for member in suite:
        yield from tests_in(member) if isinstance(member, unittest.TestSuite) else [member]


def discover(places: List[str], only: str) -> Iterator[unittest.TestCase]:
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{only}*"]
    for place in (ROOT / "tests" / name for name in places):
        folder, files = (place.parent, place.name) if place.is_file() else (place, "test*.py")
        yield from tests_in(loader.discover(str(folder), files, top_level_dir=str(ROOT)))


def batches_of(tests: Iterator[unittest.TestCase]) -> List[Batch]:
    """Each test by itself, except that those which share a setUpClass stay together."""
    batches: Dict[object, Batch] = {}
    for test in tests:
        shares = any("setUpClass" in vars(base) for base in type(test).__mro__
                     if base is not unittest.TestCase)
        batches.setdefault(type(test) if shares else id(test), []).append(test)
    return sorted(batches.values(), key=lambda batch: len(batch) == 1)  # the long ones first


def is_marked(batch: Batch, mark: str) -> bool:
    methods = [getattr(test, test._testMethodName) for test in batch]
    return any(hasattr(marked, mark) for marked in [batch[0], *methods])


def clocks() -> Tuple[float, float]:
    """The time, and the CPU time of this process and of the children that it has waited for."""
    usages = map(resource.getrusage, [resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN])
    return time.monotonic(), sum(usage.ru_utime + usage.ru_stime for usage in usages)


def may_skip(reason: str) -> bool:
    """GPUI_TEST_ALLOWED_SKIPS, if it is set, names a file with a pattern on each line."""
    path = os.environ.get("GPUI_TEST_ALLOWED_SKIPS")
    return not path or any(
        fnmatch.fnmatchcase(reason, line) for line in Path(path).read_text().splitlines() if line)


def run_batch(index: int) -> Outcome:
    batch, result, before = BATCHES[index], unittest.TestResult(), clocks()
    unittest.TestSuite(batch).run(result)
    after = clocks()
    outcome = Outcome(index, seconds=after[0] - before[0], cpu_seconds=after[1] - before[1])
    names = [test.id() for test in batch]

    def concerned(source: object) -> List[str]:
        """A subtest stands for its test, and a setUpClass for all of its class."""
        test = getattr(source, "test_case", source)
        return [test.id()] if isinstance(test, unittest.TestCase) else names

    for source, traceback in result.failures + result.errors:
        for name in concerned(source):
            outcome.failed[name] = f"{outcome.failed.get(name, '')}{source}\n{traceback}"
    for source, reason in result.skipped:
        for name in set(concerned(source)) - set(outcome.failed):
            if may_skip(reason):
                outcome.skipped[name] = reason
            else:
                outcome.failed[name] = f"{source}\nThis skip is not listed as allowed: {reason}\n"
    outcome.passed = [name for name in names if name not in {*outcome.failed, *outcome.skipped}]
    return outcome


def run_batches(indexes: List[int], jobs: int) -> Iterator[Outcome]:
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork")) as pool:
        try:
            for future in as_completed([pool.submit(run_batch, index) for index in indexes]):
                yield future.result()
        finally:
            pool.shutdown(cancel_futures=True)


def is_final(outcome: Outcome) -> bool:
    """Of a batch that ran beside others."""
    if not is_marked(BATCHES[outcome.index], "prefers_quiet"):
        return True
    return not outcome.failed or any(map(FAULT.search, outcome.failed.values()))


def run_all(jobs: int) -> Iterator[Outcome]:
    alone = [index for index, batch in enumerate(BATCHES) if is_marked(batch, "runs_alone")]
    others = [index for index in range(len(BATCHES)) if index not in alone]
    for outcome in run_batches(others, jobs):
        if is_final(outcome):
            yield outcome
            continue
        alone.append(outcome.index)
        for name, traceback in outcome.failed.items():
            print(f"again {name}, alone, after: {traceback.strip().splitlines()[-1][:200]}")
    if lock := os.environ.get("GPUI_TEST_BUSY_LOCK"):  # held by other work that runs beside these
        with open(lock, "a", encoding="utf-8") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
    start = time.monotonic()
    yield from run_batches(alone, 1)
    if alone:
        print(f"{time.monotonic() - start:.0f} s went to tests that ran alone")


def show(outcome: Outcome) -> None:
    lines = [f"ok    {name}" for name in outcome.passed]
    lines += [f"skip  {name}: {reason}" for name, reason in outcome.skipped.items()]
    lines += [f"FAIL  {name}" for name in outcome.failed]
    print("\n".join(lines), f"({outcome.seconds:.2f} s, CPU {outcome.cpu_seconds:.2f} s)",
          flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the tests whose names contain this")
    parser.add_argument("--jobs", type=int, default=JOBS, help="how many tests run at once")
    parser.add_argument("places", nargs="+", help="folders or files below tests/")
    options = parser.parse_args()
    BATCHES.extend(batches_of(discover(options.places, options.only)))
    total = Outcome()
    for outcome in run_all(options.jobs):
        show(outcome)
        total.passed += outcome.passed
        total.failed.update(outcome.failed)
        total.skipped.update(outcome.skipped)
    for traceback in dict.fromkeys(total.failed.values()):
        print(f"\n{'=' * 70}\nFAILED: {traceback}")
    tail = f", {len(total.skipped)} skipped" if total.skipped else ""
    print(f"{len(total.passed)} passed, {len(total.failed)} failed{tail}")
    return 0 if total.passed and not total.failed else 1


if __name__ == "__main__":
    sys.exit(main())
