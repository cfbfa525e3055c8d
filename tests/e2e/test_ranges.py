"""NVTX's ranges are recorded, within bounds, and the program and other tools lose nothing."""

import os
import subprocess
from pathlib import Path
from typing import Optional

from tests.aarch64 import emulator
from tests.checks.calls_table import COMPILER
from tests.checks.cuda_headers import include_folders
from tests.e2e.support import PROGRAMS, SOURCES, TraceTest, columns, one, preload, select
from tests.harness import ASAN_RUNTIME, BUILD, LIBRARY, ROOT, TRACED_BUILD, Argument

RANGES = PROGRAMS / "ranges"
OTHER_TOOL = PROGRAMS / "nvtx_tool.so"
EVERY_FORM = [
    ("begun before CUDA", "", 1),
    ("push W \u00e9\u4e16\U0001f600", "", 2),
    ("push Ex", "", 3),
    ("registered A", "narrow", 1),
    ("start A", "", 0),
    ("start W", "", 0),
    ("start Ex", "", 0),
    ("registered W", "wide", 0),
]


class RecordingTest(TraceTest):
    def assert_every_form(self, program: Path, **settings: Optional[Argument]) -> None:
        run = self.traced(program, "every-form", status=0, **settings)
        self.assertEqual((run.stdout, run.stderr), ("", ""))
        events = run.events()
        ranges = select(events, kind="range")
        self.assertEqual(columns(ranges, "name", "domain", "depth"), EVERY_FORM)
        self.assertEqual(set(columns(ranges, "tid")), {run.pid})
        around = [
            [row["depth"] for row in ranges if row["start_ns"] < call["start_ns"] < row["end_ns"]]
            for call in [one(events, api="cuInit"), *select(events, kind="launch")]
        ]
        self.assertEqual(around, [[1], [1, 2, 3], [1]])

    def test_every_form_at_both_levels(self) -> None:
        for level in ("full", "light"):
            with self.subTest(level):
                self.assert_every_form(RANGES, GPUI_LEVEL=level)

    def with_real_headers(self, *flags: str) -> Path:
        folders = [folder for folder in include_folders() if (folder / "nvtx3").is_dir()]
        if TRACED_BUILD != BUILD:
            self.skipTest("it compiles for this machine's own system")
        if not folders:
            self.skipTest("no nvtx3/nvToolsExt.h: set CUDA_HOME or GPUI_TEST_CUDA_INCLUDE")
        program = self.scratch / "ranges"
        subprocess.run(
            [*COMPILER, "-O2", "-D_GNU_SOURCE", "-DREAL_NVTX", f"-I{ROOT}", f"-I{folders[0]}",
             SOURCES / "ranges.c", "-o", program, *flags, BUILD / "tests/sim/driver/libcuda.so.1",
             *(["-fsanitize=address,undefined"] if ASAN_RUNTIME else []), "-pthread", "-ldl"],
            check=True,
        )
        return program

    def test_from_the_real_headers(self) -> None:
        self.assert_every_form(self.with_real_headers("-no-pie"))

    def test_from_the_older_library(self) -> None:
        library = os.environ.get("GPUI_TEST_NVTOOLSEXT")
        if not library:
            self.skipTest("set GPUI_TEST_NVTOOLSEXT to a libnvToolsExt.so.1")
        flags = ["-DNVTX_NO_IMPL", library, f"-Wl,-rpath,{Path(library).parent}"]
        self.assert_every_form(self.with_real_headers(*flags))

    def test_unbalanced_ranges(self) -> None:
        run = self.traced(RANGES, "unbalanced")
        ranges = run.events(kind="range")
        self.assertEqual(
            columns(ranges, "name"),
            ["ended twice", "", "x" * 255, "left by its thread", "left at exit"],
        )
        self.assertNotEqual(one(ranges, name="left by its thread")["tid"], run.pid)

    @emulator.skip("qemu 7.2 aborts when the child of a threaded process starts a thread")
    def test_a_forked_child_has_its_own_names(self) -> None:
        run = self.traced(RANGES, "forking")
        for pid in (run.pid, run.facts["child"]):
            ranges = columns(run.events(kind="range", pid=pid), "name", "tid")
            self.assertEqual(sorted(ranges), [("across the fork", pid), ("in both", pid)])

    def test_a_polling_loop_stays_one_wait(self) -> None:
        run = self.traced(RANGES, "polling")
        polls = run.facts["polls"]
        self.assertEqual(len(run.events(kind="range")), polls)
        self.assertEqual(one(run.events(), api="cuStreamQuery")["count"], polls)

    def test_endless_names_and_open_ranges(self) -> None:
        run = self.traced(RANGES, "endless", 200000, GPUI_MAX_MB=1)
        self.assertLess(run.facts["growth_kb"], 2048)  # the trace's pages count too
        events = run.events()
        names = [name for name in columns(select(events, kind="range"), "name") if name != "leaked"]
        self.assertEqual(names[-4:], ["step #", "evaluate", "(other)", "evaluate"])
        self.assertEqual(one(events, kind="launch")["name"], "late_kernel")
        self.assertLessEqual(run.trace.stat().st_size, 1 << 20)


class GuestTest(TraceTest):
    def test_the_program_sees_no_difference(self) -> None:
        run = self.traced(RANGES, "own-affairs", "cuda")
        self.assertEqual(columns(run.events(kind="range"), "name"), ["outer"])
        alone = self.untraced(RANGES, "own-affairs", "cuda")
        self.assertEqual((run.stdout, run.stderr), (alone.stdout, ""))

    def test_ranges_alone_make_no_trace(self) -> None:
        run = self.traced(RANGES, "own-affairs")
        self.assertEqual((run.folder.exists(), run.stderr), (False, ""))

    def test_when_off_nvtx_has_no_tool(self) -> None:
        ids = [
            self.traced(RANGES, "own-id", GPUI_LEVEL=level).facts["id"] for level in ("off", "full")
        ]
        self.assertEqual(ids, [0, 1])

    def test_another_tool_gets_the_ranges(self) -> None:
        runs = [
            self.traced(RANGES, "every-form", NVTX_INJECTION64_PATH=OTHER_TOOL),
            self.traced(RANGES, "every-form", LD_PRELOAD=preload(LIBRARY, OTHER_TOOL)),
            self.traced(RANGES, "every-form", LD_PRELOAD=preload(OTHER_TOOL, LIBRARY)),
        ]
        for run in runs:
            self.assertEqual(run.stdout, "pushed over before CUDA\npushed begun before CUDA\n")
            self.assertEqual([len(run.events(kind=kind)) for kind in ("range", "launch")], [0, 2])
