"""Stages shortages of GPU memory, and loops that take the driver: FOLDER [SECONDS].

Each scene leaves run.gpui and truth.json. A job takes a slow turn, and then one undisturbed.
"""

import json
import os
import resource
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Dict, List, NamedTuple, Optional

from tests.gpu.support import start
from tests.harness import Json, tool

DRIVER = [sys.executable, "-S", "-m", "tests.gpu.programs.memory_driver"]
TORCH = [sys.executable, "-m", "tests.gpu.programs.memory_torch"]
SLOW_SECONDS = 1.0
QUIET_SECONDS = 0.4
# Or else a small tensor takes a part of a large block, which then cannot be freed.
WHOLE_BLOCKS = {"PYTORCH_CUDA_ALLOC_CONF": "max_split_size_mb:64"}


class Scene(NamedTuple):
    name: str
    command: List[str]
    room_gib: Optional[float]  # None: the holders have only their contexts
    cause: Optional[str] = "gpu-memory"
    dies: bool = False
    holders: int = 1
    variables: Dict[str, str] = {}


SCENES = [
    Scene("dies-with-no-context", [*DRIVER, "start"], 0.2, dies=True),
    Scene("aborts", [*DRIVER, "leak"], 7, dies=True),
    Scene("control-leaks", [*DRIVER, "leak"], None, cause=None, dies=True),
    Scene("retries", [*TORCH, "streams"], 7),
    Scene("offloads", [*TORCH, "offloading"], 3.5),
    Scene("retries-expandable", [*TORCH, "streams"], 7,
          variables={"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}),
    Scene("dies", [*TORCH, "too_large"], 7, dies=True),
    Scene("retries-two-holders", [*TORCH, "running_ahead"], 7, holders=2, variables=WHOLE_BLOCKS),
    Scene("retries-light", [*TORCH, "running_ahead"], 7,
          variables={**WHOLE_BLOCKS, "GPUI_LEVEL": "light"}),
    Scene("control-pool", [*TORCH, "streams"], 7, cause=None,
          variables={"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"}),
    Scene("control-probes", [*TORCH, "probing"], 7, cause=None),
    Scene("retries-cupy", [*TORCH, "cupy_streams"], 7),
]

# By name: the script, for how long it runs, and whether it takes the driver.
LOOPS = {
    "tight": ("while :; do nvidia-smi; done", 1.5, True),
    "pausing": ("while :; do sh -c 'nvidia-smi | grep MiB'; sleep 0.1; done", 2, True),
    "programs": (f"while :; do {shlex.join([*DRIVER, 'start'])}; done", 2.5, True),
    "poller": ("exec nvidia-smi -lms 10", 2, True),
    "control": ("while :; do ls -R /usr/include; done", 1, False),
}


def tell(process: "subprocess.Popen[str]", line: object) -> Json:
    """Its answer; empty if it has ended."""
    assert process.stdin and process.stdout
    if line is not None:
        print(line, file=process.stdin, flush=True)
    return dict(json.loads(process.stdout.readline() or "{}"))


class Stage:
    def __init__(self, scratch: Path, kept: Path, pool: ThreadPoolExecutor) -> None:
        self.scratch, self.kept, self.pool = scratch, kept, pool
        self.holders = [start([*DRIVER, "hold"], None) for _ in range(2)]
        # PyTorch takes seconds to import, so all do that at once.
        self.waiting = {scene.name: self.start(scene) for scene in SCENES
                        if scene.command[:-1] == TORCH}
        for holder in self.holders:
            tell(holder, None)

    def start(self, scene: Scene) -> "subprocess.Popen[str]":
        return start(scene.command, self.scratch / scene.name, None, **scene.variables)

    def keep(self, name: str, job: "subprocess.Popen[str]", truth: Json) -> None:
        errors = job.communicate(timeout=10)[1]
        truth.update(pid=job.pid, status=job.returncode)
        print(name, truth, errors[-300:], flush=True)
        (self.kept / name).mkdir(parents=True, exist_ok=True)
        (self.kept / name / "truth.json").write_text(json.dumps(truth, indent=2) + "\n")
        self.pool.submit(self.merge, name)

    def merge(self, name: str) -> None:
        time.sleep(0.5)  # the recorder of a job that aborted finishes by itself
        tool("merge", "--force", self.scratch / name, "-o", self.kept / name / "run.gpui")

    def play(self, scene: Scene) -> None:
        rooms = [30, scene.room_gib][-scene.holders:] if scene.room_gib else []
        held = {one.pid: tell(one, room)["bytes"] for one, room in zip(self.holders, rooms)}
        job = self.waiting.pop(scene.name, None) or self.start(scene)
        tell(job, None)
        slow = tell(job, SLOW_SECONDS) if scene.command[:-1] == TORCH else {}
        if not slow:
            job.wait(timeout=10)
            time.sleep(0.1)
        for holder in self.holders:
            tell(holder, "")
        quiet = tell(job, QUIET_SECONDS) if slow else {}
        self.keep(scene.name, job, {"cause": scene.cause, "held_bytes": held, "dies": scene.dies,
                                    "slow": slow, "quiet": quiet})

    def play_loops(self) -> None:
        job = self.start(Scene("loops", [*DRIVER, "churn"], None))
        tell(job, None)
        quiet, turns = [tell(job, QUIET_SECONDS)], {}
        for name, (script, seconds, takes_driver) in LOOPS.items():
            with subprocess.Popen(["sh", "-c", script], stdout=subprocess.DEVNULL,
                                  preexec_fn=os.setpgrp) as loop:
                try:
                    turns[name] = {**tell(job, seconds), "pid": loop.pid, "takes": takes_driver}
                finally:
                    os.killpg(loop.pid, signal.SIGKILL)
            tell(job, 0.15)  # while the last child ends
            quiet.append(tell(job, 0.2))
        self.keep("loops", job, {"cause": "driver-lock", "quiet": quiet, "loops": turns})

    def close(self) -> None:
        for process in [*self.holders, *self.waiting.values()]:
            with process:
                process.kill()


def stage_all(kept: Path, limit_seconds: float) -> None:
    """Leaves out the scenes that would begin after the limit."""
    deadline = time.monotonic() + limit_seconds
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        stage = Stage(Path(scratch), kept, pool)
        try:
            for scene in SCENES:
                try:
                    if time.monotonic() < deadline:
                        stage.play(scene)
                except (OSError, KeyError, subprocess.TimeoutExpired) as error:
                    print(scene.name, "could not be staged:", repr(error), flush=True)
                if scene.name == "offloads":  # the imports are over, and time is left
                    stage.play_loops()
        finally:
            stage.close()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *unused: sys.exit(1))  # so that no loop is left running
    stage_all(Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 300)
