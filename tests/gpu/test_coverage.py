"""Every launch is seen, and results are unchanged, however a program reaches the driver."""

import re
from pathlib import Path
from typing import Dict, Sequence, Tuple

from tests.answers import check_every_launch_was_seen
from tests.gpu.support import JOB, PROGRAMS, GpuTest, compile_program, finish, print_figure, start
from tests.harness import ROOT, Argument, Json, report


def bytes_by_kind(process: Json) -> Dict[Tuple[str, str], int]:
    totals: Dict[Tuple[str, str], int] = {}
    for row in process["copies"]:
        # With one GPU, a peer copy stays on its device.
        kind = (row["direction"].replace("peer", "device"), row["host_memory"])
        totals[kind] = totals.get(kind, 0) + row["bytes"]
    return totals


class Coverage(GpuTest):
    def trace_unchanged(self, command: Sequence[Argument], given: str = "") -> Json:
        bare, traced = start(command, None), start(command, self.alone)
        expected, actual = finish(bare, given), finish(traced, given)
        self.keep({"output": expected.stdout})
        self.assertTrue(expected.stdout.strip())
        self.assertEqual(actual.stdout, expected.stdout)
        self.assertNotIn("gpuinterpose:", actual.stderr)
        (process,) = report(self.alone)
        print_figure(f"launches {process['launches']}, CUPTI {process['gpu']}")
        self.assertNotIn("unwrapped-calls", [note["cause"] for note in process["notes"]])
        return process

    def check_runtime_calls(self, program: Path, launch_call: str) -> Json:
        process = self.trace_unchanged([program])
        check_every_launch_was_seen(self, process)
        self.assertEqual(
            process["launches"],
            {"kernels": 1005, "graphs": 5, "host_functions": 1, "captured": 4, "failed": 0},
        )
        apis = {row["name"]: row for row in process["apis"]}
        self.assertGreaterEqual(apis[launch_call]["count"], 1000)
        self.assertEqual(apis["cuMemAlloc_v2"]["failed"], 1)
        self.assertEqual(apis["cuEventQuery"]["count"], 1)
        self.assertGreater(apis["cuEventQuery"]["calls"], 100)
        (extended,) = [row for row in process["kernels"] if "scale<7>" in row["name"]]
        self.assertEqual(
            (extended["grid"], extended["block"], extended["shared_bytes"]),
            ([64, 1, 1], [256, 1, 1], 48),
        )
        return process

    def test_static_runtime(self) -> None:
        program = compile_program("runtime_calls.cu", self.scratch, "-cudart=static")
        process = self.check_runtime_calls(program, "cuLaunchKernel")

        # The light level reads sizes and kinds from the calls; CUPTI is the judge of that.
        finish(start([program], self.scratch / "light", GPUI_LEVEL="light"))
        (light,) = report(self.scratch / "light")
        self.assertEqual(bytes_by_kind(light), bytes_by_kind(process))

        finish(start([program], self.scratch / "nodes", GPUI_GRAPHS="nodes"))
        (nodes,) = report(self.scratch / "nodes")
        self.assertEqual((nodes["gpu"]["kernels"], nodes["gpu"]["graphs"]), (1005 + 5 * 4, 0))

        (site,) = [site for site in process["call_sites"] if site["call"] == "cuEventSynchronize"]
        source = (PROGRAMS / "runtime_calls.cu").read_text().splitlines()
        self.assertIn("wait_in_every_way", site["stack"][0]["function"])
        self.assertIn("// the longest wait", source[site["stack"][0]["line"] - 1])

    def test_per_thread_default_stream(self) -> None:
        program = compile_program("runtime_calls.cu", self.scratch, "--default-stream=per-thread")
        self.check_runtime_calls(program, "cuLaunchKernel_ptsz")

    def test_linked_driver(self) -> None:
        table = (ROOT / "common/format/calls.def").read_text()
        names = sorted(set(re.findall(r"^[A-Z]{4}\((cu[A-Za-z0-9]+)", table, re.MULTILINE)))
        program = compile_program("linked_driver.cu", self.scratch, "-lcuda")
        process = self.trace_unchanged([program], " ".join(names))
        self.assertEqual((process["calls"]["copy"], process["gpu"]["joined"]), (2, 2))

    def test_the_device_is_known_by_the_uuid_that_selects_it(self) -> None:
        listing = finish(start(["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], None))
        uuid = listing.stdout.split()[-1]
        finish(start([JOB, "--seconds", 0], self.alone, CUDA_VISIBLE_DEVICES=uuid))
        (process,) = report(self.alone)
        self.assertEqual([device["uuid"] for device in process["devices"]], [uuid])

    def test_pytorch(self) -> None:
        process = self.trace_unchanged(self.python("torchvision", "torch_job.py"))
        check_every_launch_was_seen(self, process)
        self.assertAlmostEqual(process["steps"]["count"], 30, delta=1)

    def test_jax(self) -> None:
        check_every_launch_was_seen(self, self.trace_unchanged(self.python("jax", "jax_job.py")))

    def test_cupy(self) -> None:
        process = self.trace_unchanged(self.python("cupy", "cupy_job.py"))
        check_every_launch_was_seen(self, process)
        self.assertAlmostEqual(process["steps"]["count"], 100, delta=1)

    def test_torch_profiler_keeps_its_events(self) -> None:
        process = self.trace_unchanged([*self.python("torchvision", "torch_job.py"), "--profile"])
        self.assertEqual(process["level"], "light")
