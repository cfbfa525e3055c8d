"""Runs a turn of each kind of victim, and returns the victim's own timing."""

import contextlib
import datetime
import http.client
import itertools
import json
import os
import random
import re
import signal
import time
from pathlib import Path
from typing import Dict, List, Optional

from tests.accuracy.processes import Process
from tests.gpu.test_caffe import CAFFE, OTHER_SOLVER, SOLVER
from tests.one_run.processes import ANSWER_SECONDS, ask, python, spawn
from tests.one_run.programs.turns import Turn
from tests.one_run.scenarios import Victim
from tests.one_run.truth import Piece


class Loop:
    """A Python program that takes its turns when it is told to."""

    slow_seconds = 3.0
    process: Process

    def __init__(self, owner: contextlib.ExitStack, victim: Victim, seed: int) -> None:
        self.owner = owner
        self.victim = victim
        self.seed = seed

    def load(self, tracing: Dict[str, str], disk: Path) -> None:
        words = [word.format(disk=disk) for word in self.victim.program.split()]
        command = python(*words, "--seed", str(self.seed))
        self.process = spawn(self.owner, self.victim.name, command, tracing)

    def wait_until_loaded(self, timeout_seconds: float) -> None:
        self.process.wait_until_loaded(timeout_seconds)

    def warm_up(self) -> None:
        self.process.release()

    def wait_until_warm(self, timeout_seconds: float) -> None:
        self.process.read_line("ready", timeout_seconds)

    def begin(self) -> None:
        """Its own turns are next, and no other victim's."""

    def turn(self, seconds: float, passes: int = 0, growth: Optional[str] = None) -> List[Piece]:
        """Lasts that long, and for that many passes over all its pieces."""
        request = json.dumps({"seconds": seconds, "passes": passes, "growth": growth})
        ends = json.loads(ask(self.process, request, "turn", seconds))
        return [Piece(kind, start, end) for (_, start), (kind, end) in itertools.pairwise(ends)]

    def end(self) -> None:
        self.process.release()


class Server(Loop):
    """This process is its one client, and thinks for a random time between requests."""

    slow_seconds = 4.5
    THINK_SECONDS = 0.015

    def wait_until_warm(self, timeout_seconds: float) -> None:
        port = int(self.process.read_line("ready", timeout_seconds).split()[1])
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=ANSWER_SECONDS)
        chance = random.Random(self.seed)
        self.requests = [
            json.dumps({"length": chance.randint(16, 400), "tokens": tokens}).encode()
            for tokens in [*range(2, 13)] * 2
        ]
        self.turn(0, 1)

    def turn(self, seconds: float, passes: int = 0, growth: Optional[str] = None) -> List[Piece]:
        chance, pieces = random.Random(self.seed), []

        def request(kind: int) -> None:
            time.sleep(chance.expovariate(1 / self.THINK_SECONDS) + 0.002)
            self.connection.request("POST", "/", self.requests[kind])
            answer = json.loads(self.connection.getresponse().read())
            pieces.append(Piece(kind, answer["start"], answer["end"]))
            if "keep-alive" not in self.victim.name:
                self.connection.close()  # so that each request gets a new thread

        Turn(len(self.requests), self.seed, seconds, passes, growth).repeat(request)
        return pieces[1:]


class Caffe(Loop):
    """`caffe train` never pauses, so a turn is a stretch of its log."""

    def load(self, tracing: Dict[str, str], disk: Path) -> None:
        self.tracing = tracing
        solver = Path(OTHER_SOLVER if self.victim.program.endswith("other") else SOLVER)
        settings = re.sub(r"(?m)^(max_iter|display):.*\n", "", solver.read_text())
        self.solver = disk.with_name(f"{self.victim.name}.prototxt")
        self.solver.write_text(f"{settings}\nmax_iter: 1000000\ndisplay: 5\n")

    def wait_until_loaded(self, timeout_seconds: float) -> None:
        pass

    def warm_up(self) -> None:
        pass

    def wait_until_warm(self, timeout_seconds: float) -> None:
        pass

    def begin(self) -> None:
        command = [CAFFE, "train", "-solver", str(self.solver)]
        self.process = spawn(self.owner, self.victim.name, command, self.tracing)
        deadline = time.monotonic() + ANSWER_SECONDS
        while len(self.progress_times()) < 4:
            if time.monotonic() > deadline:
                raise self.process.failure("did not start to train")
            self.process.check_running()
            time.sleep(0.1)

    def progress_times(self) -> List[float]:
        log = os.pread(self.process.errors.fileno(), 1 << 24, 0).decode(errors="replace")
        year = datetime.date.today().year
        return [
            datetime.datetime.strptime(f"{year}{stamp}", "%Y%m%d %H:%M:%S.%f").timestamp()
            for stamp in re.findall(r"(\d{4} [\d:]+\.\d+) .* Iteration \d+ \(", log)
        ]

    def turn(self, seconds: float, passes: int = 0, growth: Optional[str] = None) -> List[Piece]:
        start = time.time()
        time.sleep(seconds + 0.2)  # for the pieces that the edges cut
        ends = [end for end in self.progress_times() if end > start]
        return [Piece(0, start, end) for start, end in itertools.pairwise(ends)]

    def end(self) -> None:
        self.process.child.send_signal(signal.SIGINT)


def runner_for(owner: contextlib.ExitStack, victim: Victim, seed: int) -> Loop:
    if victim.program.startswith("caffe"):
        return Caffe(owner, victim, seed)
    return (Server if victim.program.endswith("serve") else Loop)(owner, victim, seed)
