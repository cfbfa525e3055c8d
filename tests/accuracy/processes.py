"""A staged process: pinned, spoken to by lines, and never left behind."""

import contextlib
import ctypes
import os
import select
import signal
import subprocess
import tempfile
import time
from typing import Dict, List

from tests.harness import ROOT

PR_SET_PDEATHSIG = 1
LIBC = ctypes.CDLL(None)
EXIT_SECONDS = 15


class StagingError(Exception):
    """A scenario could not be run."""


class Process:
    def __init__(
        self, name: str, command: List[str], environment: Dict[str, str], cores: List[int]
    ) -> None:
        def prepare() -> None:
            # A group and not a session, which the scheduler would give a share of its own.
            os.setpgid(0, 0)
            LIBC.prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))
            os.sched_setaffinity(0, cores)

        self.name = name
        self.loaded = False
        self.errors = tempfile.TemporaryFile()
        self.child = subprocess.Popen(
            command,
            bufsize=0,
            cwd=ROOT,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            preexec_fn=prepare,
        )
        self.pid = self.child.pid

    def failure(self, what: str) -> StagingError:
        self.errors.seek(0)
        last_words = self.errors.read().decode(errors="replace").strip().splitlines()[-1:]
        return StagingError(": ".join([f"{self.name} {what}", *last_words]))

    def read_line(self, start: str, timeout_seconds: float) -> str:
        """The next line that starts so."""
        assert self.child.stdout
        deadline = time.monotonic() + timeout_seconds
        while select.select([self.child.stdout], [], [], max(0, deadline - time.monotonic()))[0]:
            line = self.child.stdout.readline().decode(errors="replace")
            if not line:
                raise self.failure(f"ended early with {self.child.wait(EXIT_SECONDS)}")
            if line.startswith(start):
                return line.strip()
        raise self.failure(f"was silent for {timeout_seconds:.0f} s")

    def wait_until_loaded(self, timeout_seconds: float) -> None:
        if not self.loaded:
            self.read_line("loaded", timeout_seconds)
            self.loaded = True

    def pin(self, cores: List[int]) -> None:
        for thread in os.listdir(f"/proc/{self.pid}/task"):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), cores)

    def release(self) -> None:
        assert self.child.stdin
        self.child.stdin.write(b"\n")

    def check_running(self) -> None:
        if self.child.poll() is not None:
            raise self.failure(f"ended early with {self.child.returncode}")

    def finish(self) -> None:
        """Waits for it to leave by itself, which completes its trace."""
        if self.child.wait(EXIT_SECONDS) != 0:
            raise self.failure(f"ended with {self.child.returncode}")

    def kill(self) -> None:
        """Ends it and its children, once."""
        if self.errors.closed:
            return
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.child.wait(EXIT_SECONDS)
        for file in (self.child.stdin, self.child.stdout, self.errors):
            assert file
            file.close()
