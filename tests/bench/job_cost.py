"""What a job on an idle GPU pays for this library, and for another build of it.

Launches are timed in turns of some 10 ms on one core, since a host's speed drifts within a second.
"""

import argparse
import contextlib
import os
import random
import signal
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Dict, Iterator, List

from tests.bench.figures import added, figure, print_table
from tests.harness import BUILD, LIBRARY, clean_environment, recorder_of

Variables = Dict[str, str]
# By what is measured, then by tool: one value for each process.
Results = Dict[str, Dict[str, List[float]]]

# Long enough for the samplers and NVML to have started.
SETTLE_SECONDS = 0.6
IDLE_PROCESSES = 20


class Job:
    def __init__(self, variables: Variables, folder: str) -> None:
        self.process = subprocess.Popen(
            [BUILD / "tests/bench/job_cost"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            env={**variables, "GPUI_DIR": tempfile.mkdtemp(dir=folder)}, text=True,
        )

    def figures(self) -> List[float]:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise SystemExit("the job ended early")
        return list(map(float, line.split()))

    def ask(self, request: str) -> List[float]:
        """It runs only meanwhile, and so do its samplers."""
        self.process.send_signal(signal.SIGCONT)
        print(request, file=self.process.stdin, flush=True)
        figures = self.figures()
        self.process.send_signal(signal.SIGSTOP)
        return figures


@contextlib.contextmanager
def started(variables: Variables, folder: str) -> Iterator[Job]:
    job = Job(variables, folder)
    with job.process:
        try:
            yield job
        finally:
            job.process.kill()


def status_of(pid: int, key: str) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"\n{key}:")[1].split()[0])


def note_size(job: Job, tool: str, results: Results) -> None:
    pid = job.process.pid
    results["threads"][tool].append(status_of(pid, "Threads"))
    results["address space, MB"][tool].append(status_of(pid, "VmSize") * 1024 / 1e6)
    recorder = recorder_of(pid)
    results["its recorder's memory, MB"][tool].append(
        status_of(recorder, "VmRSS") * 1024 / 1e6 if recorder else 0)


def time_turns(
    tools: Dict[str, Variables], folder: str, options: argparse.Namespace, results: Results
) -> None:
    with contextlib.ExitStack() as stack:
        jobs = [
            (tool, stack.enter_context(started(variables, folder)))
            for _ in range(options.processes) for tool, variables in tools.items()
        ]
        for _, job in jobs:
            job.figures()
        time.sleep(SETTLE_SECONDS)
        for tool, job in jobs:
            note_size(job, tool, results)
            os.sched_setaffinity(job.process.pid, {max(os.sched_getaffinity(0))})
            job.ask("launch 2")
        turns = defaultdict(list)
        for _ in range(options.turns):
            for _, job in random.sample(jobs, len(jobs)):
                turns[job].append(job.ask("launch 1"))
        for tool, job in jobs:
            hooked, direct, _ = (statistics.fmean(column) for column in zip(*turns[job]))
            results["a launch, ns"][tool].append(hooked)
            results["of that, in the hooks, ns"][tool].append(hooked - direct)
            median_ms, longest_ms = job.ask(f"fork {options.fork_ms}")
            results["a fork, ms"][tool].append(median_ms)
            results["a process's longest fork, ms"][tool].append(longest_ms)


def time_starts(
    tools: Dict[str, Variables], folder: str, options: argparse.Namespace, results: Results
) -> None:
    """One job at a time, never stopped, so that what its samplers do at first falls on it."""
    for _ in range(options.starts):
        for tool in random.sample(list(tools), len(tools)):
            with started(tools[tool], folder) as job:
                init_ms, kernel_ms = job.figures()
                mean_ns, _, median_ns = job.ask(f"launch {options.first_batches}")
            results["cuInit, ms"][tool].append(init_ms)
            results["from then to the first kernel, ms"][tool].append(kernel_ms)
            results["the first launches' mean over their median, ns"][tool].append(
                mean_ns - median_ns)


def time_no_cuda(tools: Dict[str, Variables], rounds: int, results: Results) -> None:
    for _ in range(rounds):
        seconds = defaultdict(list)
        for tool in [*tools] * IDLE_PROCESSES:
            start = time.perf_counter()
            os.waitpid(os.posix_spawnp("true", ["true"], tools[tool]), 0)
            seconds[tool].append(time.perf_counter() - start)
        for tool in tools:
            results["a process with no CUDA, µs"][tool].append(
                statistics.median(seconds[tool]) * 1e6)


def print_results(tools: List[str], results: Results) -> None:
    rows = [["added to", *tools]]
    for title, values in results.items():
        digits = 2 if title.endswith("ms") else 0
        bare = values["bare"]
        rows.append([title, figure(bare).text("", digits)] + [
            added(values[tool], bare).text("", digits, "+") if tool in values else ""
            for tool in tools[1:]
        ])
    print_table(rows)
    results.clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--other", type=Path, metavar="LIBRARY", help="another libgpuinterpose.so")
    parser.add_argument("--processes", type=int, default=6, help="under each tool")
    parser.add_argument("--turns", type=int, default=30, help="of each process")
    parser.add_argument("--fork-ms", type=int, default=60, help="for which each process forks")
    parser.add_argument("--starts", type=int, default=3, help="under each tool, one at a time")
    parser.add_argument("--first-batches", type=int, default=50, help="after such a start")
    options = parser.parse_args()
    tools = {"bare": clean_environment()}
    for prefix, library in [("", LIBRARY), ("other, ", options.other)]:
        for level in ("light", "full") if library else ():
            tools[prefix + level] = {
                **tools["bare"], "LD_PRELOAD": str(library.resolve()), "GPUI_LEVEL": level}
    results: Results = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory(prefix="gpui-bench-") as folder:
        time_turns(tools, folder, options, results)
        print_results(list(tools), results)
        time_starts(tools, folder, options, results)
        time_no_cuda(tools, 2 * options.processes, results)
        print_results(list(tools), results)


if __name__ == "__main__":
    main()
