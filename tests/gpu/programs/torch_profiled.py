"""Starts torch.profiler "before" or "after" its first GPU work, and counts the GPU events."""

import sys

import torch

KERNELS = 200


def work() -> None:
    values = torch.ones(1024).cuda()
    for _ in range(KERNELS):
        values.add_(1)
    assert values.cpu()[0] == 1 + KERNELS


def main() -> None:
    if sys.argv[1] == "after":
        work()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        work()
    print(sum(event.device_type == torch.autograd.DeviceType.CUDA for event in profile.events()))
    work()


if __name__ == "__main__":
    main()
