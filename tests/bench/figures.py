"""Means with 95% intervals, and the table that the benchmarks print."""

import math
import statistics
from dataclasses import dataclass
from typing import Sequence

# Student's t for a two-sided 95% interval, by degrees of freedom from 1.
T_VALUES = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.20, 2.18, 2.16, 2.14]


@dataclass(frozen=True)
class Figure:
    mean: float
    margin: float

    def text(self, unit: str = "", digits: int = 1, sign: str = "") -> str:
        return f"{self.mean:{sign}.{digits}f} ± {self.margin:.{digits}f}{unit}"

    def against(self, target: float) -> str:
        """Whether it is at most the target, and whether the interval settles that."""
        if self.mean + self.margin <= target:
            return "met"
        if self.mean - self.margin > target:
            return "missed"
        return "likely met" if self.mean <= target else "likely missed"


def figure(rounds: Sequence[float]) -> Figure:
    """Of one value for each round. Past the table, the interval errs on the wide side."""
    if len(rounds) < 2:
        return Figure(rounds[0], math.inf)
    t_value = T_VALUES[min(len(rounds) - 2, len(T_VALUES) - 1)]
    error = statistics.stdev(rounds) / math.sqrt(len(rounds))
    return Figure(statistics.mean(rounds), t_value * error)


def added(values: Sequence[float], bare: Sequence[float], scale: float = 1) -> Figure:
    """Round by round, so that a host that drifts moves both sides."""
    return figure([(value - base) * scale for value, base in zip(values, bare)])


def added_percent(values: Sequence[float], bare: Sequence[float]) -> Figure:
    return figure([100 * (value / base - 1) for value, base in zip(values, bare)])


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())
    print(flush=True)
