"""usage: torch_work.py MODEL BATCH [profiler]

Trains for ever, and prints the steps so far and their time after each.
"""

import sys

import torch
import torchvision

from tests.bench.step_clock import StepClock


def main() -> None:
    model = getattr(torchvision.models, sys.argv[1])().cuda()
    batch = int(sys.argv[2])
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    images = torch.randn(batch, 3, 224, 224, device="cuda")
    labels = torch.randint(1000, (batch,), device="cuda")
    clock = StepClock()
    while True:
        clock.start()
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        loss.item()
        clock.stop()


if __name__ == "__main__":
    main()
