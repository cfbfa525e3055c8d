"""A thread downloads the optimiser's state now and then, on the stream of the steps."""

import threading
import time

import torch

from tests.one_run.holders.programs.models import PIECES, Regressor
from tests.one_run.holders.programs.staging import (
    DEVICE, GIB, await_slow_turn, declare_culprit, serve, strength,
)
from tests.one_run.programs.turns import wait_for_start

wait_for_start()
job = Regressor()
state = torch.empty(GIB, dtype=torch.uint8, device=DEVICE)
snapshot = torch.empty(GIB, dtype=torch.uint8, pin_memory=True)


def save() -> None:
    declare_culprit()
    while True:
        await_slow_turn()
        for _ in range(round(strength())):
            snapshot.copy_(state)
        time.sleep(0.015)


def step(piece: int) -> None:
    job.learn(job.batch(piece))  # waits here


threading.Thread(target=save, name="saver", daemon=True).start()
serve(PIECES, step)
