"""One victim's life: its scenarios, with quiet turns between them, and the cuts of its trace."""

import contextlib
import http.client
import json
import shutil
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Dict, List, Optional, Tuple

from tests.accuracy import record
from tests.accuracy.processes import StagingError
from tests.accuracy.record import progress, reason
from tests.harness import Json, tool
from tests.one_run import truth
from tests.one_run.neighbours import Neighbours, spinners
from tests.one_run.processes import python, spawn, tracing
from tests.one_run.scenarios import Interval, Scenario, Victim, full_name, held_out
from tests.one_run.truth import Piece
from tests.one_run.victims import Server, runner_for
from tests.trace_format import ANCHOR_WALL_AT

FAILURES = (*record.FAILURES, LookupError, ArithmeticError, http.client.HTTPException)
QUIET_SECONDS = 1.2
SETTLE_SECONDS = 0.15  # after a switch
AFTER_EPISODE_SECONDS = 1.8
# Samples of the host and of NVML can span seconds, and most on a host with no idle core. So the
# slow time goes on past the cut, and is longer under such a load.
PAST_CUT_SECONDS = 1.5
BUSY_HOST_FACTOR = 1.8


def start_unix_seconds(trace: Path) -> float:
    with trace.open("rb") as file:
        return int(struct.unpack_from("<Q", file.read(ANCHOR_WALL_AT + 8), ANCHOR_WALL_AT)[0]) / 1e9


def merge(*arguments: object) -> None:
    done = tool("merge", *map(str, arguments))
    if done.returncode != 0:
        raise StagingError(f"merge ended with {done.returncode}: {done.stderr}")


class Session(contextlib.ExitStack):
    """Its folder holds the victim and its traced neighbours, and so also the host's samples."""

    def __init__(self, victim: Victim, scratch: Path, neighbours: Neighbours, seed: int) -> None:
        super().__init__()
        self.victim = victim
        self.traces = scratch / victim.name
        self.neighbours = neighbours
        self.runner = runner_for(self, victim, seed)
        self.quiet: List[Piece] = []
        self.baseline: List[Piece] = []
        self.truths: Dict[str, Json] = {}
        self.error: Optional[str] = None
        settings = tracing(self.traces, victim.level)
        self.runner.load(settings, neighbours.disk)
        count = max(sum(load.traced for load in one.loads) for one in victim.scenarios)
        self.traced = [spawn(self, "a rival", python("rival"), settings) for _ in range(count)]

    def fail(self, error: Exception) -> None:
        progress(f"{self.victim.name}: FAILED: {error}")
        self.error = reason(error)
        self.close()

    def record(self, deadline: float) -> None:
        with contextlib.ExitStack() as decoys:
            if self.victim.decoy:
                spawn(decoys, "the decoy", spinners(1))
            self.runner.begin()
            self.quiet = self.runner.turn(QUIET_SECONDS, 1)
            for scenario in self.victim.scenarios:
                if time.monotonic() > deadline:
                    break
                name = full_name(self.victim, scenario)
                try:
                    self.truths[name] = self.stage(scenario)
                    shown = "held out" if name in held_out() else self.truths[name]["slowdown"]
                    progress(f"{name}: {shown:.8}")
                except FAILURES as error:
                    self.truths[name] = {"error": reason(error)}
                    progress(f"{name}: FAILED: {error}")
                    self.runner.process.check_running()
        self.baseline = self.quiet
        self.runner.end()
        for rival in self.traced:
            rival.release()
        for process in (self.runner.process, *self.traced):
            process.finish()

    def steady_turn(self, scenario: Scenario) -> Tuple[List[Piece], List[int]]:
        factor = BUSY_HOST_FACTOR if scenario.cause == "cpu-wait" else 1
        cut_seconds = scenario.seconds or self.runner.slow_seconds * factor
        past_seconds = PAST_CUT_SECONDS * factor if scenario.cause else 0
        with contextlib.ExitStack() as on:
            pids = self.neighbours.switch_on(on, scenario.loads, self.traced)
            time.sleep(SETTLE_SECONDS)
            turn = self.runner.turn(cut_seconds + past_seconds, growth=scenario.growth)
        return [piece for piece in turn if piece.start < turn[0].start + cut_seconds], pids

    def turn_with_episodes(
        self, scenario: Scenario
    ) -> Tuple[List[Piece], List[int], List[Interval]]:
        """An episode's edge is put midway through the switch."""
        pids, episodes = [], []
        with ThreadPoolExecutor(1) as pool:
            origin = time.time()
            turn = pool.submit(self.runner.turn, scenario.episodes[-1][1] + AFTER_EPISODE_SECONDS)
            for start, end in scenario.episodes:
                time.sleep(max(0, origin + start - time.time()))
                with contextlib.ExitStack() as on:
                    asked = time.time()
                    guilty = self.neighbours.switch_on(on, scenario.loads, self.traced)
                    began = (asked + time.time()) / 2
                    time.sleep(max(0, began + end - start - time.time()))
                    asked = time.time()
                episodes.append((began, (asked + time.time()) / 2))
                pids += guilty
            return turn.result(), pids, episodes

    def stage(self, scenario: Scenario) -> Json:
        before = self.quiet
        episodes: List[Interval] = []
        if scenario.episodes:
            turn, pids, episodes = self.turn_with_episodes(scenario)
            disturbed = [(start - SETTLE_SECONDS, end + SETTLE_SECONDS) for start, end in episodes]
            calm = [piece for piece in turn if not piece.overlaps(disturbed)]
            before = before + [piece for piece in calm if piece.start < episodes[0][0]]
            after = [piece for piece in calm if piece.start > episodes[0][0]]
        else:
            turn, pids = self.steady_turn(scenario)
            disturbed = [(turn[0].start, turn[-1].end)] if scenario.loads else []
            if scenario.loads:
                time.sleep(SETTLE_SECONDS)
                self.quiet = self.runner.turn(QUIET_SECONDS, 1)
            after = self.quiet
        is_server = isinstance(self.runner, Server)
        margin_seconds = 0.001 if is_server else 0  # within the client's shortest pause
        return {
            "level": self.victim.level,
            "pid": self.runner.process.pid,
            "cause": scenario.cause,
            "culprit_pids": pids if scenario.cause else [],
            **truth.slowdown(turn, disturbed, before, after),
            "from_unix_seconds": turn[0].start - margin_seconds,
            "to_unix_seconds": turn[-1].end + margin_seconds,
            "pieces": len(turn),
            "episodes": episodes,
            "requests": truth.request_times(turn) if is_server else None,
            "timings": {"before": before, "turn": turn, "after": after},
        }

    def cut(self, whole: Path, start: float, end: float, output: Path) -> None:
        origin = min(map(start_unix_seconds, self.traces.glob("*.gpui")))
        output.unlink(missing_ok=True)  # from an earlier run of the suite
        merge("--from", f"{start - origin:.6f}", "--to", f"{end - origin:.6f}", whole, "-o", output)

    def keep(self, kept: Path) -> None:
        """Never beside a measured turn. Stacks are resolved once, for all the cuts."""
        whole, quiet = self.traces.with_suffix(".gpui"), self.traces.with_suffix(".quiet.gpui")
        for scenario in self.victim.scenarios:
            name = full_name(self.victim, scenario)
            facts = self.truths.get(name, {"error": self.error or "there was no time left"})
            folder = kept / ("held" if name in held_out() else "open") / name
            folder.mkdir(parents=True, exist_ok=True)
            try:
                if "error" not in facts:
                    (folder / "timings.json").write_text(json.dumps(facts.pop("timings")))
                    if not whole.exists():
                        merge(self.traces, "-o", whole)
                    span = facts["from_unix_seconds"], facts["to_unix_seconds"]
                    self.cut(whole, *span, folder / "slow.gpui")
                    if self.baseline:
                        if not quiet.exists():
                            self.cut(whole, self.baseline[0].start, self.baseline[-1].end, quiet)
                        shutil.copyfile(quiet, folder / "quiet.gpui")
            except FAILURES as error:
                facts["error"] = reason(error)
            (folder / "truth.json").write_text(json.dumps(facts) + "\n")
