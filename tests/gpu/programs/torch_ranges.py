"""Trains a tiny net inside NVTX's ranges, and prints its loss."""

import torch

STEPS = 40


def main() -> None:
    torch.manual_seed(0)
    torch.cuda.nvtx.range_push("whole run")
    model = torch.nn.Linear(256, 256).cuda()
    inputs = torch.randn(64, 256).cuda()
    total = 0.0
    for step in range(STEPS):
        with torch.cuda.nvtx.range(f"step {step}"):
            with torch.cuda.nvtx.range("forward"):
                loss = model(inputs).square().mean()
            loss.backward()
            waiting = torch.cuda.nvtx.range_start("wait")
            torch.cuda._sleep(2000000)
            torch.cuda.synchronize()
            total += loss.item()
            torch.cuda.nvtx.range_end(waiting)
    print(total, torch.cuda.nvtx.range_pop())


if __name__ == "__main__":
    main()
