"""Graphs under older CUPTIs, the rarer calls, the choice of variants, and small stacks."""

import os
import re
import tempfile
from pathlib import Path

from tests.gpu.support import GpuTest, compile_program, finish, print_figure, start
from tests.harness import ROOT, report

TABLE = ROOT / "common/format/calls.def"
RARER_CALLS = [
    "cuGraphInstantiate_v2", "cuGraphExecUpdate_v2", "cuGraphUpload", "cuGreenCtxCreate",
    "cuGreenCtxStreamCreate", "cuGreenCtxRecordEvent", "cuGreenCtxWaitEvent", "cuGreenCtxDestroy",
    "cuMemPrefetchBatchAsync", "cuMemDiscardBatchAsync", "cuMemDiscardAndPrefetchBatchAsync",
    "cuMemBatchDecompressAsync",
]


class DriverCalls(GpuTest):
    program: Path

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory(prefix="gpui-test-")
        cls.addClassCleanup(folder.cleanup)
        # The runtime's thread-local data and the loader's lazy binding would fill a small stack.
        flags = [f"-I{ROOT}", "-lcuda", "-ldl", "-cudart=none", "-Xlinker=-z,now"]
        table = str(TABLE.with_suffix(".c"))
        cls.program = compile_program("driver_calls.cpp", Path(folder.name), table, *flags)

    def test_graphs_with_copies_and_memsets_under_each_cupti(self) -> None:
        paths = ["", *filter(None, os.environ.get("GPUI_TEST_CUPTIS", "").split(os.pathsep))]
        folders = [self.scratch / str(number) for number in range(len(paths))]
        jobs = [
            start([self.program, "graphs"], folder, GPUI_CUPTI=path)
            for folder, path in zip(folders, paths)
        ]
        for job, folder, path in zip(jobs, folders, paths):
            with self.subTest(path):
                self.assertEqual(finish(job).stdout, f"{10 * 41 + 10 * 42}\n")
                (process,) = report(folder)
                gpu = process["gpu"]
                print_figure(f"{path or 'the default CUPTI'}: {gpu}")
                self.assertEqual(process["launches"]["graphs"], 1000)
                self.assertIn(
                    (gpu["graphs"], gpu["kernels"], gpu["copies"]), [(1000, 0, 0), (0, 500, 4000)]
                )

    def test_the_rarer_calls(self) -> None:
        bare, traced = (start([self.program, "rarer"], folder) for folder in (None, self.alone))
        output = finish(bare).stdout
        self.assertEqual((finish(traced).stdout, output.split()[-1]), (output, "43"))
        (process,) = report(self.alone)
        print_figure(f"the batches' results and the sum: {output.strip()}")
        counts = {row["name"]: row["count"] for row in process["apis"]}
        self.assertEqual([name for name in RARER_CALLS if counts.get(name) != 1], [])

    def test_name_version_and_flags_choose_the_variant_that_the_driver_does(self) -> None:
        bases = set(re.findall(r"^[A-Z]{4}\((cu[A-Za-z0-9]+)", TABLE.read_text(), re.MULTILINE))
        output = finish(start([self.program, "variants", *bases], None)).stdout
        *differences, compared = output.splitlines()
        print_figure(f"{compared} look-ups")
        self.assertEqual(differences, [])
        self.assertGreater(int(compared), 10000)

    def test_calls_on_a_stack_of_16_kib(self) -> None:
        scenarios = ["small-stack-first", "small-stack-later"]
        jobs = {name: start([self.program, name], self.scratch / name) for name in scenarios}
        for name, job in jobs.items():
            with self.subTest(name):
                self.assertEqual(finish(job).stdout, "1000\n")
                (process,) = report(self.scratch / name)
                self.assertEqual(process["gpu"]["kernels"], 1000)
                (site,) = [
                    site for site in process["call_sites"] if site["call"] == "cuStreamSynchronize"
                ]
                self.assertIn("launch_with_little_stack", site["stack"][0]["function"])
