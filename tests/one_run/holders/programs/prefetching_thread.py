"""A control: a thread uploads and downloads on a stream of its own, behind the steps' kernels."""

import threading

import torch

from tests.one_run.holders.programs.models import PIECES, WIDTH, Regressor
from tests.one_run.holders.programs.staging import DEVICE, MIB, serve, strength
from tests.one_run.programs.turns import wait_for_start

wait_for_start()
job = Regressor()
offsets = torch.randn(32, WIDTH).pin_memory()
host = torch.empty(16 * MIB, dtype=torch.uint8, pin_memory=True)
ahead, side = torch.empty_like(host, device=DEVICE), torch.cuda.Stream()
wanted = threading.Semaphore(0)


def prefetch() -> None:
    while wanted.acquire():
        with torch.cuda.stream(side):
            ahead.copy_(host)
            host.copy_(ahead)


def step(piece: int) -> None:
    inputs = job.batch(piece) + offsets.to(DEVICE).mean(0)
    if strength():
        wanted.release()
    job.learn(inputs)


threading.Thread(target=prefetch, name="mover", daemon=True).start()
serve(PIECES, step)
