"""The true slowdown of a turn, from what the same pieces of work took in the quiet around it."""

import math
import statistics
from collections import defaultdict
from typing import Dict, List, NamedTuple, Sequence

from tests.harness import Json
from tests.one_run.scenarios import Interval


class Piece(NamedTuple):
    """Pieces of one kind are the same work. Times are by the wall clock."""

    kind: int
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def overlaps(self, intervals: Sequence[Interval]) -> bool:
        return any(self.start < end and self.end > start for start, end in intervals)


def mean_seconds(pieces: Sequence[Piece]) -> Dict[int, float]:
    times = defaultdict(list)
    for piece in pieces:
        times[piece.kind].append(piece.seconds)
    return {kind: statistics.fmean(seconds) for kind, seconds in times.items()}


def slowdown(
    turn: Sequence[Piece], disturbed: Sequence[Interval], before: List[Piece], after: List[Piece]
) -> Json:
    """The low and high ends are what the quiet on one side alone gives."""
    either = mean_seconds(before + after)
    actual = sum(piece.seconds for piece in turn)
    expected = []
    for side in (before, after):
        quiet = either | mean_seconds(side)
        expected.append(
            sum(quiet[one.kind] if one.overlaps(disturbed) else one.seconds for one in turn)
        )
    return {
        "slowdown": actual / statistics.fmean(expected),
        "slowdown_low": actual / max(expected),
        "slowdown_high": actual / min(expected),
    }


def request_times(turn: Sequence[Piece]) -> Json:
    seconds = sorted(piece.seconds for piece in turn)
    return {
        "count": len(seconds),
        "mean_seconds": statistics.fmean(seconds),
        "p99_seconds": seconds[math.ceil(0.99 * len(seconds)) - 1],
    }
