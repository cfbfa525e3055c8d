"""At the level auto a program does what it does bare, and its counts are those of the level full:
within the opening, while that ends, and with the budget spent from the start."""

import struct
import time
from typing import Dict, List, Sequence, Tuple

from tests.gpu.promises import built, facts
from tests.gpu.support import GpuTest, finish, print_figure, start
from tests.gpu.test_harmless import descriptors
from tests.gpu.test_windows import count_windows, has_stayed
from tests.harness import Argument, Json, report
from tests.windows import CUPTI

OPENINGS = {
    "within": {"GPUI_LEVEL": "auto"},
    "ending": {"GPUI_LEVEL": "auto", "GPUI_OPENING": "0.0002"},
    "spent": {"GPUI_LEVEL": "auto", "GPUI_OPENING": "0"},
}
# The driver's queue takes about a thousand, so that is two seconds of work.
QUEUED_KERNEL_US = 2000
LEAVING_SECONDS = 15


def counts(process: Json) -> Json:
    by_name: Dict[str, int] = {}
    for kernel in process["kernels"]:
        by_name[kernel["name"]] = by_name.get(kernel["name"], 0) + kernel["launches"]
    # Where a graph's nodes are timed, they have rows in place of this one, and no launches.
    by_name.pop("(graphs)", None)
    return {**process["launches"], **{name: count for name, count in by_name.items() if count}}


class DefaultLevel(GpuTest):
    def run_all(
        self, command: Sequence[Argument], ways: Dict[str, Dict[str, str]] = OPENINGS
    ) -> Tuple[str, Dict[str, Tuple[str, Json]]]:
        """The output when bare, and each way's output and report."""
        bare = start(command, None)
        jobs = {name: start(command, self.scratch / name, None, **variables)
                for name, variables in ways.items()}
        for job in (bare, *jobs.values()):
            self.addCleanup(job.kill)
        expected, done = finish(bare).stdout, {name: finish(job) for name, job in jobs.items()}
        self.keep({"output": expected})
        self.assertTrue(expected.strip())
        found = {}
        for name, job in jobs.items():
            self.assertNotIn("gpuinterpose:", done[name].stderr)
            (process,) = [one for one in report(self.scratch / name) if one["pid"] == job.pid]
            found[name] = done[name].stdout, process
        return expected, found

    def check_unchanged(self, command: Sequence[Argument]) -> None:
        expected, found = self.run_all(command, {**OPENINGS, "full": {}})
        _, full = found.pop("full")
        timed = {name: process["gpu"]["kernels"] for name, (_, process) in found.items()}
        print_figure(f"launches {full['launches']}; kernels timed {timed}")
        for name, (output, process) in found.items():
            with self.subTest(name):
                self.assertEqual(output, expected)
                self.assertEqual(counts(process), counts(full))
                self.assertEqual((process["ended"], process["dropped"]), ("exit", 0))

    def test_auto_capture_in_every_mode(self) -> None:
        self.check_unchanged([built("harm.cu"), "capture"])

    def test_auto_managed_allocation_during_a_capture(self) -> None:
        self.check_unchanged([built("harm.cu"), "allocate-in-capture"])

    def test_auto_device_reset(self) -> None:
        self.check_unchanged([built("harm.cu"), "reset"])

    def test_auto_calls_from_exit_handlers(self) -> None:
        self.check_unchanged([built("harm.cu"), "exit-handlers"])

    def test_auto_static_runtime(self) -> None:
        self.check_unchanged([built("runtime_calls.cu")])

    def test_auto_pytorch(self) -> None:
        self.check_unchanged(self.python("torchvision", "torch_job.py"))

    def test_auto_jax(self) -> None:
        self.check_unchanged(self.python("jax", "jax_job.py"))

    def test_auto_cupy(self) -> None:
        self.check_unchanged(self.python("cupy", "cupy_job.py"))

    def test_auto_jax_profiler(self) -> None:
        expected, found = self.run_all(self.python("jax", "jax_profiled.py", "after"))
        outputs = {name: output for name, (output, _) in found.items()}
        print_figure(f"{expected.strip()} events bare, traced {outputs}")
        self.assertEqual(outputs, dict.fromkeys(OPENINGS, expected))

    def test_auto_fork_and_spawn_under_load(self) -> None:
        for name, (output, process) in self.run_all([built("harm.cu"), "fork"])[1].items():
            with self.subTest(name):
                self.assertEqual(facts(output)["good_children"], 90)
                self.assertEqual(process["launches"]["kernels"], facts(output)["kernels"])

    def test_auto_no_descriptor_leaks_across_exec(self) -> None:
        expected, found = self.run_all([built("harm.cu"), "descriptors"])
        inherited = descriptors(facts(expected), "inherited")
        for name, (output, process) in found.items():
            with self.subTest(name):
                self.assertEqual(descriptors(facts(output), "inherited"), inherited)
                self.assertEqual((process["ended"], process["launches"]["kernels"]), ("exec", 100))


class DeepQueue(GpuTest):
    def test_cupti_is_left_seconds_ahead_of_the_gpu_and_a_kill_loses_no_count(self) -> None:
        tally = self.scratch / "tally"
        command: List[Argument] = [built("endurance.cu"), "unsynced", QUEUED_KERNEL_US, tally]
        with start(command, self.alone, GPUI_LEVEL="auto", GPUI_OPENING="0.002") as running:
            try:
                assert running.stdout
                running.stdout.readline()
                began = time.monotonic()
                while (seconds := time.monotonic() - began) < LEAVING_SECONDS:
                    time.sleep(0.5)
                    (trace,) = self.alone.glob("*.gpui")
                    if count_windows(trace)[CUPTI]:
                        break
                time.sleep(0.5)
            finally:
                running.kill()
            _, errors = running.communicate()
        time.sleep(0.5)  # the recorder finishes by itself
        self.keep({})
        launches, _ = struct.unpack("2Q", tally.read_bytes())
        (process,) = report(self.alone)
        print_figure(f"the opening ended within {seconds + 0.5:.1f} s; "
                     f"{process['calls']['launch']} of {launches} launches")
        self.assertEqual((running.returncode, errors), (-9, ""))
        self.assertEqual((count_windows(trace)[CUPTI], has_stayed(trace)), (1, False))
        self.assertIn(process["calls"]["launch"] - launches, (0, 1))
