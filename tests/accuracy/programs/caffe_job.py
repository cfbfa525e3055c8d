"""Runs `caffe train` as a victim: says "loaded", waits for a line, and prints Caffe's timing."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.gpu.test_caffe import DISPLAY_INTERVAL, step_seconds

STEP_MS = 10  # a guess, since a solver is given iterations and not a time
MIN_STEPS = 11 * DISPLAY_INTERVAL  # the first interval is the warm-up


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("caffe")
    parser.add_argument("solver", type=Path)
    parser.add_argument("--run-ms", type=int, required=True)
    options = parser.parse_args()
    steps = max(MIN_STEPS, options.run_ms // STEP_MS)
    settings = re.sub(r"(?m)^(max_iter|display):.*\n", "", options.solver.read_text())
    with tempfile.NamedTemporaryFile("w", suffix=".prototxt") as solver:
        solver.write(f"{settings}\nmax_iter: {steps}\ndisplay: {DISPLAY_INTERVAL}\n")
        solver.flush()
        print("loaded", flush=True)
        input()
        command = [options.caffe, "train", "-solver", solver.name]
        caffe = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        log = caffe.communicate()[1].decode(errors="replace")
    if caffe.returncode != 0:
        sys.exit(log)
    print(json.dumps({"pid": caffe.pid, "steps": steps, "step_seconds": step_seconds(log)}))


if __name__ == "__main__":
    main()
