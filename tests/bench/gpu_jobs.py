"""The jobs of the GPU benchmark, each started once under every tool."""

import importlib.util
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Dict, List, Tuple

from tests.bench.auto_turns import Switched
from tests.bench.workers import LEVELS, Worker
from tests.gpu.nsight import find_nsys
from tests.gpu.test_caffe import CAFFE, SOLVER
from tests.harness import BUILD

GPU_WORK = str(BUILD / "tests" / "bench" / "gpu_work")
TORCH_WORK = [sys.executable, "-m", "tests.bench.torch_work"]
LANGUAGE_WORK = [sys.executable, "-m", "tests.bench.language_work"]


def find_jobs(scratch: Path) -> Dict[str, Tuple[List[str], List[str]]]:
    """Each job's command, and the tools that it runs under beside the level auto."""
    tools = ["bare", *LEVELS, *(["nsys"] if find_nsys() else [])]
    jobs = {mode: ([GPU_WORK, mode], [*tools, "cupti"]) for mode in ("launch", "graph")}
    if importlib.util.find_spec("torchvision"):
        for model, batch in (("resnet18", "8"), ("resnet50", "64")):
            jobs[model] = ([*TORCH_WORK, model, batch], [*tools, "profiler"])
        jobs["decode"] = ([*LANGUAGE_WORK, "decode"], [*tools, "profiler"])
        jobs.update({name: ([*LANGUAGE_WORK, name], []) for name in ("serve", "trainer")})
    if CAFFE and SOLVER:
        settings = re.sub(r"(?m)^(max_iter|display):.*\n", "", Path(SOLVER).read_text())
        (scratch / "solver").write_text(f"{settings}\nmax_iter: 1000000\ndisplay: 1\n")
        jobs["caffe"] = ([CAFFE, "train", "-solver", str(scratch / "solver")], tools)
    return jobs


def start_workers(folder: Path, chosen: List[str]) -> Dict[str, Dict[str, Worker]]:
    jobs = find_jobs(folder)
    for name in set(chosen) - set(jobs):
        print(f"{name} is left out: it is unknown, or its program is missing", file=sys.stderr)
    return {
        name: {
            "auto": Switched(jobs[name][0], folder / name / "auto"),
            **{tool: Worker(jobs[name][0], tool, folder / name / tool) for tool in jobs[name][1]},
        }
        for name in chosen if name in jobs
    }


def warm_up(worker: Worker) -> None:
    for _ in range(3):
        worker.next_progress()
    worker.stop()


def for_all(action: Callable[[Worker], None], workers: List[Worker]) -> None:
    with ThreadPoolExecutor(len(workers) or 1) as pool:
        list(pool.map(action, workers))
