"""Runs jobs on the real GPU, bare or traced, and keeps their recordings on request."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Dict, List, Optional, Sequence

from tests.answers import check_pair
from tests.harness import (
    BUILD,
    LIBRARY,
    Argument,
    Json,
    ScratchTest,
    clean_environment,
    compare,
    share_blamed,
    tool,
)

PROGRAMS = Path(__file__).parent / "programs"
JOB = BUILD / "examples" / "job"
KEEP = os.environ.get("GPUI_TEST_KEEP")
SECONDS = float(os.environ.get("GPUI_TEST_SECONDS", "2"))
TIMEOUT_SECONDS = 180


def compile_program(source: str, folder: Path, *flags: str) -> Path:
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        raise unittest.SkipTest("nvcc is not installed")
    program = folder / Path(source).stem
    command = [nvcc, "-O2", "-g", "-arch=native", str(PROGRAMS / source), *flags]
    subprocess.run([*command, "-o", str(program)], check=True)
    return program


def start(
    command: Sequence[Argument],
    folder: Optional[Path],
    core: Optional[int] = None,
    **variables: str,
) -> "subprocess.Popen[str]":
    """Starts a command, traced into the folder if there is one. Most checks need every call."""
    environment: Dict[str, str] = {**clean_environment(), "GPUI_LEVEL": "full", **variables}
    if folder:
        environment.update(LD_PRELOAD=str(LIBRARY), GPUI_DIR=str(folder))
    pinning = [] if core is None else ["taskset", "-c", str(core)]
    return subprocess.Popen(
        [*pinning, *map(str, command)],
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process: "subprocess.Popen[str]", given: str = "") -> "subprocess.CompletedProcess[str]":
    try:
        out, errors = process.communicate(given, timeout=TIMEOUT_SECONDS)
    finally:
        process.kill()
    if process.returncode != 0:
        raise AssertionError(f"{process.args!r} ended with {process.returncode}: {errors[-2000:]}")
    return subprocess.CompletedProcess(process.args, 0, out, errors)


def print_figure(text: str) -> None:
    print(f"\n    figure: {text}", end=" ", flush=True)


class GpuTest(ScratchTest):
    @property
    def alone(self) -> Path:
        return self.scratch / "alone"

    @property
    def shared(self) -> Path:
        return self.scratch / "shared"

    def python(self, module: str, script: str, *arguments: str) -> List[Argument]:
        """The command for a script that needs this module."""
        if not importlib.util.find_spec(module):
            self.skipTest(f"{module} is not installed")
        return [sys.executable, PROGRAMS / script, *arguments]

    def keep(self, truth: Json) -> None:
        """With GPUI_TEST_KEEP, saves the test's runs, merged, beside what is known of them."""
        if KEEP:
            kept = Path(KEEP) / self._testMethodName[len("test_"):].replace("_", "-")
            kept.mkdir(parents=True, exist_ok=True)
            (kept / "truth.json").write_text(json.dumps(truth, indent=2) + "\n")
            for run in self.scratch.iterdir():
                if run.is_dir():
                    tool("merge", "--force", run, "-o", kept / f"{run.name}.gpui")

    def check_answer(self, truth: Json) -> Json:
        """Compares the two runs, against the job's own timing and the staged cause."""
        self.keep(truth)
        (pair,) = [pair for pair in compare(self.alone, self.shared) if pair["pid"] == truth["pid"]]
        blamed = share_blamed(pair, truth["cause"], truth["culprit_pid"]) if truth["cause"] else 0
        kernel = pair["kernels"][0]["baseline"] if pair["kernels"] else None
        print_figure(
            f"own {truth['slowdown']:.3f}x, compare {pair['slowdown']:.3f}x, "
            f"{blamed:.1%} on {truth['cause']}; alone, a step takes "
            f"{pair['baseline_steps']['seconds'] * 1e3:.2f} ms"
            + (f" and the top kernel {kernel['p50_seconds'] * 1e6:.1f} us" if kernel else "")
        )
        check_pair(self, pair, truth)
        return pair
