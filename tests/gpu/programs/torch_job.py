"""Trains ResNet-18 deterministically, replays a CUDA graph, and prints what it computed.

With --profile it runs under torch.profiler, and prints the number of GPU events instead.
"""

import os
import sys

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch  # noqa: E402
import torchvision  # noqa: E402

STEPS = 30


def train(steps: int) -> float:
    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    model = torchvision.models.resnet18(num_classes=10).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    data = torch.utils.data.TensorDataset(
        torch.randn(16 * steps, 3, 64, 64), torch.randint(10, (16 * steps,))
    )
    total = 0.0
    # The workers are forked from a process that is being traced.
    for images, labels in torch.utils.data.DataLoader(data, 16, num_workers=2, pin_memory=True):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images.cuda()), labels.cuda())
        loss.backward()
        optimizer.step()
        total += loss.item()
    return total


def replay_graph() -> float:
    values = torch.ones(1024, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        values.mul_(1.5).add_(1)
    for _ in range(5):
        graph.replay()
    return float(values.sum())


def count_profiled_events() -> int:
    train(2)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        train(3)
    return sum(event.device_type == torch.autograd.DeviceType.CUDA for event in profile.events())


if __name__ == "__main__":
    print(count_profiled_events() if "--profile" in sys.argv else (train(STEPS), replay_graph()))
