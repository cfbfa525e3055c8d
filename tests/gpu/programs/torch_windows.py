"""usage: torch_windows.py profiler|late-profiler|nccl|nccl-finalise SECONDS

Checks every result while windows come and go: under torch.profiler and with graphs, or as a rank.
The late profiler starts once CUPTI has timed a graph and been finalised. `nccl-finalise` needs the
library with restart_cupti.c.
"""

import ctypes
import os
import random
import sys
import time
from pathlib import Path
from typing import List, Tuple

import torch

COUNTED_FROM_AT = 144


def is_in_opening() -> bool:
    with next(Path(os.environ["GPUI_DIR"]).glob(f"*.{os.getpid()}.gpui")).open("rb") as trace:
        return not any(trace.read(COUNTED_FROM_AT + 8)[COUNTED_FROM_AT:])


def profile(seconds: float, is_late: bool) -> None:
    model = torch.nn.Sequential(*(torch.nn.Linear(256, 256) for _ in range(20))).cuda()
    inputs = torch.randn(32, 256, device="cuda")
    expected = model(inputs).clone()
    graphs: List[Tuple[torch.cuda.CUDAGraph, torch.Tensor]] = []
    end = time.monotonic() + seconds
    print("ready", flush=True)

    def capture() -> None:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            outputs = model(inputs).clone()
        graphs[1:] = [(graph, outputs)]  # the first stays for good

    def work(steps: int) -> None:
        for _ in range(steps):
            assert torch.equal(model(inputs), expected)
            for graph, outputs in graphs:
                outputs.zero_()
                graph.replay()
                assert torch.allclose(outputs, expected, atol=1e-4)

    if is_late:
        capture()
        work(1)
        assert is_in_opening()
        while is_in_opening():
            work(1)
        end = time.monotonic() + seconds
    while time.monotonic() < end:
        work(random.randrange(30))
        if random.random() < 0.5:
            capture()
            continue
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
            work(2)
        seen = [e for e in profiler.events() if e.device_type == torch.autograd.DeviceType.CUDA]
        assert len(seen) >= 40, len(seen)


def exchange(seconds: float, finalises: bool) -> None:
    rank = int(os.environ["RANK"])
    # NCCL lets ranks share a GPU only if it takes them to be on different hosts.
    os.environ.update(NCCL_HOSTID=f"host-{rank}", NCCL_SOCKET_IFNAME="lo")
    torch.distributed.init_process_group(
        "nccl", init_method=f"file://{os.environ['MEETING_FILE']}", rank=rank, world_size=2)
    print("ready", flush=True)
    end, is_over, library = time.monotonic() + seconds, 0.0, ctypes.CDLL(None)
    while not is_over:
        values = torch.tensor([rank + 1.0, time.monotonic() > end], device="cuda")
        for _ in range(50):
            values *= 1
        torch.distributed.all_reduce(values)
        has_left = finalises and library.cupti_leave() & 0xff
        total, is_over = values.tolist()
        assert total == 3, total
        if has_left:
            torch.cuda.synchronize()
            assert library.cupti_restart() & 0xff
            print("cycle", flush=True)
        elif finalises:
            finalises = False
            print("stayed", flush=True)
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    mode, seconds = sys.argv[1], float(sys.argv[2])
    with torch.no_grad():
        if mode.startswith("nccl"):
            exchange(seconds, mode == "nccl-finalise")
        else:
            profile(seconds, mode == "late-profiler")
