"""A traced program does what it does bare, through captures, resets, exits, forks and execs."""

import sys
import time
from collections import Counter
from pathlib import Path
from typing import Dict, Tuple

from tests.answers import check_every_launch_was_seen
from tests.gpu.promises import built, facts
from tests.gpu.support import JOB, PROGRAMS, GpuTest, finish, print_figure, start
from tests.harness import Json, recorder_of, report

Facts = Dict[str, int]
# By then NVML has started, and given samples.
NVML_SECONDS = 2


def descriptors(found: Facts, stage: str) -> "Counter[str]":
    """How many descriptors lead to each file."""
    return Counter(name.split(":")[2] for name in found if name.startswith(f"{stage}:"))


class Harmless(GpuTest):
    def bare_and_traced(self, mode: str, level: str = "full") -> Tuple[Facts, Facts, Json]:
        command = [str(built("harm.cu")), mode]
        bare = finish(start(command, None))
        traced = finish(start(command, self.alone, GPUI_LEVEL=level))
        self.keep({})
        self.assertEqual(traced.stderr, bare.stderr)
        (process,) = report(self.alone)
        return facts(bare.stdout), facts(traced.stdout), process

    def unchanged(self, mode: str) -> Tuple[Facts, Json]:
        bare, traced, process = self.bare_and_traced(mode)
        print_figure(f"{traced}; launches {process['launches']}, CUPTI {process['gpu']}")
        self.assertEqual(traced, bare)
        self.assertEqual(process["ended"], "exit")
        return traced, process

    def test_capture_in_every_mode(self) -> None:
        found, process = self.unchanged("capture")
        # Three replays of three kernels, and a hundred kernels of the other thread.
        self.assertEqual(found, {"global": 109, "thread_local": 109, "relaxed": 109})
        self.assertEqual((process["gpu"]["kernels"], process["gpu"]["graphs"]), (301, 9))
        check_every_launch_was_seen(self, process)

    def test_first_managed_allocation_during_a_capture(self) -> None:
        _, process = self.unchanged("allocate-in-capture")
        self.assertEqual(process["launches"]["captured"], 1)

    def test_device_reset(self) -> None:
        found, process = self.unchanged("reset")
        self.assertEqual(found["kernels"], 400)
        self.assertEqual((process["gpu"]["kernels"], process["gpu"]["untimed"]), (400, 0))
        check_every_launch_was_seen(self, process)

    def test_calls_from_exit_handlers(self) -> None:
        found, process = self.unchanged("exit-handlers")
        self.assertEqual((found["kernels_in_main"], found["kernels_in_handler"]), (100, 100))
        self.assertEqual(process["launches"]["kernels"], 200 + (found["last_launch_result"] == 0))
        self.assertGreaterEqual(process["gpu"]["kernels"] - process["gpu"]["untimed"], 200)

    def test_fork_and_spawn_under_load(self) -> None:
        bare, traced, process = self.bare_and_traced("fork")
        print_figure(f"bare {bare}, traced {traced}")
        self.assertEqual((bare["good_children"], traced["good_children"]), (90, 90))
        self.assertEqual(process["gpu"]["kernels"], traced["kernels"])
        check_every_launch_was_seen(self, process)

    def extra_descriptors(self, level: str) -> "Counter[str]":
        """Those that only the traced program has, apart from libunwind's pipe, which lies high."""
        bare, traced, process = self.bare_and_traced("descriptors", level)
        extra = descriptors(traced, "running") - descriptors(bare, "running")
        print_figure(
            f"lowest free {bare['running_lowest_free']} bare, {traced['running_lowest_free']} "
            f"traced; open only when traced: {dict(extra)}"
        )
        self.assertIn(extra.pop("pipe", 0), (0, 2))
        self.assertEqual(traced["before_lowest_free"], bare["before_lowest_free"])
        moved = traced["running_lowest_free"] - bare["running_lowest_free"]
        self.assertEqual(moved, sum(extra.values()))
        self.assertNotIn("no-nvml", [note["cause"] for note in process["notes"]])
        return extra

    def test_descriptors_are_the_same_at_the_light_level(self) -> None:
        self.assertEqual(self.extra_descriptors("light"), {})

    def test_only_the_driver_opens_more_for_cupti(self) -> None:
        for name in self.extra_descriptors("full"):
            self.assertRegex(name, r"^/dev/nvidia\d+$")

    def test_the_programs_own_nvml_is_its_own(self) -> None:
        command = [sys.executable, str(PROGRAMS / "own_nvml.py")]
        bare, traced = finish(start(command, None)), finish(start(command, self.alone))
        self.keep({})
        print_figure(f"bare {bare.stdout.splitlines()}, traced {traced.stdout.splitlines()}")
        self.assertIn("clients 1\n", bare.stdout, "another process is on the GPU")
        self.assertEqual((traced.stdout, traced.stderr), (bare.stdout, bare.stderr))
        self.assertNotIn("no-nvml", [note["cause"] for note in report(self.alone)[0]["notes"]])

    def test_the_recorder_has_nvml_and_starts_no_driver(self) -> None:
        with start([JOB, "--seconds", 60], self.alone) as job:
            try:
                assert job.stdout
                self.assertEqual(job.stdout.readline(), "ready\n")
                time.sleep(NVML_SECONDS)
                maps = Path(f"/proc/{recorder_of(job.pid)}/maps").read_text()
            finally:
                job.terminate()
            self.assertEqual(finish(job).stderr, "")
        self.keep({})
        self.assertEqual(("libnvidia-ml" in maps, "libcuda" in maps), (True, False))
        (process,) = report(self.alone)
        notes = {note["cause"] for note in process["notes"]}
        self.assertEqual(notes & {"no-nvml", "no-host-samples"}, set())

    def test_no_descriptor_leaks_across_exec(self) -> None:
        bare, traced, process = self.bare_and_traced("descriptors")
        expected, actual = descriptors(bare, "inherited"), descriptors(traced, "inherited")
        print_figure(f"inherited bare {dict(expected)}, traced {dict(actual)}")
        self.assertEqual(process["ended"], "exec")
        self.assertGreaterEqual(sum(expected.values()), 3)
        self.assertEqual(actual, expected)
