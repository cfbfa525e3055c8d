"""What recording costs on an idle GPU, beside Nsight Systems, torch.profiler and CUPTI alone.

The level auto is timed inside one process, once its opening is spent.
"""

import argparse
import json
import sys
import tempfile
import time
import traceback
from pathlib import Path
from typing import Dict, List, NamedTuple

from tests.bench import other_tools
from tests.bench.auto_turns import Switched
from tests.bench.figures import Figure, added, print_table
from tests.bench.gpu_jobs import for_all, start_workers, warm_up
from tests.bench.workers import Worker
from tests.trace_format import chunks
from tests.windows import CUPTI_STAYED, FLAGS_AT, counted_calls, header_field, windows

MOST_OF_NSYS = 0.02
MOST_P99_PERCENT = 2
MOST_MB_AN_HOUR = 50


class Job(NamedTuple):
    title: str
    most_percent: float
    time_share: float


JOBS = {
    "launch": Job("a launch", 0, 0.04),
    "graph": Job("a graph of 500 nodes", 0.5, 0.03),
    "caffe": Job("Caffe", 1, 0.08),
    "resnet18": Job("ResNet-18 at batch 8", 1, 0.17),
    "decode": Job("decoding", 1, 0.18),
    "resnet50": Job("ResNet-50 at batch 64", 0.5, 0.24),
    "serve": Job("a server's p99", 0, 0.17),
    "trainer": Job("a Trainer", 0, 0.09),
}


def verdict(value: Figure, unit: str, most: float, digits: int = 2) -> List[str]:
    return [value.text(unit, digits, "+"), f"{most}{unit}: {value.against(most)}"]


def committed_bytes(trace: bytes) -> int:
    return sum(chunk.records[-1].end - chunk.at for chunk in chunks(trace) if chunk.records)


def size_row(worker: Switched, seconds: float) -> List[str]:
    """After the first fifth, in which names are still new."""
    worker.resume()
    marks = []
    for share in (0.2, 0.8):
        until = time.monotonic() + share * seconds
        while time.monotonic() < until:
            steps, _ = worker.next_progress()
        marks.append((worker.trace.read_bytes(), time.monotonic(), steps))
    worker.stop()
    sizes = [committed_bytes(trace) for trace, _, _ in marks]
    passed = marks[1][1] - marks[0][1]
    rate = (sizes[1] - sizes[0]) / passed * 3600 / 1e6
    met = "met" if rate <= MOST_MB_AN_HOUR else "missed"
    return [f"{passed / (marks[1][2] - marks[0][2]) * 1e3:.4g} ms", f"{rate:.0f} MB an hour",
            f"{MOST_MB_AN_HOUR}: {met}", "", f"{len(windows(worker.trace))} in all"]


def auto_cells(name: str, ours: Worker, seconds: float, peers: other_tools.Times) -> List[str]:
    assert isinstance(ours, Switched)
    if name == "trainer":
        return size_row(ours, seconds)
    turns = ours.take_turns(seconds, JOBS[name].most_percent / 3)
    if not sum(counted_calls(ours.trace)):
        raise SystemExit(f"{name}: the library counted no call")
    if header_field(ours.trace, "<I", FLAGS_AT)[0] & CUPTI_STAYED:
        raise SystemExit(f"{name}: CUPTI stayed, and slows the turns without the library too")
    (ours.folder.parent / "turns.json").write_text(json.dumps(turns.pairs))
    step, total = turns.step_seconds(), turns.total_percent()
    told = sum(one.cost_ns for one in turns.windows) / max(1, len(turns.windows)) / 1e6
    window = turns.window_seconds()
    parts = [turns.counting_percent().text("%", 2, "+"),
             f"{len(turns.windows)} of {window.mean * 1e3:.0f} ± {window.margin * 1e3:.0f} ms; "
             f"told {told:.0f}"]
    if name == "serve":
        tail = verdict(turns.p99_percent(), "%", MOST_P99_PERCENT)
        return [f"{step * 1e3:.4g} ms", *tail, *parts]
    if name != "launch":
        return [f"{step * 1e3:.4g} ms", *verdict(total, "%", JOBS[name].most_percent), *parts]
    cost = Figure(total.mean * step * 1e7, total.margin * step * 1e7)
    if "nsys" not in peers:
        return [f"{step * 1e9:.0f} ns", cost.text(" ns", 0, "+"), "", *parts]
    nsys = added(peers["nsys"], peers["bare"], 1e9)
    share = Figure(cost.mean / nsys.mean, cost.margin / nsys.mean)
    return [f"{step * 1e9:.0f} ns", f"{cost.text(' ns', 0, '+')}, {share.text('', 3)} of Nsight's",
            f"{MOST_OF_NSYS}: {share.against(MOST_OF_NSYS)}", *parts]


def other_rows(name: str, workers: Dict[str, Worker], times: other_tools.Times) -> List[List[str]]:
    if not times:
        return []
    rows = [[JOBS[name].title, *other_tools.cost_cells(times, name == "launch")]]
    if name == "launch":
        rows.append(["  its memory", *other_tools.memory_cells(workers)])
    if name in ("caffe", "resnet18"):
        rows.append(["  bytes a launch: traced; merged", *other_tools.size_cells(workers)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="for all of auto's turns")
    parser.add_argument("--peer-turns", type=int, default=12)
    parser.add_argument("--only", metavar="JOB[,JOB]", default=",".join(JOBS))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for traces and the turns' times")
    options = parser.parse_args()
    rows = [["", "bare", "auto", "target", "between windows", "windows, and the cost of each"]]
    others, failed = [["", *other_tools.TOOLS.values()]], False
    with tempfile.TemporaryDirectory(prefix="gpui-bench-") as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        workers = start_workers(folder, options.only.split(","))
        everyone = [worker for tools in workers.values() for worker in tools.values()]
        try:
            for_all(try_warm_up, everyone)
            shares = sum(JOBS[name].time_share for name in workers)
            for name, tools in workers.items():
                try:
                    times = other_tools.take_turns(tools, options.peer_turns)
                    others += other_rows(name, tools, times)
                    seconds = options.seconds * JOBS[name].time_share / shares
                    rows.append([JOBS[name].title,
                                 *auto_cells(name, tools["auto"], seconds, times)])
                    print(" | ".join(rows[-1]), file=sys.stderr, flush=True)
                except (Exception, SystemExit):  # the other jobs' figures are still wanted
                    traceback.print_exc()
                    failed = True
                for_all(Worker.kill, list(tools.values()))
        finally:
            for_all(Worker.kill, everyone)
            print_table(rows)
            print_table(others)
            for_all(Worker.wait, everyone)
    sys.exit(failed)


def try_warm_up(worker: Worker) -> None:
    try:
        warm_up(worker)
    except SystemExit as error:
        print(error, file=sys.stderr)


if __name__ == "__main__":
    main()
