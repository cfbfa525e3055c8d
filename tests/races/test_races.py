"""Many threads, the samplers and CUPTI's flusher share a trace that wraps, with no data race."""

import os
from pathlib import Path
from typing import List

from tests.e2e.support import PROGRAMS, Settings, Started, TraceTest, select, wait_until
from tests.harness import LIBRARY, Argument
from tests.windows import ask_for_window, has_closed

LAUNCHES = 120000
SUPPRESSIONS = Path(__file__).with_name("suppressions.txt")


class RaceTest(TraceTest):
    def test_many_threads_on_a_wrapping_file(self) -> None:
        # Older sanitizers cannot cope with the widest randomisation of addresses.
        run = self.traced(
            "setarch", os.uname().machine, "-R", "env", f"LD_PRELOAD={LIBRARY}",
            PROGRAMS / "busy_threads", "run", LAUNCHES,
            LD_PRELOAD=None, GPUI_LEVEL="full", GPUI_MAX_MB=2,
            TSAN_OPTIONS=f"suppressions='{SUPPRESSIONS}'",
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

    def test_many_threads_while_windows_open_and_close(self) -> None:
        command: List[Argument] = [
            "setarch", os.uname().machine, "-R", "env", f"LD_PRELOAD={LIBRARY}",
            PROGRAMS / "counted", "crowd"]
        settings: Settings = {
            "LD_PRELOAD": None, "GPUI_LEVEL": "auto", "GPUI_OPENING": 0.001, "GPUI_BUDGET": 0,
            "TSAN_OPTIONS": f"suppressions='{SUPPRESSIONS}'"}
        with Started(command, self.new_folder(), settings) as started:
            wait_until(lambda: list(started.folder.glob("*.gpui")))
            (trace,) = started.folder.glob("*.gpui")
            for number in range(1, 4):
                wait_until(lambda: has_closed(trace, lambda window: window.number >= number))
                (self.scratch / "graphs").touch()
                ask_for_window(trace, 0.01)
            (self.scratch / "stop").touch()
            self.assertEqual(started.finish().stderr, "")
