"""Runs a program under Nsight Systems."""

import re
import shutil
import subprocess
import unittest
from pathlib import Path
from typing import NamedTuple, Optional, Sequence

from tests.harness import Argument, clean_environment


class Profile(NamedTuple):
    status: int
    size_bytes: int  # of Nsight's file
    pid: int
    output: str


def find_nsys() -> Optional[str]:
    """Nsight Compute has a copy, which records but can make no report."""
    copies = [
        str(path)
        for root in ("/opt/nvidia", "/usr/local/cuda")
        for path in Path(root).glob("nsight-compute*/**/target-linux-*/nsys")
    ]
    return shutil.which("nsys") or max(copies, default=None)


def under_nsys(stem: Path, trace: str, command: Sequence[Argument], **variables: str) -> Profile:
    """The program must print its pid, as its last line of several."""
    nsys = find_nsys()
    if not nsys:
        raise unittest.SkipTest("nsys is not installed")
    options = [f"--trace={trace}", "--sample=none", "--cpuctxsw=none", "-o", stem]
    # Into a file, since a daemon that outlives nsys would keep a pipe open.
    log = stem.with_suffix(".log")
    with log.open("w") as output:
        status = subprocess.call(
            list(map(str, [nsys, "profile", *options, *command])),
            env={**clean_environment(), **variables},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            timeout=40,
        )
    text = log.read_text(errors="replace")
    said = re.search(r"\npid (\d+)", text)
    files = [path for path in map(stem.with_suffix, (".qdstrm", ".nsys-rep")) if path.exists()]
    if not said or not files:
        raise AssertionError(f"nsys ended with {status}: {text[-2000:]}")
    return Profile(status, files[0].stat().st_size, int(said[1]), text)
