"""Measures merge and report on synthetic traces: events a second, memory, and bytes a launch."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, List, Tuple

from tests.harness import BUILD, TOOL, Argument, clean_environment

GENERATOR = BUILD / "tests/bench/tool_traces"
MILLION = 1000000
EVENTS_IN_GIBIBYTE = 74 * MILLION
EXPORTS = [("perfetto", "events.json"), ("perfetto", "events.json.gz"), ("sqlite", "events.db"),
           ("csv", "events.csv"), ("folded", "stacks.folded")]


@dataclass
class Traces:
    folder: Path
    events: int
    launches: int


@dataclass
class Cost:
    wall_seconds: float
    cpu_seconds: float
    megabytes: float


def generate(folder: Path, events: int, processes: int, per_gpu: int = 8,
             level: str = "full") -> Traces:
    command = [str(word) for word in (GENERATOR, folder, events, processes, per_gpu, level)]
    made, launches = map(int, subprocess.check_output(command, env=clean_environment()).split())
    return Traces(folder, made, launches)


def measure(cores: Iterable[int], *arguments: Argument) -> Cost:
    start = time.monotonic()
    with subprocess.Popen([str(TOOL), *map(str, arguments)], env=clean_environment(),
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                          preexec_fn=lambda: os.sched_setaffinity(0, cores)) as process:
        messages = process.stderr.read() if process.stderr else b""
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise RuntimeError(f"{arguments[0]} failed: {messages.decode()}")
    return Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def print_row(traces: Traces, processes: int, per_gpu: int, level: str, rounds: int) -> None:
    merged = traces.folder.with_suffix(".gpui")
    commands: List[List[Argument]] = [
        ["merge", "--force", traces.folder, "-o", merged],
        ["report", traces.folder], ["report", merged]]
    cores = os.sched_getaffinity(0)
    row = f"{traces.events / MILLION:7.1f} {processes:5} {min(per_gpu, processes):5} {level:>5}"
    megabytes = 0.0
    for command in commands:
        on_one = [measure([max(cores)], *command) for _ in range(rounds)]
        on_all = [measure(cores, *command) for _ in range(rounds)]
        row += f"  {traces.events / min(cost.cpu_seconds for cost in on_one) / MILLION:6.1f}"
        row += f" {traces.events / min(cost.wall_seconds for cost in on_all) / MILLION:6.1f}"
        megabytes = max(megabytes, *(cost.megabytes for cost in on_one + on_all))
    plain = sum(path.stat().st_size for path in traces.folder.iterdir())
    print(f"{row}  {megabytes:6.0f}  {plain / traces.launches:6.1f} "
          f"{merged.stat().st_size / traces.launches:6.1f}", flush=True)
    merged.unlink()


def time_one_gibibyte(folder: Path, rounds: int) -> None:
    start = time.monotonic()
    traces = generate(folder, EVENTS_IN_GIBIBYTE, 1)
    size = sum(path.stat().st_size for path in folder.iterdir())
    print(f"{size / 2**30:.2f} GiB with {traces.events / MILLION:.0f} million events, "
          f"written in {time.monotonic() - start:.1f} s", flush=True)
    cores = os.sched_getaffinity(0)
    for _ in range(rounds):
        cost = measure(cores, "report", folder)
        print(f"report on {len(cores)} cores: {cost.wall_seconds:.2f} s, "
              f"{cost.cpu_seconds:.2f} s of CPU, {cost.megabytes:.0f} MB at the peak", flush=True)


def time_exports(folder: Path, events: int, rounds: int) -> None:
    generate(folder, events, 2)
    for form, name in EXPORTS:
        output = folder.with_name(name)
        costs = [measure([max(os.sched_getaffinity(0))], "export", "--force", "-f", form,
                         "-o", output, folder) for _ in range(rounds)]
        print(f"{name:16}{min(cost.cpu_seconds for cost in costs):6.2f} s of CPU, "
              f"{output.stat().st_size / MILLION:7.1f} MB, "
              f"{max(cost.megabytes for cost in costs):.0f} MB at the peak", flush=True)
        output.unlink()


def time_commands(folder: Path, events: int, rounds: int) -> None:
    few, many = events, 10 * events
    # Events, processes, processes on each GPU, and level.
    runs: List[Tuple[int, int, int, str]] = [
        (few, 2, 8, "light"), (few, 2, 8, "full"), (few, 8, 8, "full"), (few, 64, 8, "full"),
        (few, 64, 64, "full"), (many, 2, 8, "full"), (many, 64, 8, "full")]
    print("Million events a second: of CPU time on one core, and of wall time on all "
          f"{len(os.sched_getaffinity(0))}.\n")
    print("million   processes            merge         report     report merged    peak"
          "  bytes a launch")
    print(" events   all a GPU level" + "     one    all" * 3 + "      MB   trace merged")
    for count, processes, per_gpu, level in runs:
        traces = generate(folder, count, processes, per_gpu, level)
        print_row(traces, processes, per_gpu, level, rounds)
        shutil.rmtree(folder)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10 * MILLION,
                        help="in the short runs; the long ones have ten times as many")
    parser.add_argument("--quick", action="store_const", dest="events", const=MILLION // 4,
                        help="so few events that the figures are rough")
    parser.add_argument("--rounds", type=int, default=1, help="the best of this many counts")
    parser.add_argument("--gibibyte", action="store_true",
                        help="only time report on one trace of 1 GiB, on all cores")
    parser.add_argument("--exports", action="store_true", help="only time each export")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="gpui-bench-") as scratch:
        folder = Path(scratch) / "run"
        if options.exports:
            time_exports(folder, options.events, options.rounds)
        elif options.gibibyte:
            time_one_gibibyte(folder, options.rounds)
        else:
            time_commands(folder, options.events, options.rounds)
    return 0


if __name__ == "__main__":
    sys.exit(main())
