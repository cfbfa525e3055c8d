"""Many threads, the samplers and CUPTI's flusher share a trace that wraps, with no data race."""

import os
from pathlib import Path

from tests.e2e.support import PROGRAMS, TraceTest, select
from tests.harness import LIBRARY

LAUNCHES = 120000
SUPPRESSIONS = Path(__file__).with_name("suppressions.txt")


class RaceTest(TraceTest):
    def test_many_threads_on_a_wrapping_file(self) -> None:
        # Older sanitizers cannot cope with the widest randomisation of addresses.
        run = self.traced(
            "setarch", os.uname().machine, "-R", "env", f"LD_PRELOAD={LIBRARY}",
            PROGRAMS / "busy_threads", "run", LAUNCHES,
            LD_PRELOAD=None, GPUI_MAX_MB=2, TSAN_OPTIONS=f"suppressions='{SUPPRESSIONS}'",
        )
        self.assertEqual(run.stderr, "")
        process = run.report()
        launches = run.facts["launches"]
        self.assertEqual((process["calls"]["launch"], process["gpu"]["kernels"]), (launches,) * 2)
        self.assertGreater(process["dropped"], 0)
        events = run.events()
        self.assertTrue(select(events, kind="sample"))
        ranges = {event["name"] for event in select(events, kind="range")}
        self.assertLessEqual({"kernel_7", "handed on", "left open"}, ranges)
        self.assertLessEqual({"host", "gpu"}, {event.get("signal") for event in events})
