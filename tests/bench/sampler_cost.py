"""Measures the CPU time of the recorder, and of the thread in the job, on a crowded host."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Dict, Iterator, List, NamedTuple

from tests.e2e.support import JOB, environment
from tests.harness import BUILD, LIBRARY, clean_environment, library_threads, recorder_of

THREADS = ["gpui-recorder", "gpui-sampler", "gpui-nvml", "gpui-cupti"]
TARGET_PERCENT = 1.0
STEP = ["--kernels", "10", "--kernel-us", "1000"]


class Crowd(NamedTuple):
    name: str
    processes: int
    threads_each: int
    state: str


CROWDS = [
    Crowd("200 processes, asleep", 200, 10, "asleep"),
    Crowd("200 processes, waking", 200, 10, "waking"),
    Crowd("one process, waking", 1, 2000, "waking"),
]


class Look(NamedTuple):
    seconds: float
    used_seconds: Dict[str, float]


def has_real_driver() -> bool:
    probe = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    return subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode == 0


@contextlib.contextmanager
def crowded(crowd: Crowd) -> Iterator[None]:
    command = [str(BUILD / "tests/bench/crowd"), *map(str, crowd[1:])]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        if process.stdout.read(crowd.processes) != b"." * crowd.processes:
            sys.exit("this host does not allow 2,000 more threads")
        yield


@contextlib.contextmanager
def traced_job(real: bool, core: int) -> Iterator[int]:
    """The pid of a job that is bound to one core, from when the library starts its threads."""
    with tempfile.TemporaryDirectory(prefix="gpui-bench-") as folder:
        if real:
            command = [str(BUILD / "examples/job"), *STEP, "--seconds", "3600"]
            variables = {**clean_environment(), "LD_PRELOAD": str(LIBRARY), "GPUI_DIR": folder}
        else:  # the simulated driver cannot run the example's kernel
            command = [str(JOB), *STEP, "--steps", "1000000"]
            variables = environment({"GPUI_DIR": folder, "GPUI_OPENING": None})
        command = ["taskset", "-c", str(core), *command]
        with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL) as job:
            try:
                while not library_threads(job.pid):
                    if job.poll() is not None:
                        sys.exit("the job ended early")
                    time.sleep(0.01)
                yield job.pid
            finally:
                job.kill()


def all_threads(pid: int) -> Dict[str, int]:
    return {**library_threads(pid), **library_threads(recorder_of(pid))}


def look(pid: int) -> Look:
    used = {
        name: int(Path(f"/proc/{tid}/task/{tid}/schedstat").read_text().split()[0]) / 1e9
        for name, tid in all_threads(pid).items()
    }
    if not used:
        sys.exit("the job ended early")
    return Look(time.monotonic(), used)


def print_row(crowd: Crowd, stretch: str, start: Look, end: Look) -> float:
    """Returns the sum."""
    percents = [
        100 * (end.used_seconds.get(name, 0) - start.used_seconds.get(name, 0))
        / (end.seconds - start.seconds)
        for name in THREADS
    ]
    cells = "".join(f"{percent:13.3f}%" for percent in [*percents, sum(percents)])
    print(f"{crowd.name:24}{stretch:16}{cells}", flush=True)
    return sum(percents)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--settle", type=float, default=6, help="seconds before the steady stretch")
    parser.add_argument("--seconds", type=float, default=10, help="its length, for each crowd")
    options = parser.parse_args()
    real = has_real_driver()
    core = max(os.sched_getaffinity(0))
    print(f"{'Real' if real else 'Simulated'} driver, {os.cpu_count()} cores. Of one core:")
    print(" " * 40 + "".join(f"{name:>14}" for name in [*THREADS, "all"]))
    steady: List[float] = []
    for crowd in CROWDS:
        with crowded(crowd), traced_job(real, core) as pid:
            start = Look(time.monotonic(), {})
            time.sleep(options.settle)
            settled = look(pid)
            time.sleep(options.seconds)
            end = look(pid)
            cores = {name: os.sched_getaffinity(tid) for name, tid in all_threads(pid).items()}
        steady.append(print_row(crowd, "steady", settled, end))
        print_row(crowd, "from the start", start, end)
    for name, allowed in cores.items():
        print(f"With the job on core {core}, {name} may use {','.join(map(str, sorted(allowed)))}")
    met = max(steady) < TARGET_PERCENT
    print(f"Steady and under {TARGET_PERCENT:g}% in all: {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
