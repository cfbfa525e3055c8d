"""A neighbour with a CUDA context, idle until a line of input gives it work.

A line is `KIND COUNT PAUSE_MS`, or `idle`; it answers `switched`. An empty line ends it.
"""

import select
import sys
import time
from typing import Callable, Dict

import torch

from tests.one_run.programs.turns import wait_for_start

DEVICE = "cuda"


def kinds_of_work() -> Dict[str, Callable[[], object]]:
    large = torch.randn(8192, 8192, device=DEVICE, dtype=torch.bfloat16)
    medium = large[:4096, :4096].clone()
    small = torch.ones(16 << 20, device=DEVICE)
    pinned = torch.ones(16 << 20).pin_memory()

    def allocate() -> None:
        torch.empty(256 << 20, device=DEVICE, dtype=torch.uint8)
        torch.cuda.empty_cache()

    return {
        "large-products": lambda: large @ large,
        "products": lambda: medium @ medium,
        "small-kernels": lambda: small.cos_(),
        "uploads": lambda: small.copy_(pinned, non_blocking=True),
        "allocations": allocate,
    }


def main() -> None:
    wait_for_start()
    kinds = kinds_of_work()
    for work in kinds.values():
        work()
    torch.cuda.synchronize()
    print("ready", flush=True)
    while words := input().split():
        print("switched", flush=True)
        while words != ["idle"] and not select.select([sys.stdin], [], [], 0)[0]:
            for _ in range(int(words[1])):
                kinds[words[0]]()
            torch.cuda.synchronize()
            time.sleep(float(words[2]) / 1e3)


if __name__ == "__main__":
    main()
