"""Measures the CPU time, the memory and the writes of `record --host` on a crowded host.

With a GPU, also what it adds to a job's launches.
"""

import argparse
import os
import random
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Dict, List, NamedTuple

from tests import trace_format as layout
from tests.bench.figures import Figure, added_percent
from tests.bench.gpu_jobs import GPU_WORK, warm_up
from tests.bench.sampler_cost import CROWDS, crowded, has_real_driver
from tests.bench.workers import Worker
from tests.e2e.service import children_of, host_recorder
from tests.e2e.support import Settings

MOST_PERCENT, MOST_MB, MOST_MB_A_DAY = 1, 50, 100
DAY_SECONDS = 86400
TURN_SECONDS = 0.2


class Reading(NamedTuple):
    seconds: float
    used_seconds: float
    stored_bytes: int  # of records, since a file grows by 32 KiB at a time
    dirtied_bytes: int  # pages that the kernel has to write back


def figure(pid: int, name: str, key: str) -> int:
    return int(Path(f"/proc/{pid}/{name}").read_text().split(f"\n{key}:")[1].split()[0])


def read(pids: List[int], folder: Path) -> Reading:
    tasks = [task for pid in pids for task in Path(f"/proc/{pid}/task").iterdir()]
    traces = [path.read_bytes() for path in folder.glob("*.gpui")]
    return Reading(
        time.monotonic(),
        sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9,
        sum(layout.chunk_header(trace, at, trace[8])[1]
            for trace in traces for at, _ in layout.places(trace)),
        sum(figure(pid, "io", "write_bytes") for pid in pids),
    )


def print_row(name: str, pids: List[int], start: Reading, end: Reading) -> bool:
    seconds, used, stored, dirtied = (after - before for before, after in zip(start, end))
    percent, daily_mb = 100 * used / seconds, stored / seconds * DAY_SECONDS / 1e6
    peak_mb = sum(figure(pid, "status", "VmHWM") for pid in pids) * 1024 / 1e6
    print(f"{name:24}{percent:10.3f}%{peak_mb:10.1f}{daily_mb:16.1f}"
          f"{dirtied / seconds * DAY_SECONDS / 1e6:18.1f}", flush=True)
    return percent < MOST_PERCENT and peak_mb < MOST_MB and daily_mb < MOST_MB_A_DAY


def added_to_job(pids: List[int], folder: Path, pairs: int) -> Figure:
    """The service is stopped in every other turn. It then makes up its round, so this errs high."""
    job = Worker([GPU_WORK, "launch"], "bare", folder)
    times: Dict[int, List[float]] = {signal.SIGCONT: [], signal.SIGSTOP: []}
    try:
        warm_up(job)
        for _ in range(pairs):
            for state in random.sample(list(times), 2):
                send(pids, state)
                launches, seconds = job.run(TURN_SECONDS)
                times[state].append(seconds / launches)
    finally:
        send(pids, signal.SIGCONT)
        job.kill()
        job.wait()
    return added_percent(times[signal.SIGCONT], times[signal.SIGSTOP])


def send(pids: List[int], number: int) -> None:
    for pid in pids:
        os.kill(pid, number)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--settle", type=float, default=10, help="seconds before the measuring")
    parser.add_argument("--seconds", type=float, default=70, help="its length, for each crowd")
    parser.add_argument("--crowd", type=int, choices=range(len(CROWDS)), help="only this one")
    parser.add_argument("--pairs", type=int, default=60, help="of a job's turns, with a GPU")
    options = parser.parse_args()
    real = has_real_driver()
    settings: Settings = {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH")} if real else {
        "SIM_GPUS": 8}
    print(f"{'Real' if real else 'Simulated'} driver, {os.cpu_count()} cores, 2,000 threads.")
    print(f"{'':24}{'of a core':>11}{'peak MB':>10}{'stored MB/day':>16}{'written MB/day':>18}")
    met = True
    for crowd in CROWDS if options.crowd is None else [CROWDS[options.crowd]]:
        with crowded(crowd), tempfile.TemporaryDirectory(prefix="gpui-bench-") as scratch:
            folder = Path(scratch, "traces")
            with host_recorder(folder, "--keep", "7d", "--max-mb", 10000,
                               ending=signal.SIGTERM, **settings) as service:
                pids = [service.pid, *children_of(service.pid)]
                time.sleep(options.settle)
                start = read(pids, folder)
                time.sleep(options.seconds)
                met &= print_row(crowd.name, pids, start, read(pids, folder))
                if real:
                    added = added_to_job(pids, Path(scratch, "job"), options.pairs)
                    print(f"  added to a launch: {added.text('%', 2, '+')}", flush=True)
    print(f"Under {MOST_PERCENT}% of a core, {MOST_MB} MB, and {MOST_MB_A_DAY} MB stored a day: "
          f"{'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
