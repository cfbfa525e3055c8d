"""Another profiler loses nothing to the library, and every supported CUPTI works."""

import os
import unittest
from pathlib import Path
from typing import Sequence, Tuple

from tests.answers import check_every_launch_was_seen
from tests.gpu.nsight import under_nsys
from tests.gpu.promises import built, facts
from tests.gpu.support import JOB, GpuTest, finish, print_figure, start
from tests.harness import DEFAULT_LEVEL, LIBRARY, TOOL, Argument, Json, report

CUPTIS = [path for path in os.environ.get("GPUI_TEST_CUPTIS", "").split(":") if path]
# The profiled programs launch at least so many before, inside and after the profile.
KERNELS_A_STRETCH = 200
# Enough for events, and not the fixed part, to decide the size of Nsight's file.
NSYS_KERNELS = 200000


class OtherProfilers(GpuTest):
    def assert_marked_light(self, process: Json, level: str = "light") -> None:
        self.assertEqual(process["level"], level)
        self.assertIn("light-level", [note["cause"] for note in process["notes"]])
        self.assertIsNotNone(process["light_from_seconds"])
        self.assertLess(process["light_from_seconds"], process["seconds"])

    def check_profiler(self, module: str, when: str) -> None:
        command = self.python(module, f"{module}_profiled.py", when)
        bare, traced = start(command, None), start(command, self.alone)
        self.addCleanup(traced.kill)
        expected, actual = finish(bare), finish(traced)
        self.keep({})
        (process,) = report(self.alone)
        print_figure(
            f"{expected.stdout.strip()} events bare, {actual.stdout.strip()} traced; light from "
            f"{process['light_from_seconds']} of {process['seconds']} s, CUPTI {process['gpu']}"
        )
        self.assertGreaterEqual(int(expected.stdout), KERNELS_A_STRETCH, expected.stderr)
        self.assertEqual(actual.stdout, expected.stdout, actual.stderr)
        self.assert_marked_light(process)
        stretches = 3 if when == "after" else 2
        self.assertGreaterEqual(process["calls"]["launch"], stretches * KERNELS_A_STRETCH)
        if when == "after":
            self.assertGreaterEqual(process["gpu"]["kernels"], KERNELS_A_STRETCH)
            self.assertLessEqual(process["gpu_until_seconds"], process["light_from_seconds"])

    def test_torch_profiler_before(self) -> None:
        self.check_profiler("torch", "before")

    def test_torch_profiler_after(self) -> None:
        self.check_profiler("torch", "after")

    def test_jax_profiler_before(self) -> None:
        self.check_profiler("jax", "before")

    def test_jax_profiler_after(self) -> None:
        self.check_profiler("jax", "after")

    def under_nsys(
        self, name: str, prefix: Sequence[Argument] = (), **variables: str
    ) -> Tuple[int, int, int]:
        """Its exit status, the size of its file, and the program's pid."""
        command: Sequence[Argument] = [*prefix, built("harm.cu"), "count", NSYS_KERNELS]
        profile = under_nsys(self.scratch / name, "cuda", command, **variables)
        self.assertRegex(profile.output, rf"kernels {NSYS_KERNELS}\b")
        return profile.status, profile.size_bytes, profile.pid

    def test_nsight_systems(self) -> None:
        bare_status, bare_bytes, _ = self.under_nsys("bare")
        for way in ("inside", "outside"):
            with self.subTest(way):
                folder = self.scratch / f"traces-{way}"
                status, size_bytes, pid = (
                    self.under_nsys(way, [TOOL, "record", "-o", folder, "--"])
                    if way == "inside"
                    else self.under_nsys(way, LD_PRELOAD=str(LIBRARY), GPUI_DIR=str(folder))
                )
                print_figure(f"{way} nsys: {size_bytes} bytes against {bare_bytes} bare")
                self.assertEqual(status, bare_status)
                self.assertGreater(size_bytes, 0.9 * bare_bytes)
                (process,) = [process for process in report(folder) if process["pid"] == pid]
                self.assertEqual(process["calls"]["launch"], NSYS_KERNELS, process["notes"])
                self.assert_marked_light(process, DEFAULT_LEVEL)

    @unittest.skipUnless(CUPTIS, "GPUI_TEST_CUPTIS names no libcupti.so")
    def test_each_cupti_times_every_kernel(self) -> None:
        command: Sequence[Argument] = [built("harm.cu"), "count", 5000]
        for number, cupti in enumerate(CUPTIS):
            with self.subTest(cupti):
                folder = self.scratch / f"cupti-{number}"
                done = finish(start(command, folder, GPUI_CUPTI=os.path.abspath(cupti)))
                (process,) = report(folder)
                gpu = process["gpu"]
                print_figure(f"{Path(cupti).name} is version {process['cupti_version']}: {gpu}")
                self.assertEqual(facts(done.stdout)["kernels"], 5000)
                self.assertEqual((gpu["kernels"], gpu["copies"], gpu["untimed"]), (5000, 2, 0))
                # A misread record would hardly have the name, and a time of microseconds.
                (kernel,) = process["kernels"]
                self.assertIn("increment", kernel["name"])
                self.assertTrue(1e-7 < kernel["p50_seconds"] < 1e-4, kernel)

    @unittest.skipUnless(CUPTIS, "GPUI_TEST_CUPTIS names no libcupti.so")
    def test_each_cupti_joins_kernels_to_their_launches(self) -> None:
        """With the driver API, since CUPTI 11.8 does not see how a newer runtime launches."""
        command: Sequence[Argument] = [JOB, "--kernels", 100, "--seconds", 0.2]
        for number, cupti in enumerate(CUPTIS):
            with self.subTest(cupti):
                folder = self.scratch / f"cupti-{number}"
                finish(start(command, folder, GPUI_CUPTI=os.path.abspath(cupti)))
                (process,) = report(folder)
                print_figure(f"{Path(cupti).name}: {process['gpu']}")
                check_every_launch_was_seen(self, process)
