"""A job under one tool, which runs for ever but is stopped except while it is being timed."""

import contextlib
import os
import re
import select
import signal
import subprocess
import time
from pathlib import Path
from typing import List, Optional, Sequence, Tuple

from tests.gpu.nsight import find_nsys
from tests.harness import LIBRARY, clean_environment

LEVELS = ("light", "full")
SILENCE_SECONDS = 120
# After a stop, the first lines may be from before it, and caches and clocks are cold.
LINES_LEFT_OUT = 2
OWN_LINE = re.compile(r"steps (\d+) ([\d.]+)")
CAFFE_LINE = re.compile(r"(\d+):(\d+):([\d.]+) .* Iteration (\d+) \(")


def read_progress(line: str) -> Optional[Tuple[int, float]]:
    """The steps so far, and the job's own time."""
    own, caffe = OWN_LINE.match(line), CAFFE_LINE.search(line)
    if caffe:
        return int(caffe[4]), int(caffe[1]) * 3600 + int(caffe[2]) * 60 + float(caffe[3])
    return (int(own[1]), float(own[2])) if own else None


class Worker:
    def __init__(
        self, command: Sequence[str], tool: str, folder: Path, more_variables: Sequence[str] = ()
    ) -> None:
        """The tool is a level, `bare`, `nsys`, or a last argument that the job knows."""
        folder.mkdir(parents=True)
        self.folder = folder
        self.said: List[str] = []
        self.unread = b""
        self.pid = 0
        variables = []
        if tool in (*LEVELS, "auto"):
            variables = [f"LD_PRELOAD={LIBRARY}", f"GPUI_DIR={folder}", f"GPUI_LEVEL={tool}"]
        elif tool not in ("bare", "nsys"):
            command = [*command, tool]
        variables += more_variables
        command = ["sh", "-c", 'echo "pid $$"; exec "$@"', "-", "env", *variables, *command]
        if tool == "nsys":
            options = ["-t", "cuda", "--sample=none", "--cpuctxsw=none", "-o", str(folder / "run")]
            command = [str(find_nsys()), "profile", *options, *command]
        self.child = subprocess.Popen(
            command,
            env=clean_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def read_line(self) -> str:
        assert self.child.stdout
        while b"\n" not in self.unread:
            ready = select.select([self.child.stdout], [], [], SILENCE_SECONDS)[0]
            more = os.read(self.child.stdout.fileno(), 1 << 16) if ready else b""
            if not more:
                raise SystemExit(f"{self.child.args!r} fell silent after {self.said[-5:]}")
            self.unread += more
        line, self.unread = self.unread.split(b"\n", 1)
        self.said.append(line.decode(errors="replace"))
        if line.startswith(b"pid ") and not self.pid:
            self.pid = int(line.split()[1])
        return self.said[-1]

    def next_progress(self) -> Tuple[int, float]:
        progress = None
        while not progress:
            progress = read_progress(self.read_line())
        return progress

    def stop(self) -> None:
        os.kill(self.pid, signal.SIGSTOP)

    def skip_lines(self) -> None:
        assert self.child.stdout
        while select.select([self.child.stdout], [], [], 0)[0]:
            if not os.read(self.child.stdout.fileno(), 1 << 16):
                break
        self.unread = b""

    def resume(self) -> Tuple[int, float]:
        self.skip_lines()
        os.kill(self.pid, signal.SIGCONT)
        return [self.next_progress() for _ in range(LINES_LEFT_OUT)][-1]

    def run(self, seconds: float) -> Tuple[int, float]:
        """Lets it run for about so long. Returns the steps that it made, and their time."""
        first = last = self.resume()
        deadline = time.monotonic() + seconds
        while last == first or time.monotonic() < deadline:
            last = self.next_progress()
        self.stop()
        return last[0] - first[0], (last[1] - first[1]) % 86400

    def resident_mb(self) -> float:
        """Without the trace's pages, and those of files that other processes may share."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return sum(int(kb) for kb in re.findall(r"Rss(?:Anon|Shmem):\s+(\d+)", status)) * 1024 / 1e6

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.pid or self.child.pid, signal.SIGKILL)

    def wait(self) -> None:
        """Nsight goes on to write its file, which must not disturb the next round."""
        try:
            self.child.wait(SILENCE_SECONDS)
        finally:
            self.child.kill()
            assert self.child.stdout
            self.child.stdout.close()
