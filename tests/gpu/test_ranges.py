"""Real programs' NVTX ranges are recorded, unless Nsight Systems wants them."""

from typing import Dict, Sequence

from tests.gpu.nsight import under_nsys
from tests.gpu.promises import built
from tests.gpu.support import GpuTest, finish, print_figure, start
from tests.harness import TOOL, Argument, Json, report

STEPS = 40
# Enough for ranges, and not the fixed part, to decide the size of Nsight's file.
NSYS_RANGES = 300000


def counts(process: Json) -> Dict[str, int]:
    return {
        ":".join(filter(None, [row["domain"], row["name"]])): row["count"]
        for row in process["ranges"]
    }


class Ranges(GpuTest):
    def check(self, process: Json, expected: Dict[str, int], waited_in: str) -> None:
        """CUDA's libraries may add ranges of their own."""
        found = counts(process)
        print_figure(f"{process['level']}: {found}, steps {process['steps']}")
        self.assertEqual({name: found.get(name) for name in expected}, expected)
        self.assertEqual(process["steps"]["count"], STEPS, process["notes"])
        (step,) = [row for row in process["ranges"] if row["name"] == "step #"]
        self.assertAlmostEqual(process["steps"]["seconds"] / step["p50_seconds"], 1, delta=0.3)
        syncs = [site for site in process["call_sites"] if "Synchronize" in site["call"]]
        self.assertEqual(syncs[0]["ranges"][0]["name"], waited_in)

    def test_ranges_of_a_cuda_program(self) -> None:
        for level in ("full", "light"):
            with self.subTest(level):
                finish(start([built("ranges.cu")], self.scratch / level, GPUI_LEVEL=level))
                self.keep({})
                (process,) = report("--step", "step", self.scratch / level)
                self.assertEqual(process["level"], level)
                expected = {"whole run": 1, "step #": STEPS, "solver:pass": 3 * STEPS}
                self.check(process, expected, "pass")

    def test_ranges_of_pytorch(self) -> None:
        traced = finish(start(self.python("torch", "torch_ranges.py"), self.alone))
        self.keep({})
        self.assertEqual(traced.stdout.split()[1], "-2")  # what a pop returns with no tool
        self.assertNotIn("gpuinterpose:", traced.stderr)
        (process,) = report("--step", "step", self.alone)
        expected = {"whole run": 1, "step #": STEPS, "forward": STEPS, "wait": STEPS}
        self.check(process, expected, "wait")

    def test_nsight_systems_keeps_its_ranges(self) -> None:
        command: Sequence[Argument] = [built("ranges.cu"), NSYS_RANGES]
        bare = under_nsys(self.scratch / "bare", "nvtx", command)
        traced = under_nsys(
            self.scratch / "traced", "nvtx", [TOOL, "record", "-o", self.alone, "--", *command]
        )
        print_figure(f"{traced.size_bytes} bytes against {bare.size_bytes} bare")
        self.assertEqual(traced.status, bare.status)
        self.assertGreater(bare.size_bytes, 2 * NSYS_RANGES)
        self.assertGreater(traced.size_bytes, 0.9 * bare.size_bytes)
        (process,) = [process for process in report(self.alone) if process["pid"] == traced.pid]
        self.assertEqual((process["calls"]["launch"], counts(process)), (3 * STEPS, {}))
