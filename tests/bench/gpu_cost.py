"""What recording costs on an idle GPU, beside Nsight Systems, torch.profiler and CUPTI alone.

A round starts every job under every tool afresh, all on the same cores, and lets them run in short
turns while the others are stopped.
"""

import argparse
import importlib.util
import json
import random
import re
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Dict, List, Tuple

from tests.accuracy.cores import physical_cores
from tests.accuracy.record import progress
from tests.bench.gpu_table import Results, print_results
from tests.bench.workers import LEVELS, Worker
from tests.gpu.test_caffe import CAFFE, SOLVER
from tests.gpu.nsight import find_nsys
from tests.harness import BUILD, report, tool

GPU_WORK = str(BUILD / "tests" / "bench" / "gpu_work")
TORCH_WORK = [sys.executable, "-m", "tests.bench.torch_work"]
# One for each of PyTorch's two busy threads, and two for the driver's and the peers'.
CORES = 4

Jobs = Dict[str, Tuple[List[str], List[str]]]


def find_jobs(scratch: Path) -> Jobs:
    """Each job's command, and the tools that it runs under."""
    tools = ["bare", *LEVELS, *(["nsys"] if find_nsys() else [])]
    jobs = {mode: ([GPU_WORK, mode], [*tools, "cupti"]) for mode in ("launch", "graph", "start")}
    if importlib.util.find_spec("torchvision"):
        for model, batch in (("resnet18", "8"), ("resnet50", "64")):
            jobs[model] = ([*TORCH_WORK, model, batch], [*tools, "profiler"])
    if CAFFE and SOLVER:
        settings = re.sub(r"(?m)^(max_iter|display):.*\n", "", Path(SOLVER).read_text())
        (scratch / "solver").write_text(f"{settings}\nmax_iter: 1000000\ndisplay: 2\n")
        jobs["caffe"] = ([CAFFE, "train", "-solver", str(scratch / "solver")], tools)
    return jobs


def time_start(command: List[str], name: str, folder: Path, results: Results) -> None:
    worker = Worker(command, name, folder)
    while not (line := worker.read_line()).startswith("started "):
        pass
    worker.wait()
    for key, seconds in zip(("start", "first kernel"), line.split()[1:]):
        results[key][name].append(float(seconds))


def warm_up(worker: Worker) -> None:
    for _ in range(3):
        worker.next_progress()
    worker.stop()


def take_turns(workers: Dict[str, Worker], turns: int, seconds: float) -> Dict[str, float]:
    """The seconds of a step under each tool."""
    taken: Dict[str, List[Tuple[int, float]]] = defaultdict(list)
    for _ in range(turns):
        for name in random.sample(list(workers), len(workers)):
            taken[name].append(workers[name].run(seconds))
    return {name: sum(t for _, t in one) / sum(n for n, _ in one) for name, one in taken.items()}


def measure_sizes(folder: Path) -> Dict[str, float]:
    """The bytes of the trace and of its merge, for each launch."""
    (trace,) = folder.glob("*.gpui")
    merged = folder / "merged"
    tool("merge", "--force", trace, "-o", merged).check_returncode()
    launches = report(trace)[0]["calls"]["launch"]
    return {"trace": trace.stat().st_size / launches, "merged": merged.stat().st_size / launches}


def for_all(action: Callable[[Worker], None], workers: List[Worker]) -> None:
    with ThreadPoolExecutor(len(workers) or 1) as pool:
        list(pool.map(action, workers))


def run_round(jobs: Jobs, folder: Path, options: argparse.Namespace, results: Results) -> None:
    command, names = jobs.get("start", ([], []))
    for name in random.sample(names, len(names)):
        time_start(command, name, folder / "start" / name, results)
    workers = {
        job: {name: Worker(command, name, folder / job / name) for name in names}
        for job, (command, names) in jobs.items()
        if job != "start"
    }
    everyone = [worker for tools in workers.values() for worker in tools.values()]
    try:
        for_all(warm_up, everyone)
        for worker in everyone:
            worker.pin([core[0] for core in physical_cores()[-CORES:]])
        for job, tools in workers.items():
            for name, seconds in take_turns(tools, options.turns, options.seconds).items():
                results[job][name].append(seconds)
                results[f"{job} memory"][name].append(tools[name].resident_mb())
    finally:
        for_all(Worker.kill, everyone)
        for_all(Worker.wait, everyone)
    traced = [(job, level) for job in workers for level in LEVELS if level in workers[job]]
    with ThreadPoolExecutor() as pool:
        sizes = pool.map(lambda one: measure_sizes(folder.joinpath(*one)), traced)
        for (job, level), found in zip(traced, sizes):
            for key, value in found.items():
                results[f"{job} {key}"][level].append(value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--turns", type=int, default=3, help="of each job in a round")
    parser.add_argument("--seconds", type=float, default=0.2, help="of a turn")
    parser.add_argument("--only", metavar="JOB[,JOB]", default="")
    parser.add_argument("--save", type=Path, metavar="FILE", help="every round's values, as JSON")
    options = parser.parse_args()
    results: Results = defaultdict(lambda: defaultdict(list))
    for number in range(options.rounds):
        with tempfile.TemporaryDirectory(prefix="gpui-bench-") as scratch:
            jobs = find_jobs(Path(scratch))
            chosen = options.only.split(",") if options.only else list(jobs)
            if not set(chosen) <= set(jobs):
                parser.error(f"the jobs that can run here are {', '.join(jobs)}")
            run_round({job: jobs[job] for job in chosen}, Path(scratch), options, results)
        progress(f"round {number + 1} of {options.rounds}")
        if options.save:
            options.save.write_text(json.dumps(results) + "\n")
    print_results(results)


if __name__ == "__main__":
    main()
