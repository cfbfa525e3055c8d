"""Records a very long run on the simulated driver. The file and the memory must not grow."""

import argparse
import contextlib
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Dict, List, Tuple

from tests.e2e.support import JOB, Started, wait_until
from tests.harness import recorder_of

MAX_MB = 64
KERNELS = 999
MIB = 1 << 20
LINE_SECONDS = 10
# The shared memory and the simulated CUPTI's queue both come and go by some megabytes.
GROWTH_TOLERANCE_MIB = 8


def resident_mib(pid: int) -> Dict[str, float]:
    """Empty once the process has ended."""
    with contextlib.suppress(OSError):
        lines = map(str.split, Path(f"/proc/{pid}/status").read_text().splitlines())
        return {line[0][:-1]: int(line[1]) / 1024 for line in lines if "RSS" in line[0].upper()}
    return {}


def file_mib(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.glob("*.gpui")) / MIB


def watch(job: Started) -> Tuple[List[float], List[float]]:
    """Returns the job's resident memory and its recorder's, ten times a second."""
    wait_until(lambda: recorder_of(job.pid))
    recorder = recorder_of(job.pid)
    print("seconds  file MiB  resident MiB  of that, heap  the recorder's")
    start = time.monotonic()
    next_line = 1.0
    course, recorder_course = [], []
    while (memory := resident_mib(job.pid)) and (recorder_memory := resident_mib(recorder)):
        recorder_course.append(recorder_memory["VmRSS"])
        course.append(memory["VmRSS"])
        seconds = time.monotonic() - start
        if seconds >= next_line:
            next_line += LINE_SECONDS
            print(
                f"{seconds:7.0f}  {file_mib(job.folder):8.1f}  {memory['VmRSS']:12.1f}"
                f"  {memory['RssAnon']:13.1f}  {recorder_memory['VmRSS']:14.1f}",
                flush=True,
            )
        time.sleep(0.1)
    return course, recorder_course


def stays_level(whose: str, course: List[float]) -> bool:
    half = len(course) // 2
    early, late = statistics.median(course[half // 2:half]), statistics.median(course[half:])
    print(
        f"{whose} resident MiB: median {early:.1f} in the second quarter, {late:.1f} in the second "
        f"half; at most {max(course):.1f}"
    )
    return late <= early + GROWTH_TOLERANCE_MIB


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, required=True)
    steps = parser.parse_args().calls // (KERNELS + 1)
    with tempfile.TemporaryDirectory(prefix="gpui-soak-") as scratch:
        start = time.monotonic()
        with Started(
            [JOB, "--steps", steps, "--kernels", KERNELS, "--kernel-us", 0],
            Path(scratch) / "traces",
            {"GPUI_LEVEL": "full", "GPUI_MAX_MB": MAX_MB},
        ) as job:
            course, recorder_course = watch(job)
            run = job.finish()
        seconds = time.monotonic() - start
        size_mib = file_mib(run.folder)
        process = run.report()
    launches = run.account["launches"]
    print(f"{sum(process['calls'].values())} calls in {seconds:.0f} s, file {size_mib:.1f} MiB")
    print(
        f"launches: {launches} made, {process['calls']['launch']} counted, with "
        f"{process['gpu']['kernels']} kernels; {process['dropped']} events were overwritten"
    )
    checks = {
        "no warning": not run.stderr,
        "the file is within its bound": size_mib <= MAX_MB,
        "the counts are whole": process["calls"]["launch"] == process["gpu"]["kernels"] == launches,
        "the job's memory does not grow": stays_level("the job's", course),
        "nor does the recorder's": stays_level("the recorder's", recorder_course),
    }
    for promise, holds in checks.items():
        print(f"{'ok' if holds else 'FAILED'}: {promise}")
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
