"""Ordinary ways to train with PyTorch. Each process prints its own timing as a line of JSON.

It says "loaded" before it touches CUDA, and waits for a byte, so that many can be loaded at once.
"""

import argparse
import faulthandler
import gc
import json
import os
import signal
import sys
import time
from typing import Any, Callable, Dict, Iterator, Tuple

# As some libraries do when they are imported. It comes before torch, because LLVM's OpenMP gives a
# forked worker the cores with which it started.
if "--pin" in sys.argv:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import torch  # noqa: E402
import torch._dynamo  # noqa: E402 (the optimizers and DDP would take seconds to import it later)

Step = Callable[[], object]
Options = argparse.Namespace

WARM_UP_STEPS = 10  # drains a loader's queue
HUNG_AFTER_SECONDS = 30
CLASSES = 10
WORKERS = 4


def compute(seconds: float) -> None:
    """Counts the thread's time on a core, so that waiting for one makes it longer."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(1000))


class Batches:
    """An endless data set, each of whose items is a batch that takes some arithmetic."""

    def __init__(self, inputs: Any, seconds: float) -> None:
        self.inputs = inputs
        self.labels = torch.randint(CLASSES, (len(inputs),))
        self.seconds = seconds

    def __len__(self) -> int:
        return 1 << 30

    def __getitem__(self, index: int) -> Tuple[Any, Any]:
        compute(self.seconds)
        return self.inputs.clone(), self.labels.clone()


def load(inputs: Any, seconds: float, device: str) -> Iterator[Any]:
    """Batches on their way to the device."""
    loader = torch.utils.data.DataLoader(
        Batches(inputs, seconds),
        batch_size=None,
        num_workers=WORKERS,
        pin_memory=device == "cuda",
        multiprocessing_context="fork",
    )
    return ([tensor.to(device, non_blocking=True) for tensor in batch] for batch in loader)


def prefetch(batches: Iterator[Any]) -> Iterator[Any]:
    """Uploads one batch ahead on a stream of its own, so the last upload is never used."""
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        ahead = next(batches)
    while True:
        torch.cuda.current_stream().wait_stream(side)
        batch = ahead
        for tensor in batch:
            tensor.record_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            ahead = next(batches)
        yield batch


def learn(model: Any, optimizer: Any, inputs: Any, labels: Any) -> Any:
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(inputs), labels)
    loss.backward()
    optimizer.step()
    return loss


def mlp(device: str) -> Any:
    layers = torch.nn.Linear(256, 256), torch.nn.ReLU(), torch.nn.Linear(256, CLASSES)
    return torch.nn.Sequential(*layers).to(device)


def resnet18(device: str) -> Any:
    import torchvision

    return torchvision.models.resnet18(num_classes=CLASSES).to(device)


def resnet(options: Options) -> Step:
    model = resnet18(options.device)
    optimizer = torch.optim.AdamW(model.parameters(), foreach=True)
    batches = load(torch.randn(32, 3, 96, 96), 0.002, options.device)
    return lambda: learn(model, optimizer, *next(batches)).item()


def resnet_amp(options: Options) -> Step:
    model = resnet18(options.device)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    scaler = torch.amp.GradScaler(options.device)
    batches = prefetch(load(torch.randn(32, 3, 96, 96), 0.002, options.device))

    def step() -> object:
        images, labels = next(batches)
        optimizer.zero_grad()
        with torch.autocast(options.device, torch.float16):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        return loss.item()

    return step


def transformer(options: Options) -> Step:
    """Never waits for the GPU, not even at its end."""
    tokens, width = 64, 256
    model = torch.nn.Sequential(
        torch.nn.Embedding(1000, width),
        *(torch.nn.TransformerEncoderLayer(width, 4, 1024, batch_first=True) for _ in range(2)),
        torch.nn.Flatten(),
        torch.nn.Linear(tokens * width, CLASSES),
    ).to(options.device)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    batches = load(torch.randint(1000, (32, tokens)), 0, options.device)
    return lambda: learn(model, optimizer, *next(batches))


def loader(options: Options) -> Step:
    """Its workers keep up only if each has a core."""
    model = mlp(options.device)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    batches = load(torch.randn(64, 256), 0.016, options.device)
    return lambda: learn(model, optimizer, *next(batches)).item()


def ddp(options: Options) -> Step:
    rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    # NCCL lets ranks share a GPU only if it takes them to be on different hosts.
    os.environ.update(NCCL_HOSTID=f"host-{rank}", NCCL_SOCKET_IFNAME="lo")
    model = mlp(options.device)
    torch.distributed.init_process_group("nccl" if options.device == "cuda" else "gloo")
    model = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    inputs = torch.randn(64, 256, device=options.device)
    labels = torch.randint(CLASSES, (64,), device=options.device)
    host_seconds = 0.002 + (options.late_ms / 1e3 if rank == ranks - 1 else 0)

    def step() -> object:
        compute(host_seconds)
        return learn(model, optimizer, inputs, labels).item()

    return step


JOBS: Dict[str, Callable[[Options], Step]] = {
    job.__name__: job for job in (resnet, resnet_amp, transformer, loader, ddp)
}


def parse_options() -> Options:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--late-ms", type=float, default=0, help="more host work for the last rank")
    parser.add_argument("--pin", action="store_true", help="binds the main thread to one core")
    return parser.parse_args()


def say(line: str) -> None:
    """In one write, because ranks share the pipe."""
    os.write(1, f"{line}\n".encode())


def main() -> None:
    options = parse_options()
    if options.job.startswith("resnet"):
        import torchvision  # noqa: F401
    gc.freeze()  # a sweep of all that torch imported would stall one step for long
    say("loaded")
    if not os.read(0, 1):
        return
    faulthandler.register(signal.SIGALRM, chain=True)  # says where it hung, and ends it
    signal.alarm(HUNG_AFTER_SECONDS)
    step = JOBS[options.job](options)
    for _ in range(WARM_UP_STEPS):
        step()
    started = time.perf_counter()
    for _ in range(options.steps):
        step()
    timing = {
        "pid": os.getpid(),
        "rank": int(os.environ.get("RANK", "0")),
        "steps": WARM_UP_STEPS + options.steps,
        "step_seconds": (time.perf_counter() - started) / options.steps,
    }
    say(json.dumps(timing))
    if torch.distributed.is_initialized():
        # A model that outlives its group frees it under the interpreter's lock, and may deadlock.
        del step
        gc.collect()
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
