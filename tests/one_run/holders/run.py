"""One case's processes: a job that takes turns, and what disturbs it in the slow one."""

import contextlib
import json
import os
import signal
import struct
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Dict, Iterator, List, Optional, Tuple

from tests.accuracy.processes import EXIT_SECONDS, Process, StagingError
from tests.harness import ROOT, Json, tool
from tests.one_run import truth
from tests.one_run.holders.case import PROGRAMS, Case, marked_lines
from tests.one_run.neighbours import Neighbours, last_pid
from tests.one_run.processes import ANSWER_SECONDS, spawn, tracing
from tests.one_run.scenarios import Load, Victim
from tests.one_run.session import FAILURES, merge, start_unix_seconds
from tests.one_run.truth import Piece
from tests.one_run.victims import Loop

QUIET_SECONDS = 0.5
PROBE_SECONDS = 0.3
CUT_SECONDS = 2.7
PAST_CUT_SECONDS = 0.25  # for the samples that reach beyond it
SETTLE_SECONDS = 0.1
WANTED_SLOWDOWN = 1.7  # in a probe, so that the turn is surely above 1.5
STRENGTHS = (1, 2.5, 5)
END_SECONDS = 4  # after which a job is killed, and its trace still serves
LONGEST_CONFIRM_SECONDS = 20
# Of each turn around a `confirm`. A host's speed drifts by a tenth from second to second, and the
# kernel seldom moves threads between busy cores.
TRUTH_SECONDS = {"cpu-wait": (1.1, 2.4), "memory-bandwidth": (1.1, 1.1)}  # quiet, slow
STEADY_TRUTH_SECONDS = (0.3, 0.3)
LEAD_IN_SECONDS = 0.2  # not counted: cores wake, and a neighbour's memory is taken or freed


def slowdown(turn: List[Piece], before: List[Piece], after: List[Piece]) -> Json:
    return truth.slowdown(turn, [(turn[0].start, turn[-1].end)], before, after)


class Run(contextlib.ExitStack):
    def __init__(self, case: Case, scratch: Path, level: str = "full") -> None:
        super().__init__()
        self.case = case
        self.folder = scratch / case.name
        self.traces = self.folder / "traces"
        self.traces.mkdir(parents=True)
        self.setting = self.enter_context((self.folder / "strength").open("wb", buffering=0))
        self.set_strength(0)
        settings = tracing(self.traces, level)
        if case.suspects:  # `confirm` must cope with the default level
            del settings["GPUI_LEVEL"]
        self.job = Loop(self, Victim(case.name, case.program, ()), 0)
        self.job.process = self.start(self, case.program, settings)
        self.neighbour: Optional[Process] = None
        self.facts: Json = {"error": "there was no time left"}
        self.confirmed: Dict[str, Json] = {}

    def set_strength(self, strength: float) -> None:
        self.setting.seek(0)
        self.setting.write(struct.pack("d", strength))

    def start(self, owner: contextlib.ExitStack, words: str, settings: Dict[str, str]) -> Process:
        name, *arguments = words.split()
        interpreter = "sh" if name.endswith(".sh") else sys.executable
        command = [interpreter, str(PROGRAMS / name), str(self.folder), *arguments]
        return spawn(owner, name, command, {"PYTHONPATH": str(ROOT), **settings})

    def start_neighbour(self) -> None:
        """From the main thread. A script has no way to rest, and starts with the slow turn."""
        if self.case.neighbour and ".sh" not in self.case.neighbour:
            self.neighbour = self.start(self, f"{self.case.neighbour} {self.job.process.pid}", {})

    def warm_up(self, timeout_seconds: float) -> None:
        if self.neighbour:
            self.neighbour.read_line("ready", timeout_seconds)
        if not self.case.dies:
            self.job.warm_up()
            self.job.wait_until_warm(timeout_seconds)

    @contextlib.contextmanager
    def disturbed(self) -> Iterator[None]:
        holder = self.neighbour if "hold_memory" in (self.case.neighbour or "") else None
        with contextlib.ExitStack() as on:
            if holder:
                on.callback(holder.read_line, "off", ANSWER_SECONDS)
            on.callback(self.set_strength, 0)
            self.set_strength(STRENGTHS[0])
            if holder:
                holder.read_line("on", ANSWER_SECONDS)
            if self.case.neighbour and not self.neighbour:
                self.neighbour = self.start(on, self.case.neighbour, {})
                self.neighbour.read_line("ready", ANSWER_SECONDS)
            yield
            if self.neighbour:
                self.neighbour.check_running()

    def answer(self, first_pid: int) -> Json:
        """Nothing but the culprit starts a process from `first_pid` on."""
        declared = self.folder / "culprit"
        pid, tid = json.loads(declared.read_text()) if declared.exists() else (None, None)
        pid = pid or (self.neighbour and self.neighbour.pid)
        has_culprit = self.case.cause and pid
        return {
            "pid": self.job.process.pid,
            "cause": self.case.cause,
            "culprit_pids": [pid] if has_culprit else [],
            "culprit_tid": tid if has_culprit and pid == self.job.process.pid else None,
            "culprits_children": [first_pid, last_pid()] if has_culprit else [0, 0],
            "program": self.case.program,
            "waiting_lines": marked_lines(self.case.program, "waits"),
            "holding_lines": marked_lines(self.case.program, "holds"),
        }

    def stage_death(self) -> Json:
        with self.disturbed():
            self.job.warm_up()
            status = self.job.process.child.wait(ANSWER_SECONDS)
        time.sleep(3 * SETTLE_SECONDS)  # for its recorder to finish
        last_words = str(self.job.process.failure(f"ended with {status}"))
        if "out of memory" not in last_words:
            raise StagingError(last_words)
        return {**self.answer(last_pid() + 1), "dies": True}

    def strengthen(self, quiet: List[Piece]) -> None:
        for strength in STRENGTHS[1:] if self.case.cause else ():
            probe = self.job.turn(PROBE_SECONDS)
            if slowdown(probe, quiet, quiet)["slowdown"] >= WANTED_SLOWDOWN:
                break
            self.set_strength(strength)

    def stage(self) -> Json:
        if self.case.dies:
            return self.stage_death()
        before, first_pid = self.job.turn(QUIET_SECONDS, 1), last_pid() + 1
        with self.disturbed():
            self.strengthen(before)
            turn = self.job.turn(CUT_SECONDS + PAST_CUT_SECONDS)
        turn = [piece for piece in turn if piece.start < turn[0].start + CUT_SECONDS]
        time.sleep(SETTLE_SECONDS)
        return {
            **slowdown(turn, before, self.job.turn(QUIET_SECONDS, 1)),
            **self.answer(first_pid),
            "from_unix_seconds": turn[0].start,
            "to_unix_seconds": turn[-1].end,
            "pieces": len(turn),
        }

    def pin(self, pid: int) -> None:
        if self.case.shared_cores:
            cores = sorted(os.sched_getaffinity(0))[-self.case.shared_cores:]
            os.sched_setaffinity(pid, cores)  # first, for the threads that it has yet to start
            for thread in os.listdir(f"/proc/{pid}/task"):
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(int(thread), cores)

    def settled_turn(self, seconds: float) -> List[Piece]:
        self.job.turn(LEAD_IN_SECONDS)
        return self.job.turn(seconds, 1)

    def run_confirm(self, pid: int, deadline: float) -> Tuple[Json, List[Piece]]:
        with ThreadPoolExecutor(1) as pool:
            during = pool.submit(self.job.turn, ANSWER_SECONDS + EXIT_SECONDS)
            began = time.monotonic()
            one_round = ["--seconds", "4.2"] * (began + LONGEST_CONFIRM_SECONDS > deadline)
            try:
                done = tool("confirm", "--json", *one_round, "--pause", pid, self.traces)
            finally:
                seconds = time.monotonic() - began
                self.job.process.child.send_signal(signal.SIGUSR1)
        if done.returncode != 0:
            raise StagingError(done.stderr.strip())
        answer = json.loads(done.stdout)["pairs"][0]
        return {"culprit_pid": pid, "seconds": seconds, "answer": answer}, during.result()

    def confirm(self, load: Load, neighbours: Neighbours, deadline: float) -> Json:
        """The truth is from two slow and two quiet turns on each side of the experiment.

        For those the neighbour is started and ended, or told to rest: the tool has no part in them.
        """
        quiet_seconds, slow_seconds = TRUTH_SECONDS.get(load.cause, STEADY_TRUTH_SECONDS)
        self.pin(self.job.process.pid)
        quiet, slow = [self.settled_turn(quiet_seconds)], []
        for is_experiment in (False, True, False):
            with contextlib.ExitStack() as on:
                (pid,) = neighbours.switch_on(on, [load], [])
                self.pin(pid)
                slow.append(self.settled_turn(slow_seconds))
                if is_experiment:
                    result, meanwhile = self.run_confirm(pid, deadline)
                    slow.append(self.settled_turn(slow_seconds))
            quiet.append(self.settled_turn(quiet_seconds))
        all_quiet = [piece for turn in quiet for piece in turn]
        all_slow = [piece for turn in slow for piece in turn]
        each = [slowdown(one, other, other)["slowdown"] for one, other in zip(slow, quiet)]
        return {
            "slowdown": slowdown(all_slow, all_quiet, all_quiet)["slowdown"],
            "slowdown_low": min(each),
            "slowdown_high": max(each),
            "pieces": {"quiet": all_quiet, "slow": all_slow, "confirming": meanwhile},
            "cause": None if load.cause == "none" else load.cause,
            **result,
        }

    def keep(self, kept: Path) -> None:
        """Never beside a measured turn."""
        with contextlib.suppress(*FAILURES):
            self.job.end()
            self.job.process.child.wait(END_SECONDS)
        self.close()
        folder = kept / self.case.name
        folder.mkdir(parents=True, exist_ok=True)
        if self.case.suspects:
            (folder / "confirmed.json").write_text(json.dumps(self.confirmed) + "\n")
            with contextlib.suppress(*FAILURES):  # the answers stand without it
                merge("--force", self.traces, "-o", folder / "whole.gpui")
            return
        try:
            if "error" not in self.facts:
                self.cut(folder / "slow.gpui")
        except FAILURES as error:
            self.facts["error"] = str(error)
        (folder / "truth.json").write_text(json.dumps(self.facts) + "\n")

    def cut(self, output: Path) -> None:
        origin = min(map(start_unix_seconds, self.traces.glob("*.gpui")))
        edges = [
            word
            for edge in ([] if self.case.dies else ["from", "to"])
            for word in (f"--{edge}", f"{self.facts[f'{edge}_unix_seconds'] - origin:.6f}")
        ]
        merge("--force", *edges, self.traces, "-o", output)
