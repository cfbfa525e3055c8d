"""A traced program does what it does bare, through captures, resets, exits, forks and execs."""

from collections import Counter
from typing import Dict, Tuple

from tests.answers import check_every_launch_was_seen
from tests.gpu.promises import built, facts
from tests.gpu.support import GpuTest, finish, print_figure, start
from tests.harness import Json, report

Facts = Dict[str, int]


def descriptors(found: Facts, stage: str) -> "Counter[str]":
    """How many descriptors lead to each file."""
    return Counter(name.split(":")[2] for name in found if name.startswith(f"{stage}:"))


class Harmless(GpuTest):
    def bare_and_traced(self, mode: str) -> Tuple[Facts, Facts, Json]:
        command = [str(built("harm.cu")), mode]
        bare, traced = finish(start(command, None)), finish(start(command, self.alone))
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

    def test_only_nvidias_libraries_take_low_descriptors(self) -> None:
        bare, traced, _ = self.bare_and_traced("descriptors")
        extra = descriptors(traced, "running") - descriptors(bare, "running")
        print_figure(
            f"lowest free {bare['running_lowest_free']} bare, {traced['running_lowest_free']} "
            f"traced; open only when traced: {dict(extra)}"
        )
        self.assertEqual(traced["before_lowest_free"], bare["before_lowest_free"])
        # NVML and CUPTI open the devices, and an eventfd, as the driver itself does.
        nvidias = sum(n for name, n in extra.items() if name.startswith(("/dev/nvidia", "anon")))
        self.assertEqual(traced["running_lowest_free"], bare["running_lowest_free"] + nvidias)
        self.assertEqual(sum(extra.values()), nvidias + extra["pipe"])

    def test_no_descriptor_leaks_across_exec(self) -> None:
        bare, traced, process = self.bare_and_traced("descriptors")
        expected, actual = descriptors(bare, "inherited"), descriptors(traced, "inherited")
        print_figure(f"inherited bare {dict(expected)}, traced {dict(actual)}")
        self.assertEqual(process["ended"], "exec")
        self.assertGreaterEqual(sum(expected.values()), 3)
        self.assertEqual(actual, expected)
