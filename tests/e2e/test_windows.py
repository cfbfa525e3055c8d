"""The level auto opens and closes its windows in a running job, and times the GPU's work in them.

The simulation aborts a job in which CUPTI is finalised, or an event is used, against the rules.
"""

import os
import signal
import statistics
import time
from typing import Callable, List, Optional

from tests.e2e.support import (
    CALLS, JOB, MS, PROGRAMS, SHORT_JOB, Run, Started, TraceTest, columns, events, note, one,
    select, wait_until,
)
from tests.e2e.test_counting import COUNTED, launches
from tests.harness import Argument, Json, plain_only
from tests.trace_format import RECORDER_PID_AT
from tests.windows import (
    ASKED, COST_AT, CUPTI, CUPTI_STAYED, EVENTS, FLAGS_AT, NO_TIMES, OPENING, OPENING_BY_EVENTS,
    RANDOM, SLOWER, Window, ask_for_window, has_closed, header_field, windows,
)

UNPROVEN_CUPTI = 24
OPENED_AT_WAIT, CLOSED_AT_WAIT = 1, 2


def lengths(rows: List[Json]) -> List[int]:
    return [row["end_ns"] - row["start_ns"] for row in rows]


class WindowTest(TraceTest):
    def start(self, scenario: str, **settings: Optional[Argument]) -> Started:
        started = Started([COUNTED, scenario], self.new_folder(), {
            "GPUI_LEVEL": "auto", "GPUI_OPENING": 0.001, "GPUI_BUDGET": 0, **settings})
        self.addCleanup(started.__exit__)
        wait_until(lambda: list(started.folder.glob("*.gpui")))
        self.trace = next(started.folder.glob("*.gpui"))
        return started

    def await_window(self, condition: Callable[[Window], bool]) -> None:
        wait_until(lambda: has_closed(self.trace, condition))

    def stop(self, started: Started) -> Run:
        (self.scratch / "stop").touch()
        done = started.finish()
        self.assertEqual(done.stderr, "")
        return done

    def flags(self, done: Run) -> int:
        return header_field(done.trace, "<I", FLAGS_AT)[0] & (OPENING_BY_EVENTS | CUPTI_STAYED)

    def test_a_short_run_is_as_at_the_full_level(self) -> None:
        done, full = (self.traced(*SHORT_JOB, GPUI_LEVEL=level) for level in ("auto", "full"))
        process, expected = done.report(), full.report()
        self.assert_fields(process, level="auto", **{
            key: expected[key] for key in ("calls", "gpu", "cupti_version")})
        self.assertFalse({"coverage", "summary", "count"} & set(columns(done.events(), "kind")))
        self.assertGreater(header_field(done.trace, "<Q", COST_AT)[0], 0)

    def test_the_other_levels_heed_neither_a_budget_nor_a_request(self) -> None:
        for level in ("full", "light"):
            with self.subTest(level):
                (self.scratch / "stop").unlink(missing_ok=True)
                started = self.start("train", GPUI_LEVEL=level, GPUI_OPENING=0)
                wait_until(lambda: events(self.trace, is_live=True, kind="launch"))
                ask_for_window(self.trace, 0.01)
                time.sleep(0.2)
                done = self.stop(started)
                process, kinds = done.report(), set(columns(done.events(), "kind"))
                self.assertFalse({"coverage", "summary", "count"} & kinds)
                self.assertEqual((self.flags(done), process["level"]), (0, level))
                self.assertEqual(process["gpu"]["kernels"],
                                 process["launches"]["kernels"] if level == "full" else 0)

    def test_the_opening_ends_and_a_window_that_is_asked_for_has_whole_steps(self) -> None:
        started = self.start("train")
        self.await_window(lambda window: window.reason == OPENING)
        ask_for_window(self.trace, 0.1)
        self.await_window(lambda window: window.reason == ASKED)
        done = self.stop(started)
        rows = done.events()
        self.assertEqual(self.flags(done), 0)
        self.assertEqual(launches(rows), 51 * done.facts["steps"])
        parts = select(rows, kind="coverage")
        self.assertEqual(columns(parts[1:], "start_ns"), columns(parts[:-1], "end_ns"))
        self.assertEqual(columns(parts[:3], "detail"), ["all", "switching", "counts"])
        self.assertEqual([(window.number, window.time_source) for window in windows(done.trace)],
                         [(1, CUPTI), (2, EVENTS)])
        self.assertTrue(all(window.cost_ns > 0 for window in windows(done.trace)))
        self.assertGreater(sum(columns(select(parts, detail="switching"), "driver_ns")), 2 * MS)
        for number, window in enumerate(windows(done.trace), 1):
            calls = [row for row in select(rows, kind="launch")
                     if window.start_ns <= row["start_ns"] < window.end_ns]
            ids = set(columns(calls, "correlation"))
            work = [row for row in select(rows, kind="gpu-kernel") if row["correlation"] in ids]
            self.assertEqual((len(ids), len(work)), (len(calls), len(calls)))
            flags = sum(columns(select(parts, window=number, detail="all"), "flags"))
            if flags & CLOSED_AT_WAIT and flags & OPENED_AT_WAIT:  # always, on a quiet machine
                self.assertEqual(len(calls) % 51, 0)
            long = [length for length in lengths(work) if length > MS]
            self.assertAlmostEqual(statistics.median(long), 5 * MS, delta=5000)

    def test_cupti_is_finalised_safely_among_busy_threads(self) -> None:
        started = self.start("crowd")
        self.await_window(lambda window: window.reason == OPENING)
        (self.scratch / "graphs").touch()
        ask_for_window(self.trace, 0.05)
        self.await_window(lambda window: window.reason == ASKED)
        self.assertEqual(self.flags(self.stop(started)), 0)

    def test_no_event_holds_up_a_stream_that_shares_its_queue(self) -> None:
        cases: List[Json] = [
            {"streams": 3}, {"streams": 9}, {"streams": 2, "CUDA_DEVICE_MAX_CONNECTIONS": 1},
            {"streams": 2, "SIM_MPS": 1}]
        for settings, reason in zip(cases, ["", "many streams", "few hardware queues", "MPS"]):
            with self.subTest(settings):
                done = self.traced(COUNTED, "overlap", settings.pop("streams"), GPUI_LEVEL="auto",
                                   SIM_CUPTI_VERSION=UNPROVEN_CUPTI, **settings)
                self.assertEqual(done.facts["overlapped"], 1)
                self.assertEqual(len(done.events(kind="gpu-kernel")), 0 if reason else 4)
                if reason:
                    self.assertIn(reason, note(done.report(), "light-level"))

    def test_a_job_with_many_streams_has_windows_with_no_gpu_times(self) -> None:
        started = self.start("crowd", GPUI_OPENING=0)
        wait_until(lambda: len(events(self.trace, is_live=True, api="cuStreamCreate")) == 4)
        ask_for_window(self.trace, 0.05)
        self.await_window(lambda window: window.reason == ASKED)
        done = self.stop(started)
        self.assertEqual([window.time_source for window in windows(done.trace)], [NO_TIMES])
        self.assertEqual(done.events(kind="gpu-kernel"), [])

    def test_cupti_is_finalised_once_it_has_timed_graphs(self) -> None:
        (self.scratch / "graphs").touch()
        started = self.start("crowd", GPUI_OPENING=0.01)
        self.await_window(lambda window: window.reason == OPENING)
        self.assertEqual(self.flags(self.stop(started)), 0)

    def test_a_job_that_never_waits_has_windows_with_the_right_times(self) -> None:
        started = self.start("never-wait", SIM_QUEUE_US=10000)
        self.await_window(lambda window: window.reason == OPENING)
        ask_for_window(self.trace, 0.6)
        self.await_window(lambda window: window.reason == ASKED)
        done = self.stop(started)
        self.assertEqual(self.flags(done), 0)
        rows, since_ns = done.events(), windows(done.trace)[-1].start_ns
        calls = {row["correlation"]: row for row in select(rows, kind="launch")}
        work = [row for row in select(rows, kind="gpu-kernel") if row["start_ns"] > since_ns]
        self.assertAlmostEqual(statistics.median(lengths(work)), MS, delta=5000)
        # A launch returns 10 ms before its kernel starts, unless the machine holds it up.
        waits = [row["start_ns"] - calls[row["correlation"]]["end_ns"] for row in work]
        self.assertLess(max(waits), 10.1 * MS)
        self.assertGreater(max(waits), 8 * MS)

    @plain_only
    def test_cupti_is_finalised_also_where_the_job_is_seconds_ahead_of_the_gpu(self) -> None:
        started = self.start("never-wait", SIM_QUEUE_US=1200000, SIM_CUPTI_BORROWS=1)
        self.await_window(lambda window: window.reason == OPENING)
        self.assertEqual(self.flags(self.stop(started)), 0)

    @plain_only
    def test_beside_a_kernel_that_never_ends_cupti_is_only_disabled(self) -> None:
        started = self.start("endless", SIM_CUPTI_HOLDS=1)
        self.await_window(lambda window: window.reason == OPENING)
        done = self.stop(started)
        self.assertEqual(self.flags(done), CUPTI_STAYED)
        held, stayed = columns(select(done.report()["notes"], cause="tracing-cost"), "evidence")
        self.assertRegex(held, r"held the calls of pid \d+ for 1\.\d s")
        self.assertIn("could not leave CUPTI", stayed)

    @plain_only
    def test_a_thread_that_waits_is_not_held_while_another_queue_drains(self) -> None:
        started = self.start("behind-queue", SIM_CUPTI_BORROWS=1)
        self.await_window(lambda window: window.reason == OPENING)
        self.assertLess(self.stop(started).facts["longest_step_ns"], 1500 * MS)

    def test_a_slowdown_opens_a_window(self) -> None:
        started = self.start("train", GPUI_OPENING=0, GPUI_BUDGET=None)
        self.await_window(lambda window: window.reason == RANDOM)
        (self.scratch / "slow").touch()
        self.await_window(lambda window: window.reason == SLOWER and any(
            length > 39 * MS for length in lengths(events(self.trace, kind="gpu-kernel"))))
        self.stop(started)

    @plain_only
    def test_a_window_closes_when_its_recorder_has_stopped(self) -> None:
        started = self.start("train", GPUI_OPENING=1000)
        wait_until(lambda: events(self.trace, kind="gpu-kernel"))
        (recorder,) = header_field(self.trace, "<I", RECORDER_PID_AT)
        os.kill(recorder, signal.SIGSTOP)
        try:
            time.sleep(4)
        finally:
            os.kill(recorder, signal.SIGCONT)
        self.await_window(lambda window: window.reason == OPENING)
        self.stop(started)

    def test_events_time_the_opening_where_cupti_is_missing_or_cannot_be_left(self) -> None:
        cases: List[Json] = [{"SIM_CUPTI_VERSION": UNPROVEN_CUPTI}, {"GPUI_CUPTI": "/none"},
                             {"SIM_CUPTI_REFUSE": 35}]
        for settings in cases:
            with self.subTest(settings):
                done = self.traced(*SHORT_JOB, "--kernel-us", 500, "--upload-bytes", 1 << 20,
                                   GPUI_LEVEL="auto", **settings)
                process = done.report()
                self.assertEqual(self.flags(done), OPENING_BY_EVENTS)
                self.assert_fields(process["gpu"], kernels=92, copies=25)
                self.assertAlmostEqual(process["kernels"][0]["p50_seconds"], 500e-6, delta=10e-6)
                self.assertEqual(select(process["notes"], cause="light-level"), [])

    def test_a_short_run_has_the_kernels_of_its_graphs(self) -> None:
        process = self.traced(JOB, "--graph", "--steps", 10, "--kernels", 7,
                              GPUI_LEVEL="auto").report()
        self.assert_fields(process["gpu"], kernels=13 * 7, graphs=0)
        self.assertEqual(select(process["notes"], cause="light-level"), [])

    def test_events_leave_captures_and_destroyed_contexts_alone(self) -> None:
        settings: Json = {"GPUI_LEVEL": "auto", "SIM_CUPTI_VERSION": UNPROVEN_CUPTI}
        self.assertEqual(self.traced(COUNTED, "reset", **settings).report()["gpu"]["kernels"], 30)
        self.assertEqual(self.traced(CALLS, "graph", **settings).events(kind="gpu-graph"), [])

    def test_another_profiler_gets_cupti_and_no_event_of_ours(self) -> None:
        for version in (None, UNPROVEN_CUPTI):
            for scenario, kernels in (("before", 0), ("midway", 3)):
                with self.subTest(version=version, scenario=scenario):
                    done = self.traced(PROGRAMS / "profiler", scenario, GPUI_LEVEL="auto",
                                       SIM_CUPTI_VERSION=version)
                    process = done.report()
                    self.assertEqual(done.facts["records"], 5)
                    self.assertEqual(process["gpu"]["kernels"], kernels)
                    self.assertIn("another profiler", one(
                        process["notes"], cause="light-level")["evidence"])
