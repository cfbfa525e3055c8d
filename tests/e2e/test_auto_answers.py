"""At the level auto with its budget spent, the real library and the tool give the same answers."""

import signal
import time
from typing import List

from tests.e2e.support import JOB, Settings, Started, TraceTest, columns, one, run
from tests.harness import (
    Argument, Json, alone, compare, plain_only, prefers_quiet, report, share_blamed, tool,
    tool_json,
)
from tests.windows import COST_AT, header_field

SPENT: Settings = {"GPUI_LEVEL": "auto", "GPUI_OPENING": 0}
# Steps of 20 ms, which a late wake-up on a busy machine changes little.
STEP: List[Argument] = ["--kernels", 8, "--kernel-us", 2500]
EPISODE_SECONDS = 2


def traced_culprits(answer: Json) -> List[Json]:
    """The machine's other work is named too, where it takes the job's core."""
    return [who for found in answer["findings"] for who in found["culprits"] if who["id"]]


class SpentBudget(TraceTest):
    @plain_only
    @prefers_quiet
    def test_an_episode_of_two_seconds_is_found_with_its_culprit(self) -> None:
        folder = self.scratch / "shared"
        settings: Settings = {**SPENT, "SIM_GPU_FILE": self.scratch / "gpu"}
        endless: List[Argument] = [JOB, *STEP, "--steps", 1000000]
        with Started(endless, folder, settings) as job:
            job.wait_for_report(lambda process: process["calls"]["launch"] > 400)
            began = time.time()
            with Started([*endless, "--kernel-name", "other"], folder, settings) as neighbour:
                time.sleep(EPISODE_SECONDS)
                live = one(tool_json("top", "--once", folder)["processes"], pid=job.pid)
            ended = time.time()
            time.sleep(1)
            job.process.kill()
            job.finish(-signal.SIGKILL)
        process = one(report(folder), pid=job.pid)
        self.assertEqual(process["level"], "auto")
        self.assertLess(process["sampling"]["recorded_share"], 0.7)
        episode = process["episodes"][0]
        self.assertAlmostEqual(episode["from_unix_seconds"], began, delta=0.5)
        seconds = episode["to_seconds"] - episode["from_seconds"]
        self.assertAlmostEqual(episode["from_unix_seconds"] + seconds, ended, delta=0.5)
        self.assertAlmostEqual(episode["slowdown"], 2, delta=0.4)
        for answer in (episode, live):
            self.assertGreater(share_blamed(answer, "gpu-time-slice", neighbour.pid), 0.2)

    @prefers_quiet
    def test_a_job_alone_has_exact_counts_a_measured_cost_and_its_step_at_any_level(self) -> None:
        command: List[Argument] = [JOB, *STEP, "--steps", 25]
        spent = run(command, self.scratch / "spent", GPUI_LEVEL="auto", GPUI_OPENING=0)
        whole = run(command, self.scratch / "whole", GPUI_LEVEL="auto")
        (process,), (expected,) = report(spent.folder), report(whole.folder)
        self.assertIsNone(expected["sampling"])
        self.assertEqual(process["launches"], expected["launches"])
        self.assertEqual(process["calls"], expected["calls"])
        self.assertEqual(traced_culprits(process), [])
        # A host that waits all the time has that cost to spare, so the share may be 0.
        self.assertGreater(header_field(spent.trace, "<Q", COST_AT)[0], 0)
        self.assertLess(process["tracing_share"], 0.01)
        (pair,) = compare(whole.folder, spent.folder)
        self.assertAlmostEqual(pair["slowdown"], 1, delta=0.1)
        self.assertEqual(traced_culprits(pair), [])

    @plain_only
    @alone
    def test_what_the_opening_adds_to_graphs_is_measured_and_is_no_slowdown(self) -> None:
        """It doubles them, which is more than the library assumes."""
        command: List[Argument] = [JOB, "--graph", "--kernels", 2000, "--kernel-us", 2]
        settings: Settings = {"GPUI_LEVEL": "auto", "SIM_CUPTI_NODE_NS": 2000}
        long = run([*command, "--steps", 600], self.scratch / "long", 0, GPUI_OPENING=0.7,
                   **settings)
        (process,) = report(long.folder)
        self.assertEqual([slow for slow in process["episodes"] if not slow["findings"]], [])
        self.assertAlmostEqual(process["steps"]["seconds"], 0.004, delta=0.0005)
        self.assertEqual(process["launches"]["graphs"], 603)
        self.assertIn("inside graphs are only those of the opening",
                      " ".join(tool("report", "--details", long.folder).stdout.split()))
        brief = [*command, "--steps", 30]
        (short,) = report(run(brief, self.scratch / "short", 0, **settings).folder)
        self.assertAlmostEqual(short["tracing_share"], 0.35, delta=0.15)
        self.assertIn("tracing-cost", columns(short["notes"], "cause"))
        (pair,) = compare(self.scratch / "short", long.folder)
        self.assertAlmostEqual(pair["slowdown"], 1, delta=0.12)
        full = run(brief, self.scratch / "full", GPUI_LEVEL="full")
        (pair,) = compare(full.folder, self.scratch / "short")
        self.assertIn("different-levels", columns(pair["notes"], "cause"))
