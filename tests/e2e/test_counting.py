"""Between the windows of the level auto, counts stay exact and every wait and failure is there."""

import signal
from collections import Counter
from typing import Dict, List, Optional, Tuple

from tests.e2e.support import MS, PROGRAMS, Run, TraceTest, columns, events, select, wait_until
from tests.harness import Argument, Json, tool
from tests.trace_format import RECORDER_PID_AT
from tests.windows import counted_calls, header_field

COUNTED = PROGRAMS / "counted"
DENSE = 2


def totals(rows: List[Json]) -> Dict[Tuple[str, str], int]:
    """Of each call and kernel, from records and counts together."""
    found: Dict[Tuple[str, str], int] = Counter()
    for row in rows:
        if row["kind"] == "count" and not row["captured"]:
            found[row["of"], row["name"]] += row["count"]
        elif row["kind"] == "range":
            found["range", row["name"]] += 1
        elif "api" in row and not row["result"] and not row["captured"]:
            found[row["api"], row["name"]] += 1
    return found


def launches(rows: List[Json]) -> int:
    """From records and summaries together."""
    recorded = select(rows, kind="launch", result=0, captured=0)
    return len(recorded) + int(sum(columns(select(rows, kind="summary"), "launches")))


class CountingTest(TraceTest):
    def counted(self, *words: Argument, status: int = 0, **settings: Optional[Argument]) -> Run:
        done = self.traced(
            COUNTED, *words, status=status, GPUI_LEVEL="auto", GPUI_OPENING=0, GPUI_BUDGET=0,
            **settings)
        self.assertEqual(done.stderr, "")
        return done

    def test_a_step_is_its_sync_and_the_summaries_before_it(self) -> None:
        done = self.counted("train", 40)
        rows = done.events()
        expected = {
            ("cuLaunchKernel", "kernel"): 40 * 31,
            ("cuLaunchKernelEx", "backward"): 40 * 20,
            ("cuEventRecord", ""): 40,
            ("cuMemcpyHtoDAsync_v2", ""): 40,
            ("range", "layer"): 40 * 30,
        }
        self.assertEqual({key: totals(rows)[key] for key in expected}, expected)
        recorded = select(rows, kind="launch")
        self.assertLess(len(recorded), 200)
        self.assertEqual(counted_calls(done.trace)[0], 40 * 51 - len(recorded))
        ends = columns(select(rows, api="cuStreamSynchronize"), "end_ns")
        self.assertEqual(len(ends), 40)
        steps = [[row for row in rows if start <= row["start_ns"] < end]
                 for start, end in zip(ends, ends[1:])]
        self.assertEqual({launches(step) for step in steps}, {51})
        plain = [select(step, kind="summary") for step in steps
                 if not select(step, kind="launch") and not select(step, kind="copy")]
        self.assertEqual({sum(columns(step, "threads")) for step in plain}, {31 * 32 + 20 * 128})
        self.assertEqual({sum(columns(step, "bytes")) for step in plain}, {4096})
        self.assertEqual(len({sum(columns(step, "content")) % 2**20 for step in plain}), 1)
        merged = self.scratch / "merged.gpui"
        tool("merge", done.folder, "-o", merged).check_returncode()
        self.assertEqual(events(merged), rows)

    def test_memsets_and_copies_within_the_gpu_keep_their_counts_and_bytes(self) -> None:
        rows = self.counted("fill").events()
        self.assertLess(len(select(rows, kind="copy")), 200)
        for api, size in (("cuMemsetD8Async", 500500), ("cuMemcpyDtoDAsync_v2", 1001000)):
            self.assertEqual(totals(rows)[api, ""], 1000)
            own = select(rows, api=api) + select(rows, kind="count", of=api)
            self.assertEqual(sum(columns(own, "bytes")), size)

    def test_failures_are_kept_and_captured_launches_told_apart(self) -> None:
        rows = self.counted("mishaps").events()
        failed = select(rows, kind="launch", result=1)
        self.assertEqual(columns(failed, "name"), ["kernel"] * 20)
        self.assertTrue(all(columns(failed, "frames")))
        self.assertIn(0, [row["end_ns"] - row["start_ns"] for row in failed])
        self.assertEqual((launches(rows), totals(rows)["cuLaunchKernel", "kernel"]), (2000, 2000))
        captured = select(rows, captured=1)
        self.assertEqual(sum(row["count"] if "of" in row else 1 for row in captured), 60)

    def test_a_handle_that_is_used_again_counts_for_its_new_kernel(self) -> None:
        done = self.counted("reload")
        self.assertTrue(done.facts["same_handle"])
        found = totals(done.events())
        self.assertEqual([found["cuLaunchKernel", name] for name in ("kernel", "later")], [101, 70])

    def test_a_kill_loses_no_count(self) -> None:
        done = self.counted("die", status=-signal.SIGKILL)
        wait_until(lambda: header_field(done.trace, "<I", RECORDER_PID_AT) == [0])
        rows = done.events()
        self.assertEqual((launches(rows), totals(rows)["cuLaunchKernel", "kernel"]), (12345, 12345))

    def test_a_forked_child_counts_for_itself(self) -> None:
        done = self.counted("fork")
        rows = done.events()
        counts = {pid: launches(select(rows, pid=pid))
                  for pid in set(columns(select(rows, kind="summary"), "pid"))}
        self.assertEqual((counts.pop(done.pid), list(counts.values())), (1000, [300]))

    def test_dense_waits_are_summed_and_a_stall_among_them_is_kept(self) -> None:
        rows = self.counted("syncs", SIM_BLOCKING_SYNC=0).events()
        syncs, summaries = select(rows, api="cuStreamSynchronize"), select(rows, kind="summary")
        self.assertEqual(len(syncs) + sum(columns(summaries, "waits")), 5001)
        seconds = (syncs[-1]["end_ns"] - syncs[0]["start_ns"]) / 1e9
        self.assertLess(len(syncs), 260 + 350 * seconds)
        self.assertTrue(all(row["flags"] & DENSE for row in summaries if row["waits"]))
        self.assertGreater(syncs[-1]["end_ns"] - syncs[-2]["end_ns"], 29 * MS)

    def test_launches_that_block_on_a_full_queue_are_timed(self) -> None:
        done = self.counted("ahead", SIM_QUEUE_US=1000)
        rows = done.events()
        recorded_ns = sum(row["end_ns"] - row["start_ns"] for row in select(rows, kind="launch"))
        summed_ns = sum(columns(select(rows, kind="summary"), "stalled_ns"))
        self.assertGreater(summed_ns, 0)
        self.assertLess(recorded_ns + summed_ns, 1.1 * done.facts["launching_ns"])
        self.assertGreater(recorded_ns + summed_ns, 150 * MS)  # half of the kernels' time

    def test_the_numbers_of_collectives_stay_exact(self) -> None:
        recorded = select(self.counted("collectives").events(), kind="launch")
        self.assertLess(len(recorded), 1000)
        self.assertEqual(recorded[-1]["count"], 2001)
