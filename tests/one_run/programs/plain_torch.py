"""Victims over PyTorch alone, each bound by something else."""

import argparse
import mmap
import os
import random
from typing import Any, List, Optional

import numpy
import torch

from tests.accuracy.programs.torch_job import CLASSES, augment, learn, mlp
from tests.one_run.programs.options import parse_options
from tests.one_run.programs.turns import GROWTH, Turn, serve_turns, wait_for_start

Options = argparse.Namespace
DEVICE = "cuda"
MIB = 1 << 20


def uneven(options: Options, count: int, least: int, most: int) -> List[int]:
    chance = random.Random(options.seed)
    return [round(least * (most / least) ** chance.random()) for _ in range(count)]


def compiled(options: Options) -> None:
    """Trains through torch.compile, and reads the loss at every fourth step only."""
    width = 2048
    layers = []
    for _ in range(4):
        layers += [torch.nn.Linear(width, width), torch.nn.GELU(), torch.nn.LayerNorm(width)]
    model = torch.nn.Sequential(*layers).to(DEVICE, torch.bfloat16)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    loss_of = torch.compile(lambda inputs: model(inputs).float().square().mean(), dynamic=True)
    rows = uneven(options, 4 * 24, 6000, 40000)
    data = torch.randn(round(max(rows) * GROWTH), width, device=DEVICE, dtype=torch.bfloat16)
    loss_of(data.clone()).backward()  # whatever the largest batch needs is compiled now

    def run(turn: Turn) -> None:
        def four_steps(piece: int) -> None:
            for count in rows[4 * piece:4 * piece + 4]:
                loss = loss_of(data[:turn.scaled(count)].clone())
                loss.backward()
                optimizer.step()
                optimizer.zero_grad()
            loss.item()

        turn.repeat(four_steps)

    serve_turns(len(rows) // 4, options.seed, run)


class Batches:
    """Each takes a worker some arithmetic, or a read from the disk."""

    def __init__(self, sizes: List[int], path: Optional[str]) -> None:
        self.sizes = sizes
        self.file = os.open(path, os.O_RDONLY | os.O_DIRECT) if path else None
        self.buffer = mmap.mmap(-1, max(sizes) * MIB, mmap.MAP_PRIVATE)
        self.images = torch.rand(32, 3072)

    def __getitem__(self, piece: int) -> Any:
        size = self.sizes[piece]
        if self.file is not None:
            os.preadv(self.file, [memoryview(self.buffer)[:size * MIB]], piece * MIB)
        rounds = 1 if self.file is not None else 50 * size
        return piece, augment(self.images, rounds), torch.randint(CLASSES, (32,))


def loader(options: Options) -> None:
    model = mlp(3072, 2, DEVICE)
    sizes = uneven(options, 32, 3, 20)
    batches = torch.utils.data.DataLoader(
        Batches(sizes, options.file),
        batch_size=None,
        sampler=Turn(len(sizes), options.seed, 0, 0, None),
        num_workers=2 if options.file else 4,
        pin_memory=True,
        persistent_workers=True,
        multiprocessing_context="fork",
    )

    def run(turn: Turn) -> None:
        for piece, *tensors in batches:
            learn(model, *(tensor.to(DEVICE, non_blocking=True) for tensor in tensors))
            if turn.ended_with(piece):
                return

    serve_turns(len(sizes), options.seed, run)


def allocate(options: Options) -> None:
    """Gives its memory back after each piece, as jobs do that fear to run out."""
    sizes = uneven(options, 100, 24, 400)

    def work(piece: int) -> None:
        parts = [torch.ones(sizes[piece] * MIB // 4 // n, device=DEVICE) for n in (1, 2)]
        sum(part.sum() for part in parts).item()
        del parts
        torch.cuda.empty_cache()

    serve_turns(len(sizes), options.seed, lambda turn: turn.repeat(work))


def upload(options: Options) -> None:
    """Scores chunks that it uploads from pinned memory."""
    sizes = uneven(options, 60, 4, 64)
    chunk = torch.ones(max(sizes) * MIB // 4).pin_memory().view(-1, 1024)
    weights = torch.randn(1024, 16, device=DEVICE)

    def run(turn: Turn) -> None:
        def score(piece: int) -> None:
            parts = [
                chunk[:sizes[piece] * 256].to(DEVICE, non_blocking=True)
                for _ in range(turn.scaled(3))
            ]
            (parts[-1] @ weights).max().item()

        turn.repeat(score)

    serve_turns(len(sizes), options.seed, run)


def features(options: Options) -> None:
    """Prepares large arrays on the host, and then runs a small model."""
    model = mlp(1024, 2, DEVICE)
    sizes = uneven(options, 24, 32, 160)
    table = numpy.ones(max(sizes) * MIB // 4, numpy.float32)
    staging = table.copy()

    def work(piece: int) -> None:
        count = sizes[piece] * MIB // 4
        numpy.add(table[:count], staging[:count], out=staging[:count])
        with torch.no_grad():
            model(torch.from_numpy(staging[:64 * 1024]).view(64, -1).to(DEVICE)).sum().item()

    serve_turns(len(sizes), options.seed, lambda turn: turn.repeat(work))


if __name__ == "__main__":
    JOBS = {job.__name__: job for job in (compiled, loader, allocate, upload, features)}
    chosen = parse_options(JOBS)
    wait_for_start()
    JOBS[chosen.job](chosen)
