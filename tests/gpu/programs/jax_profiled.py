"""Starts JAX's profiler "before" or "after" its first GPU work, and counts the GPU events."""

import gzip
import json
import os
import sys
import tempfile
from pathlib import Path

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402

KERNELS = 200


def work() -> None:
    values = jnp.ones(1024)
    for _ in range(KERNELS):
        values = values + values * 0
    assert float(values.sum()) == 1024


def count_gpu_events(folder: str) -> int:
    (path,) = Path(folder).rglob("*.trace.json.gz")
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    streams = {
        (event["pid"], event["tid"])
        for event in events
        if event.get("name") == "thread_name" and event["args"]["name"].startswith("Stream #")
    }
    slices = [event for event in events if event.get("ph") == "X"]
    return sum((event["pid"], event["tid"]) in streams for event in slices)


def main() -> None:
    if sys.argv[1] == "after":
        work()
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0  # Python's calls could crowd the GPU's out of the file
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder, profiler_options=options):
            work()
        print(count_gpu_events(folder))
    work()


if __name__ == "__main__":
    main()
