"""The library, as it was built here, passes the tests of its hooks on glibc 2.28.

GPUI_TEST_OLD_GLIBC names a folder that holds a sysroot of glibc 2.28 at any depth, and in its lib/
a libgcc_s, a libunwind and a libhwloc that load there. The traced programs are built for it.
"""

import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from tests.e2e.support import TraceTest, run
from tests.harness import ASAN_RUNTIME, BUILD, LIBRARY, ROOT, clean_environment

FOLDER = os.environ.get("GPUI_TEST_OLD_GLIBC", "")
OLD_BUILD = BUILD / "old-glibc"
SIMULATED = ":".join(f"{OLD_BUILD}/tests/sim/{name}" for name in ["driver", "cupti", "nvml"])
SUBJECTS = [
    "reaching", "calls", "cupti", "stacks", "loader", "lifetime", "settings", "arguments", "no_mpi",
]


@unittest.skipUnless(FOLDER, "GPUI_TEST_OLD_GLIBC is not set")
@unittest.skipIf(ASAN_RUNTIME, "the sanitizers' runtimes need this machine's glibc")
class OldGlibc(TraceTest):
    loader: Path

    @classmethod
    def setUpClass(cls) -> None:
        folder = Path(FOLDER).resolve()
        (cls.loader,) = {path.resolve() for path in folder.rglob("ld-2.28.so")}
        (start_files,) = {path.resolve().parent for path in folder.rglob("crt1.o")}
        sysroot = os.path.commonpath([cls.loader, start_files])
        # Unlike a RUNPATH, an RPATH also serves what the program's libraries load.
        search = f"-rpath,{cls.loader.parent}:{folder}/lib,--disable-new-dtags"
        settings = [
            f"BUILD={OLD_BUILD}",
            f"CC=cc --sysroot={sysroot} -B{start_files} -L{start_files}",
            f"LDFLAGS=-Wl,--dynamic-linker={cls.loader},{search}",
        ]
        subprocess.run(
            ["make", "-s", "traced-programs", *settings],
            cwd=ROOT,
            env={**os.environ, "MAKEFLAGS": ""},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        shutil.copy(LIBRARY, OLD_BUILD)

    def test_every_symbol_binds_and_a_job_is_timed(self) -> None:
        job = run(
            [OLD_BUILD / "tests/sim/job", "--steps", 20, "--kernels", 4],
            self.new_folder(),
            LD_LIBRARY_PATH=SIMULATED,
            LD_BIND_NOW=1,
            LD_DEBUG="libs",
        )
        self.assertIn(f"calling init: {self.loader.parent}/libc.so.6", job.stderr)
        self.assertEqual(job.report()["gpu"]["kernels"], job.account["launches"])

    def test_children_are_forked_while_the_machine_is_surveyed(self) -> None:
        """With a second libpthread loaded, as by dlmopen, a child would spin inside fork."""
        # timeout ends such a child too, since it signals the whole process group.
        job = run(
            ["timeout", "-s", "KILL", 20, OLD_BUILD / "tests/e2e/sampled", "fork"],
            self.new_folder(),
            LD_LIBRARY_PATH=SIMULATED,
        )
        self.assertTrue(job.events(signal="gpu"))

    def test_the_tests_of_the_hooks_pass(self) -> None:
        builds = {"GPUI_TEST_BUILD": str(BUILD), "GPUI_TEST_TRACED_BUILD": str(OLD_BUILD)}
        done = subprocess.run(
            [sys.executable, "-m", "tests.run", *(f"e2e/test_{name}.py" for name in SUBJECTS)],
            cwd=ROOT,
            env={**clean_environment(), **builds, "GPUI_TEST_ON_OLD_GLIBC": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        self.assertEqual(done.returncode, 0, done.stdout[-6000:])
