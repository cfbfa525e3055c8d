"""The level auto harms no job: not in 10,000 windows, and not in 10,000 finalisings of CUPTI.

A version of CUPTI goes into gpui_cupti_can_finalise only once it has passed here, as
GPUI_TEST_FINALISE. Each long check stops at GPUI_TEST_CYCLE_SECONDS, and fails if it is short then.
"""

import bisect
import contextlib
import importlib.util
import os
import random
import statistics
import struct
import subprocess
import sys
import tempfile
import time
import unittest
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Dict, List, Sequence, Set

from tests.gpu.support import (
    KEEP, PROGRAMS, GpuTest, compile_program, finish, print_figure, start,
)
from tests.harness import BUILD, Argument, clean_environment, report, tool
from tests.trace_format import KERNEL, LAUNCH, chunks
from tests.windows import (
    CUPTI, CUPTI_STAYED, EVENTS, FLAGS_AT, NO_TIMES, ask_for_window, header_field, windows,
)

CYCLES = 10000
PROCESSES = 16
MOST_STAYS = 10
MOST_STREAMS = 3  # with which the library uses events
LIMIT_SECONDS = float(os.environ.get("GPUI_TEST_CYCLE_SECONDS", "300"))
FINALISED = os.environ.get("GPUI_TEST_FINALISE", "").split(":")
RESTARTING_LIBRARY = (BUILD / "tests" / "gpu" / "libgpuinterpose.so").resolve()
RESTARTING = {"GPUI_LEVEL": "auto", "GPUI_OPENING": "86400", "GPUI_MAX_MB": "8",
              "LD_PRELOAD": str(RESTARTING_LIBRARY)}
BRIEF_OPENING = {"GPUI_LEVEL": "auto", "GPUI_OPENING": "0.002"}
CONTROLS = {"untraced": {"LD_PRELOAD": ""}, "full": {"GPUI_LEVEL": "full", "GPUI_MAX_MB": "8"}}
ASKING_SECONDS = 0.035
TRIAL_SECONDS = 15
CUPTI_VERSION_AT = 40
COUNTED_FROM_AT = 144
SYNC = 2

needs_torch = unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")


class Job:
    """A traced process, whose output goes to a file."""

    def __init__(self, command: Sequence[Argument], folder: Path, **variables: str) -> None:
        self.command, self.folder, self.log = command, folder, folder.with_suffix(".log")
        self.name = f"{command[1]} {variables.get('GPUI_CUPTI', '')}".strip()
        settings = {"LD_PRELOAD": str((BUILD / "libgpuinterpose.so").resolve()), **variables}
        with self.log.open("w") as output:
            self.process = subprocess.Popen(
                list(map(str, command)), stdin=subprocess.PIPE, stdout=output, stderr=output,
                env={**clean_environment(), "GPUI_DIR": str(folder), **settings})

    @property
    def trace(self) -> Path:
        return next(self.folder.glob(f"*.{self.process.pid}.gpui"))

    def lines(self, word: str) -> List[str]:
        return [line for line in self.log.read_text().splitlines() if line.startswith(word)]

    def ask(self) -> None:
        """Not in the opening, which would then never end."""
        with contextlib.suppress(StopIteration, OSError, struct.error):  # not yet, or gone
            if header_field(self.trace, "<Q", COUNTED_FROM_AT)[0]:
                ask_for_window(self.trace, 0.001)

    def end(self) -> str:
        """What went wrong, if anything did."""
        try:
            assert self.process.stdin
            self.process.stdin.close()
            self.process.wait(60)
        finally:
            self.process.kill()
        if not (status := self.process.returncode):
            return ""
        return f"{self.name}: status {status}: {self.log.read_text()[-150:]}"


def count_windows(trace: Path) -> Counter[int]:
    return Counter(window.time_source for window in windows(trace))


def stalls_of(jobs: List[Job]) -> List[str]:
    return [line for job in jobs for line in job.lines("stall")]


def has_stayed(trace: Path) -> bool:
    return bool(header_field(trace, "<I", FLAGS_AT)[0] & CUPTI_STAYED)


class WindowTest(GpuTest):
    program: Path

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.program = compile_program("windows.cu", Path(folder.name), "-ldl")

    def run_all(self, jobs: List[Job], is_done: Callable[[], bool], asks: bool = True) -> None:
        end = time.monotonic() + LIMIT_SECONDS
        while time.monotonic() < end and not is_done() and any(
                job.process.poll() is None for job in jobs):
            for job in jobs if asks else []:
                job.ask()
            time.sleep(ASKING_SECONDS)
        with ThreadPoolExecutor(len(jobs)) as pool:
            self.faults = list(filter(None, pool.map(Job.end, jobs)))
        for job in [job for job in jobs if job.process.returncode and KEEP][:2]:
            kept = Path(KEEP or "") / f"failed-{job.process.pid}.gpui"
            kept.parent.mkdir(parents=True, exist_ok=True)
            tool("merge", "--from", "-8s", job.folder, "-o", kept)

    def start_jobs(self, count: int, *arguments: Argument, **variables: str) -> List[Job]:
        return [Job([self.program, *arguments], Path(tempfile.mkdtemp(dir=self.scratch)),
                    **variables) for _ in range(count)]

    def run_for(self, seconds: float, mode: str, **variables: str) -> List[Job]:
        jobs, end = self.start_jobs(PROCESSES, mode, 10000, **variables), time.monotonic() + seconds
        self.run_all(jobs, lambda: time.monotonic() > end, asks=variables == BRIEF_OPENING)
        return jobs

    def stress(self, mode: str, seconds: float) -> Counter[int]:
        """Returns the windows, by their source of times. If the job fails, its controls run as
        long as it did, so that their silence means something."""
        jobs = self.run_for(seconds, mode, **BRIEF_OPENING)
        found = {"auto": self.faults + stalls_of(jobs)}
        for name, variables in CONTROLS.items():
            if found["auto"]:
                found[name] = stalls_of(self.run_for(seconds, mode, **variables)) + self.faults
        with ProcessPoolExecutor() as pool:
            sources = sum(pool.map(count_windows, [job.trace for job in jobs]), Counter[int]())
        sizes = [[int(line.split()[1]) for line in job.lines("resident_kb")] for job in jobs]
        growth_kb = max((kb[-1] - kb[len(kb) // 2] for kb in sizes if kb), default=0)
        stayed = sum(has_stayed(job.trace) for job in jobs)
        print_figure(
            f"{mode}: {sources[EVENTS]} windows with events, {sources[NO_TIMES]} without; at most "
            f"{growth_kb} KB more memory in the second half; CUPTI stayed in {stayed}; faults "
            f"{ {name: dict(Counter(faults)) for name, faults in found.items()} }")
        party = ("the program's or the driver's" if found.get("untraced")
                 else "the library's or CUPTI's, at full too" if found.get("full")
                 else "auto's")
        self.assertEqual(found["auto"], [], f"the fault is {party}")
        self.assertLessEqual(stayed, 2)  # a crowded GPU may never idle
        self.assertLess(growth_kb, 4000)
        return sources

    def test_ten_thousand_windows(self) -> None:
        first = self.stress("few-streams", TRIAL_SECONDS)[EVENTS]
        self.assertGreater(first, 0)
        rest = self.stress("few-streams", TRIAL_SECONDS * (CYCLES - first) / first)[EVENTS]
        self.assertGreaterEqual(first + rest, CYCLES)

    def test_windows_among_graphs_and_many_streams(self) -> None:
        sources = self.stress("stress", 25)
        self.assertGreater(sources[NO_TIMES], 1000)
        self.assertLessEqual(sources[EVENTS], PROCESSES)

    def stalled_pairs(self, mode: str, streams: int, **variables: str) -> Set[str]:
        (self.last_job,) = jobs = self.start_jobs(1, mode, streams, **variables)
        self.run_all(jobs, lambda: False, asks=False)
        self.assertEqual(self.faults, [])
        return {line.split()[1] for line in stalls_of(jobs)}

    def test_streams_that_share_a_queue(self) -> None:
        """With no CUPTI, events time the run from its start, wherever the library allows them."""
        for streams, queues in ((MOST_STREAMS, 8), (20, 8), (MOST_STREAMS, 1)):
            with self.subTest(streams=streams, queues=queues):
                given = {"CUDA_DEVICE_MAX_CONNECTIONS": str(queues)}
                bare = self.stalled_pairs("queues", streams, **given, **CONTROLS["untraced"])
                timed = self.stalled_pairs("queues-timed", streams, **given, **CONTROLS["untraced"])
                full = self.stalled_pairs("queues", streams, **given, **CONTROLS["full"])
                auto = self.stalled_pairs("queues", streams, **given, GPUI_LEVEL="auto",
                                          GPUI_CUPTI="/none")
                print_figure(f"{streams} streams, {queues} queues: stalls untraced {sorted(bare)}, "
                             f"with its own events {sorted(timed)}, at full {sorted(full)}, "
                             f"at auto {sorted(auto)}")
                self.assertEqual(auto - bare, set())
                has_events = (streams, queues) == (MOST_STREAMS, 8)
                self.assertEqual(report(self.last_job.trace)[0]["gpu"]["kernels"] > 0, has_events)

    def test_ten_thousand_finalisings(self) -> None:
        """A process in which CUPTI had to stay ends, and another takes its place."""
        def start_job(cupti: str, mode: Argument) -> Job:
            return self.start_jobs(1, mode, 10000, GPUI_CUPTI=cupti, **RESTARTING)[0]

        def count(cupti: str, word: str) -> int:
            return sum(len(job.lines(word)) for job in jobs if cupti_of[job] == cupti)

        def is_done() -> bool:
            short = [one for one in FINALISED if count(one, "cycle") < CYCLES]
            for job in [job for job in jobs if job not in ended]:
                if cupti_of[job] not in short:
                    ended.add(job)
                    job.end()
                elif job.lines("stayed"):
                    ended.add(job)
                    jobs.append(start_job(cupti_of[job], job.command[1]))
                    cupti_of[jobs[-1]] = cupti_of[job]
            time.sleep(0.3)
            return all(count(one, "stayed") > MOST_STAYS for one in short)

        modes = ("finalise", "finalise-graphs", "finalise-graphs")
        cupti_of = {start_job(cupti, mode): cupti for cupti in FINALISED for mode in modes}
        jobs = list(cupti_of)
        ended: Set[Job] = set()
        self.run_all(jobs, is_done, asks=False)
        for cupti in FINALISED:
            first = next(job for job in jobs if cupti_of[job] == cupti)
            print_figure(f"CUPTI {header_field(first.trace, '<I', CUPTI_VERSION_AT)[0]}: finalised "
                         f"{count(cupti, 'cycle')} times, stayed {count(cupti, 'stayed')}")
        self.assertEqual(self.faults + stalls_of(jobs), [])
        self.assertGreaterEqual(min(count(cupti, "cycle") for cupti in FINALISED), CYCLES)

    def test_an_exit_at_any_moment(self) -> None:
        end, sources = time.monotonic() + min(LIMIT_SECONDS, 20), Counter[str]()
        while time.monotonic() < end:
            jobs = self.start_jobs(3, "brief", 0.4, **BRIEF_OPENING)
            self.run_all(jobs, lambda: False)
            self.assertEqual(self.faults + stalls_of(jobs), [])
            for job in jobs:
                self.assertFalse(has_stayed(job.trace))
                sources["after CUPTI" if count_windows(job.trace)[CUPTI] else "before"] += 1
        print_figure(f"exits: {dict(sources)}")
        self.assertIn("after CUPTI", sources)

    def test_events_tell_the_times_of_kernels(self) -> None:
        process = start([self.program, "known", 3], self.alone, GPUI_LEVEL="auto", GPUI_OPENING="0")
        while process.poll() is None:
            time.sleep(0.3)
            for trace in self.alone.glob("*.gpui"):
                with contextlib.suppress(OSError, struct.error):
                    ask_for_window(trace, 0.1)
        finish(process)
        self.keep({})
        records = [record for chunk in chunks(trace.read_bytes()) for record in chunk.records]
        syncs = sorted(r.fields[0] + r.fields[1] for r in records if r.kind == SYNC)
        calls = {r.fields.get(2): r.fields[0] for r in records if r.kind == LAUNCH}
        work = sorted((r.fields[0], r.fields.get(1, 0), r.fields[2], r.fields[4])
                      for r in records if r.kind == KERNEL)
        errors: Dict[int, List[int]] = {20: [], 300: []}
        for _, duration_ns, _, threads in work:
            errors[(20, 300)[threads - 1]].append(duration_ns - (20000, 300000)[threads - 1])
        # A sync returns soon after the last kernel before it, which shows the clocks' error.
        ends = [start_ns + duration_ns for start_ns, duration_ns, _, _ in work]
        lags = [sync - ends[at - 1] for sync in syncs
                if (at := bisect.bisect(ends, sync + 15000)) and sync - ends[at - 1] < 200000]
        gaps = [after[0] - end for end, after in zip(ends, work[1:])]
        print_figure(
            f"{len(work)} kernels, too long by {[statistics.median(e) for e in errors.values()]} "
            f"ns; syncs end {min(lags)}, {statistics.median(lags)}, {max(lags)} ns after them; "
            f"gaps {min(gaps)}, {statistics.median(gaps)} ns")
        self.assertTrue(all(start_ns > calls[number] for start_ns, _, number, _ in work))
        self.assertTrue(all(0 <= statistics.median(some) < 3000 for some in errors.values()))
        self.assertTrue(0 < statistics.median(lags) < 20000)

    def run_torch(self, mode: str, settings: List[Dict[str, str]], seconds: float = 8) -> List[Job]:
        command: List[Argument] = [sys.executable, PROGRAMS / "torch_windows.py", mode, seconds]
        jobs = [Job(command, self.scratch / str(i), **{"GPUI_LEVEL": "auto", **variables})
                for i, variables in enumerate(settings)]
        self.run_all(jobs, lambda: False)
        print_figure(f"{mode}: windows {[len(windows(job.trace)) for job in jobs]}; finalisings "
                     f"{[len(job.lines('cycle')) for job in jobs]}; CUPTI stayed "
                     f"{[has_stayed(job.trace) for job in jobs]}")
        self.assertEqual(self.faults, [])
        return jobs

    def ranks(self, name: str, **variables: str) -> List[Dict[str, str]]:
        meeting = str(self.scratch / f"meeting-{name}")
        return [{"RANK": str(rank), "MEETING_FILE": meeting, **variables} for rank in range(2)]

    @needs_torch
    def test_with_nccl(self) -> None:
        jobs = self.run_torch("nccl", self.ranks("only", GPUI_OPENING="0.02"))
        self.assertGreater(min(len(windows(job.trace)) for job in jobs), 1)

    @needs_torch
    def test_finalising_beside_nccl(self) -> None:
        settings = [rank for i, cupti in enumerate(FINALISED)
                    for rank in self.ranks(str(i), GPUI_CUPTI=cupti, **RESTARTING)]
        jobs = self.run_torch("nccl-finalise", settings, 15)
        self.assertGreater(min(len(job.lines("cycle")) for job in jobs), 50)

    @needs_torch
    def test_with_another_profiler(self) -> None:
        openings = ["0", *(f"{random.uniform(0, 0.03):.4f}" for _ in range(3))]
        jobs = self.run_torch("profiler", [{"GPUI_OPENING": one} for one in openings])
        self.assertGreater(max(len(windows(job.trace)) for job in jobs), 1)

    @needs_torch
    def test_with_a_profiler_after_the_opening(self) -> None:
        for job in self.run_torch("late-profiler", [{"GPUI_OPENING": "0.3"}] * 4, 5):
            self.assertEqual(count_windows(job.trace)[CUPTI], 1)
            self.assertFalse(has_stayed(job.trace))
