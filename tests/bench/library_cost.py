"""What the library costs with no GPU: a wrapped call, and a process that never touches CUDA."""

import argparse
import os
import subprocess
import tempfile
import time
from typing import Dict, List, Tuple

from tests.bench.figures import added, figure, print_table
from tests.harness import BUILD, LIBRARY, clean_environment

PROGRAMS = BUILD / "tests" / "bench"
THREADS = (1, 2, 4, 16)
MOST_CLOCK_PAIRS = 3
MOST_IDLE_MS = 1


def environment(folder: str) -> Dict[str, str]:
    """With no folder, bare. Over this driver there is no CUPTI, so the levels are the same."""
    traced = {"LD_PRELOAD": str(LIBRARY), "GPUI_DIR": folder, "GPUI_LEVEL": "light"}
    variables = {**clean_environment(), "LD_LIBRARY_PATH": str(PROGRAMS / "idle")}
    return {**variables, **traced} if folder else variables


def time_call(threads: int, calls: int, folder: str) -> Tuple[float, float]:
    command = [str(PROGRAMS / "call_cost"), str(threads), str(calls // threads)]
    call_ns, clock_ns = subprocess.check_output(command, env=environment(folder)).split()
    return float(call_ns), float(clock_ns)


def time_idle_process(count: int, folder: str) -> float:
    variables = environment(folder)
    start = time.perf_counter()
    for _ in range(count):
        os.waitpid(os.posix_spawnp("true", ["true"], variables), 0)
    return (time.perf_counter() - start) / count


def call_row(threads: int, rounds: int, calls: int) -> List[str]:
    costs_ns, ratios = [], []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory(prefix="gpui-bench-") as folder:
            bare_ns, clock_ns = time_call(threads, calls, "")
            costs_ns.append(time_call(threads, calls, folder)[0] - bare_ns)
            ratios.append(costs_ns[-1] / clock_ns)
            if not os.listdir(folder):
                raise SystemExit("the traced run left no trace, so it was not traced")
    ratio = figure(ratios)
    return [
        f"a launch, on {threads} thread{'s' * (threads > 1)}",
        figure(costs_ns).text(" ns", 0),
        ratio.text("", 2),
        f"{MOST_CLOCK_PAIRS}: {ratio.against(MOST_CLOCK_PAIRS)}",
    ]


def idle_row(rounds: int, count: int) -> List[str]:
    with tempfile.TemporaryDirectory(prefix="gpui-bench-") as folder:
        times = [[time_idle_process(count, one) for one in (folder, "")] for _ in range(rounds)]
    cost = added([traced for traced, _ in times], [bare for _, bare in times], 1e3)
    verdict = f"{MOST_IDLE_MS} ms: {cost.against(MOST_IDLE_MS)}"
    return ["a process with no CUDA", cost.text(" ms", 2), "", verdict]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--calls", type=int, default=3200000, help="in a round, of all threads")
    parser.add_argument("--processes", type=int, default=100, help="in a round")
    options = parser.parse_args()
    print_table(
        [
            ["", "added", "in pairs of clock reads", "target"],
            *(call_row(threads, options.rounds, options.calls) for threads in THREADS),
            idle_row(options.rounds, options.processes),
        ]
    )


if __name__ == "__main__":
    main()
