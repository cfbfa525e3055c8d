"""Starts the suite's programs, on all the cores, and speaks to them."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Dict, List, Optional

from tests.accuracy.processes import Process
from tests.harness import LIBRARY, clean_environment

ANSWER_SECONDS = 20
# Without this, JAX takes most of the GPU's memory.
SETTINGS = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "HF_HUB_OFFLINE": "1"}


def python(module: str, *arguments: str) -> List[str]:
    return [sys.executable, "-m", f"tests.one_run.programs.{module}", *arguments]


def tracing(folder: Path, level: str) -> Dict[str, str]:
    return {"LD_PRELOAD": str(LIBRARY), "GPUI_DIR": str(folder), "GPUI_LEVEL": level}


def spawn(
    owner: contextlib.ExitStack,
    name: str,
    command: List[str],
    extra: Optional[Dict[str, str]] = None,
) -> Process:
    """From the main thread only, since a process dies with the thread that started it."""
    environment = {**clean_environment(), **SETTINGS, **(extra or {})}
    process = Process(name, command, environment, list(os.sched_getaffinity(0)))
    owner.callback(process.kill)
    return process


def ask(process: Process, line: str, answer: str, extra_seconds: float = 0) -> str:
    """Returns what follows the answer's first word."""
    assert process.child.stdin
    process.child.stdin.write(f"{line}\n".encode())
    return process.read_line(answer, ANSWER_SECONDS + extra_seconds)[len(answer):]
