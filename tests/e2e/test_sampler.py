"""Who samples the host, and that the program does not notice."""

import contextlib
import os
import signal
import time
import unittest
from pathlib import Path
from typing import List, Set

from tests.e2e.neighbours import CORE, ON_CORE
from tests.e2e.support import (
    JOB, LIFETIME, PROGRAMS, Started, TraceTest, columns, events, select, wait_until,
)
from tests.harness import Argument, library_threads, prefers_quiet, recorder_of

ENDLESS_JOB: List[Argument] = [JOB, "--steps", 1000000, "--kernels", 1, "--kernel-us", 20000]


def samplers(folder: Path) -> Set[int]:
    return set(columns(select(events(folder), signal="host"), "pid"))


def other_files(folder: Path) -> List[str]:
    return [path.name for path in folder.iterdir() if path.suffix != ".gpui"]


@prefers_quiet
class ElectionTest(TraceTest):
    def test_one_samples_and_another_takes_over_when_it_is_killed(self) -> None:
        folder = self.new_folder()
        with contextlib.ExitStack() as stack:
            jobs = [stack.enter_context(Started(ENDLESS_JOB, folder, {})) for _ in range(3)]
            for job in jobs:
                job.wait_for_report(lambda process: process["calls"]["launch"] > 15)
            wait_until(lambda: samplers(folder))
            (first,) = [job for job in jobs if job.pid in samplers(folder)]
            first.process.kill()
            first.finish(-signal.SIGKILL)
            wait_until(lambda: len(samplers(folder)) > 1)
            time.sleep(0.3)
            self.assertEqual(len(samplers(folder)), 2)

    def test_jobs_that_end_together_leave_only_traces(self) -> None:
        folder = self.new_folder()
        with contextlib.ExitStack() as stack:
            command = [*ENDLESS_JOB, "--steps", 10]
            for job in [stack.enter_context(Started(command, folder, {})) for _ in range(3)]:
                job.finish()
        self.assertEqual(other_files(folder), [])

    def test_no_clean_end_leaves_the_lock(self) -> None:
        endings: List[List[Argument]] = [
            [PROGRAMS / "sampled", "exec"],
            [LIFETIME, "leave-main-thread", "cuda"],
            [LIFETIME, "fork", "cuda"],
        ]
        for command in endings:
            with self.subTest(command[1]):
                self.assertEqual(other_files(self.traced(*command).folder), [])
        self.assertEqual(other_files(self.traced(LIFETIME, "end", "_exit", status=7).folder), [])


@prefers_quiet
class GuestTest(TraceTest):
    @unittest.skipUnless(len(os.sched_getaffinity(0)) > 1, "there is no other core")
    def test_threads_keep_off_a_bound_jobs_core(self) -> None:
        with Started([*ON_CORE, *ENDLESS_JOB], self.new_folder(), {}) as job:
            job.wait_for_report(lambda process: process["gpu"]["kernels"])
            threads = library_threads(job.pid)
            self.assertEqual(set(threads), {"gpui-cupti"})
            threads.update(library_threads(recorder_of(job.pid)))
            self.assertLessEqual({"gpui-recorder", "gpui-sampler", "gpui-nvml"}, set(threads))
            for name, tid in threads.items():
                self.assertNotIn(CORE, os.sched_getaffinity(tid), name)
            self.assertEqual(os.sched_getaffinity(job.pid), {CORE})

    def test_the_programs_descriptors_are_its_own(self) -> None:
        job = self.traced(PROGRAMS / "sampled", "descriptors", GPUI_LEVEL="light")
        self.assertTrue(job.events(signal="host"))
