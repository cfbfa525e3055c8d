"""A neighbour that polls NVML with no pause, in as many threads as its argument says."""

import contextlib
import sys
import threading

import pynvml


def poll() -> None:
    gpu = pynvml.nvmlDeviceGetHandleByIndex(0)
    while True:
        for query in (
            pynvml.nvmlDeviceGetMemoryInfo,
            pynvml.nvmlDeviceGetComputeRunningProcesses,
            pynvml.nvmlDeviceGetUtilizationRates,
            pynvml.nvmlDeviceGetPowerUsage,
            pynvml.nvmlDeviceGetTotalEnergyConsumption,
        ):
            with contextlib.suppress(pynvml.NVMLError):  # not every GPU has them all
                query(gpu)


if __name__ == "__main__":
    pynvml.nvmlInit()
    for _ in range(int(sys.argv[1])):
        threading.Thread(target=poll).start()
    print("ready", flush=True)
