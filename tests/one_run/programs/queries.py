"""A victim over CuPy with no step: queries of several kinds and of any size, in a random order."""

import random
from typing import Any, Callable, List

import cupy

from tests.one_run.programs.options import parse_options
from tests.one_run.programs.turns import GROWTH, Turn, serve_turns, wait_for_start

LEAST_ROWS = 200_000
MOST_ROWS = 40_000_000
QUERIES: List[Callable[[Any], Any]] = [
    lambda column: cupy.sort(column)[len(column) // 2],
    lambda column: column[column > 0.7].sum(),
    lambda column: cupy.cumsum(column)[-1],
    lambda column: column[cupy.argsort(column)[-100:]].sum(),
    lambda column: (cupy.sqrt(column) * column + column).max(),
    lambda column: column[:len(column) // 16].get().std(),
]


def answer_queries(seed: int) -> None:
    table = cupy.random.rand(round(MOST_ROWS * GROWTH), dtype=cupy.float32)
    chance = random.Random(seed)
    queries = [
        (
            chance.sample(QUERIES, chance.randint(1, 3)),
            round(LEAST_ROWS * (MOST_ROWS / LEAST_ROWS) ** chance.random()),
        )
        for _ in range(400)
    ]

    def run(turn: Turn) -> None:
        def answer(piece: int) -> None:
            parts, rows = queries[piece]
            for part in parts:
                float(part(table[:turn.scaled(rows)]))

        turn.repeat(answer)

    serve_turns(len(queries), seed, run)


if __name__ == "__main__":
    options = parse_options(["queries"])
    wait_for_start()
    answer_queries(options.seed)
