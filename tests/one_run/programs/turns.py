"""A victim's side of a turn: which piece of work comes next, and when each one ended.

A victim has a fixed list of uneven pieces. Every turn takes them in the same random order, so that
the times of turns compare.
"""

import json
import random
import time
from typing import Callable, Iterator, List, Optional, Tuple

EVALUATION = -1  # a piece that the framework adds by itself
GROWTH = 2.5  # of the inputs, in the turns that ask for it


def order(pieces: int, seed: int) -> Iterator[int]:
    """Endless. The first piece is not timed, and so is an extra one."""
    chance = random.Random(seed)
    yield 0
    while True:
        yield from chance.sample(range(pieces), pieces)


class Turn:
    def __init__(
        self, pieces: int, seed: int, seconds: float, passes: int, growth: Optional[str]
    ) -> None:
        self.pieces = pieces
        self.seed = seed
        self.seconds = seconds
        self.passes = passes
        self.growth = growth
        self.ends: List[Tuple[int, float]] = []

    def __iter__(self) -> Iterator[int]:
        return order(self.pieces, self.seed)

    def elapsed_seconds(self) -> float:
        return time.time() - self.ends[0][1] if self.ends else 0

    def scaled(self, size: int) -> int:
        """Inputs grow all at once, or steadily."""
        if not self.growth:
            return size
        part = min(1, self.elapsed_seconds() / self.seconds)
        return round(size * (1 + (GROWTH - 1) * (part if self.growth == "ramp" else part > 0.45)))

    def ended_with(self, piece: int) -> bool:
        """Notes that this piece is done, and says whether the turn is too."""
        self.ends.append((piece, time.time()))
        enough = len(self.ends) > max(2, self.passes * self.pieces + 1)
        return enough and self.elapsed_seconds() >= self.seconds

    def repeat(self, work: Callable[[int], object]) -> None:
        for piece in self:
            work(piece)
            if self.ended_with(piece):
                return


def serve_turns(pieces: int, seed: int, run: Callable[[Turn], None]) -> None:
    """Warms up, and then runs a turn for each line of input, until an empty one."""
    run(Turn(pieces, seed, 0, 1, None))
    print("ready", flush=True)
    while line := input():
        turn = Turn(pieces, seed, **json.loads(line))
        run(turn)
        print("turn", json.dumps(turn.ends), flush=True)


def wait_for_start() -> None:
    """Imports take long, so they are done ahead, and the GPU is first used after this."""
    print("loaded", flush=True)
    input()
