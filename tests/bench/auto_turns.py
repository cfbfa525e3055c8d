"""Times one job with and without the library, in turns of a step, inside one process."""

import functools
import heapq
import math
import mmap
import random
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import List, NamedTuple, Sequence, Tuple

from tests.bench.figures import Figure, figure
from tests.bench.workers import Worker
from tests.harness import BUILD, LIBRARY
from tests.windows import ASKED, OPENING, Window, ask_for_window, windows

BYPASS = BUILD / "tests" / "bench" / "bypass.so"
# Of the pairs, at each end: a host's hiccups are far larger than what is sought.
TRIMMED_SHARE = 0.05
# As in budget/policy.c: random windows are this far apart, and all take this share of the calls.
SHORTEST_PERIOD_SECONDS = 20
WINDOWS_SHARE = 0.005
SECONDS_BETWEEN_ASKED = 1.5


class Turn(NamedTuple):
    bypassed: bool
    start_ns: int
    end_ns: int
    steps: int
    step_seconds: float


def now_ns() -> int:
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)


def meets(turn: Turn, some: Sequence[Window]) -> bool:
    return any(one.start_ns < turn.end_ns and turn.start_ns < one.end_ns for one in some)


def trimmed(values: Sequence[float]) -> Figure:
    """The trimmed mean, with its interval from the winsorised values."""
    cut = int(TRIMMED_SHARE * len(values))
    kept = sorted(values)[cut:len(values) - cut]
    spread = figure([kept[0]] * cut + kept + [kept[-1]] * cut)
    return Figure(statistics.mean(kept), spread.margin * len(values) / len(kept))


def p99_change(pairs: Sequence[Tuple[Turn, Turn]]) -> Figure:
    """In percent. The interval is resampled."""

    def change(some: Sequence[Tuple[Turn, Turn]]) -> float:
        ours, bare = (sorted(turn.step_seconds for turn in side) for side in zip(*some))
        at = int(0.99 * len(some))
        return float(100 * (ours[at] / bare[at] - 1))

    again = [change(random.choices(pairs, k=len(pairs))) for _ in range(200)]
    return Figure(change(pairs), 2 * statistics.stdev(again))


@dataclass
class Turns:
    pairs: List[Tuple[Turn, Turn]]  # the first through the library
    windows: List[Window]

    @functools.cached_property
    def quiet(self) -> List[Tuple[Turn, Turn]]:
        return [pair for pair in self.pairs if not any(meets(one, self.windows) for one in pair)]

    def step_seconds(self) -> float:
        return statistics.median(bare.step_seconds for _, bare in self.quiet)

    def counting_percent(self) -> Figure:
        return trimmed([100 * math.log(a.step_seconds / b.step_seconds) for a, b in self.quiet])

    def in_windows(self) -> List[Turn]:
        """Bypassed ones too, since CUPTI slows those as well."""
        return [turn for pair in self.pairs for turn in pair if meets(turn, self.windows)]

    def window_seconds(self) -> Figure:
        """What a window costs from end to end, against the quiet turns around it."""
        quiet = [turn for pair in self.quiet for turn in pair]
        inside, costs = self.in_windows(), []
        for window in self.windows:
            near = heapq.nsmallest(30, quiet, lambda turn: abs(turn.start_ns - window.start_ns))
            usual = statistics.median(turn.step_seconds for turn in near)
            met = [turn for turn in inside if meets(turn, [window])]
            costs.append(sum(turn.steps * (turn.step_seconds - usual) for turn in met))
        return figure(costs) if costs else Figure(math.nan, math.nan)

    def total_percent(self) -> Figure:
        """With twice the random windows of a long run, the rest being for changes of pace."""
        open_seconds = statistics.mean([one.open_ns for one in self.windows] or [math.nan]) / 1e9
        period = max(SHORTEST_PERIOD_SECONDS / 2, open_seconds / WINDOWS_SHARE)
        counting, window = self.counting_percent(), self.window_seconds()
        return Figure(
            counting.mean + 100 * window.mean / period,
            math.hypot(counting.margin, 100 * window.margin / period),
        )

    def p99_percent(self) -> Figure:
        """With the windows that the library opens by itself."""
        asked = [one for one in self.windows if one.reason == ASKED]
        return p99_change([pair for pair in self.pairs
                           if not any(meets(turn, asked) for turn in pair)])


class Switched(Worker):
    """At the level auto, with its opening spent."""

    def __init__(self, command: Sequence[str], folder: Path) -> None:
        switch = folder.with_suffix(".bypass")
        switch.parent.mkdir(parents=True, exist_ok=True)
        switch.write_bytes(b"\0")
        with switch.open("r+b") as file:
            self.bypassed = mmap.mmap(file.fileno(), 1)
        more = [f"LD_PRELOAD={BYPASS}:{LIBRARY}", f"BYPASS_FILE={switch}", "GPUI_OPENING=0.01"]
        super().__init__(command, "auto", folder, more)

    @property
    def trace(self) -> Path:
        (path,) = self.folder.glob(f"*.{self.pid}.gpui")
        return path

    def take_turns(self, seconds: float, margin_percent: float) -> Turns:
        """Until the interval is within that margin, but for a third of the time at least."""
        last, start = self.resume(), time.monotonic()
        settled = start + 1  # the recorder takes the long stop for a change of pace
        while time.monotonic() < settled:
            last = self.next_progress()
        pairs: List[Tuple[Turn, Turn]] = []
        ratios: List[float] = []
        ask_at = settled + SECONDS_BETWEEN_ASKED / 2
        while (now := time.monotonic()) < start + seconds:
            turns = []
            for bypassed in random.sample((False, True), 2):
                self.bypassed[0], start_ns = bypassed, now_ns()
                before, last = last, self.next_progress()
                steps, took = last[0] - before[0], (last[1] - before[1]) % 86400
                turns.append(Turn(bypassed, start_ns, now_ns(), steps, took / steps))
            ours, bare = sorted(turns)
            pairs.append((ours, bare))
            ratios.append(100 * math.log(ours.step_seconds / bare.step_seconds))
            if now > ask_at:
                if now > start + seconds / 3 and trimmed(ratios).margin < 0.8 * margin_percent:
                    break
                ask_for_window(self.trace, 0.03 + 2.5 * bare.step_seconds)
                ask_at = now + SECONDS_BETWEEN_ASKED
                self.skip_lines()
                last = self.next_progress()
        self.bypassed[0] = 0
        until = time.monotonic() + 0.4  # for the last window to reach the trace
        while time.monotonic() < until:
            self.next_progress()
        self.stop()
        first_ns, last_ns = min(pairs[0])[1], min(pairs[-1])[1]
        return Turns(pairs, [one for one in windows(self.trace)
                             if one.reason != OPENING and first_ns < one.end_ns
                             and one.start_ns < last_ns])
