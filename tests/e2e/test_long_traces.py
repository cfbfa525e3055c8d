"""The tool on synthetic traces of many events and processes: cores, progress and the benchmark."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Iterable

from tests.bench.tool_speed import generate
from tests.e2e.support import wait_until
from tests.harness import (
    ROOT, TIMEOUT_SECONDS, TOOL, Argument, ScratchTest, clean_environment, plain_only,
    prefers_quiet, report, share_blamed,
)


def output_on(cores: Iterable[int], *arguments: Argument) -> bytes:
    return subprocess.run([str(TOOL), *map(str, arguments)], env=clean_environment(), check=True,
                          capture_output=True, timeout=TIMEOUT_SECONDS,
                          preexec_fn=lambda: os.sched_setaffinity(0, cores)).stdout


def bytes_read(pid: int) -> int:
    return int(Path(f"/proc/{pid}/io").read_text().split()[1])


def run_slowly(stderr: int, *arguments: Argument) -> None:
    """Holds it up for over two seconds, once it is well under way."""
    with subprocess.Popen([str(TOOL), *map(str, arguments)], env=clean_environment(),
                          stdout=subprocess.DEVNULL, stderr=stderr) as process:
        wait_until(lambda: bytes_read(process.pid) > 1 << 20)
        process.send_signal(signal.SIGSTOP)
        time.sleep(2.1)
        process.send_signal(signal.SIGCONT)
        process.wait(TIMEOUT_SECONDS)


class LongTraces(ScratchTest):
    def test_the_result_does_not_depend_on_the_cores(self) -> None:
        cores = os.sched_getaffinity(0)
        if len(cores) < 2:
            self.skipTest("one core")
        run = generate(self.scratch / "run", 200000, 11, per_gpu=6).folder
        damaged = bytearray((run / "1009.gpui").read_bytes())
        damaged[100000:101000] = b"\xff" * 1000
        (run / "1009.gpui").write_bytes(damaged)
        results = []
        for allowed in ([min(cores)], cores):
            output_on(allowed, "merge", run, "-o", self.scratch / "run.gpui")
            results.append([(self.scratch / "run.gpui").read_bytes(),
                            output_on(allowed, "report", "--json", run)])
        self.assertIn(b"damaged-trace", results[0][1])
        self.assertTrue(results[0] == results[1])

    def test_many_rivals_read_in_outline_get_their_fair_shares(self) -> None:
        run = generate(self.scratch / "run", 400000, 8).folder
        (job,) = report("--pid", 1003, "--to", 1.5, run)
        for rival in (1000, 1001, 1002, 1004, 1005, 1006, 1007):
            self.assertAlmostEqual(share_blamed(job, "gpu-time-slice", rival), 1 / 8, delta=0.01)

    @prefers_quiet
    @plain_only
    def test_progress_shows_on_a_terminal_after_two_seconds_and_is_taken_away(self) -> None:
        run = generate(self.scratch / "run", 3000000, 1).folder
        master, terminal = pty.openpty()
        self.addCleanup(os.close, master)
        subprocess.run([TOOL, "report", ROOT / "tests/recordings/gpu-1ms/shared.gpui"], check=True,
                       stdout=subprocess.DEVNULL, stderr=terminal)
        run_slowly(terminal, "report", run)
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while part := os.read(master, 4096):
                shown += part
        line = rb"\rgpuinterpose: \w+ pid 1000, \d+% \(([2-9]|\d\d+) s so far\) *\r"
        self.assertRegex(shown, rb"\A((%s)+\r +\r)+\Z" % line)
        with open(self.scratch / "log", "wb") as log:
            run_slowly(log.fileno(), "report", run)
        self.assertEqual((self.scratch / "log").read_bytes(), b"")

    @plain_only
    def test_the_benchmark_runs(self) -> None:
        table = subprocess.check_output(
            [sys.executable, "-m", "tests.bench.tool_speed", "--events", "5000"], cwd=ROOT,
            text=True, timeout=5 * TIMEOUT_SECONDS)
        rows = re.findall(r"^.* (?:light|full)((?: +[\d.]+){9})$", table, re.MULTILINE)
        self.assertEqual(len(rows), 7, table)
        for *_, megabytes, plain, merged in (map(float, row.split()) for row in rows):
            self.assertGreater(megabytes, 1)
            self.assertGreater(plain, 2 * merged)
