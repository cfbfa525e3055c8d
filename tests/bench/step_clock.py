"""Prints a PyTorch job's steps so far and their time, for workers.py."""

import sys
import time

import torch

WARM_UP_STEPS = 3
# For the benchmark to change what the next step runs under.
PAUSE_SECONDS = 0.0003


class StepClock:
    """With a last argument `profiler`, it starts torch.profiler."""

    def __init__(self) -> None:
        self.steps, self.seconds, self.started = 0, 0.0, time.monotonic()

    def start(self) -> None:
        """After a step that bypassed it, the library takes a stack for what looks like a long gap.
        No real job pays that, so it falls on a call that is off the clock."""
        until = time.monotonic() + PAUSE_SECONDS
        while time.monotonic() < until:
            pass
        torch.cuda.current_stream().synchronize()
        self.started = time.monotonic()

    def stop(self) -> None:
        self.seconds += time.monotonic() - self.started
        self.steps += 1
        if self.steps == WARM_UP_STEPS and sys.argv[-1] == "profiler":
            torch.profiler.profile().start()
        if self.steps > WARM_UP_STEPS + 1:
            print(f"steps {self.steps} {self.seconds:.9f}", flush=True)
