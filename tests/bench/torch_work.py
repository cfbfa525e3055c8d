"""usage: torch_work.py MODEL BATCH [profiler]

Trains for ever, and prints the steps so far and the time after each.
"""

import itertools
import sys
import time

import torch
import torchvision

WARM_UP_STEPS = 3


def main() -> None:
    model = getattr(torchvision.models, sys.argv[1])().cuda()
    batch = int(sys.argv[2])
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    images = torch.randn(batch, 3, 224, 224, device="cuda")
    labels = torch.randint(1000, (batch,), device="cuda")
    for step in itertools.count():
        if step == WARM_UP_STEPS and len(sys.argv) > 3:
            torch.profiler.profile().start()
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        loss.item()
        if step > WARM_UP_STEPS:
            print(f"steps {step} {time.monotonic():.9f}", flush=True)


if __name__ == "__main__":
    main()
