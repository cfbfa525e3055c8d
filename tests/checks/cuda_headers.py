"""Finds the real CUDA, CUPTI and NVML headers, reads them, and compiles against them."""

import functools
import os
import subprocess
import unittest
from pathlib import Path
from typing import List

from tests.checks.calls_table import COMPILER
from tests.harness import ROOT

NEEDED = ["cuda.h", "cupti.h", "generated_cuda_meta.h"]
TOOLKIT_FOLDERS = ["include", "extras/CUPTI/include", "targets/*/include"]

# A toolkit may lack nvml.h, which declares the older versions of its functions only on request.
PRELUDE = """
#include <stddef.h>
#include <cupti.h>
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#if __has_include(<nvml.h>)
#include <nvml.h>
#endif
"""


def include_folders() -> List[Path]:
    """GPUI_TEST_CUDA_INCLUDE is a list of folders, like PATH."""
    named = os.environ.get("GPUI_TEST_CUDA_INCLUDE")
    if named:
        return [Path(folder) for folder in named.split(os.pathsep)]
    toolkit = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda")
    return [folder for pattern in TOOLKIT_FOLDERS for folder in sorted(toolkit.glob(pattern))]


def compile_c(source: str, *flags: str) -> "subprocess.CompletedProcess[str]":
    folders = [f"-I{folder}" for folder in [ROOT, *include_folders()]]
    return subprocess.run(
        [*COMPILER, "-std=gnu11", "-w", *folders, *flags, "-x", "c", "-"],
        input=PRELUDE + source,
        capture_output=True,
        encoding="utf-8",
    )


@functools.lru_cache(maxsize=None)
def declarations() -> str:
    """All that the headers declare, preprocessed."""
    done = compile_c("", "-E", "-P")
    if done.returncode != 0:
        raise AssertionError(done.stderr)
    return done.stdout


class HeaderTest(unittest.TestCase):
    """A test that needs the headers. Ones that were asked for by name must be there."""

    def setUp(self) -> None:
        folders = include_folders()
        for header in NEEDED:
            if not any((folder / header).is_file() for folder in folders):
                if os.environ.get("GPUI_TEST_CUDA_INCLUDE"):
                    self.fail(f"GPUI_TEST_CUDA_INCLUDE has no {header}")
                self.skipTest(f"no {header}: set CUDA_HOME or GPUI_TEST_CUDA_INCLUDE")
