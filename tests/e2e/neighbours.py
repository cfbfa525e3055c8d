"""Untraced processes that take a core, and how to find them in an answer."""

import contextlib
import os
import signal
import subprocess
from typing import Iterator, List, Optional

from tests.e2e.support import JOB, one
from tests.harness import Argument, Json, clean_environment

CORE = max(os.sched_getaffinity(0))
ON_CORE: List[Argument] = ["taskset", "-c", CORE]
HOST_BOUND_JOB: List[Argument] = [
    *ON_CORE, JOB, "--host-us", 10000, "--kernel-us", 10, "--steps", 50,
]

# It ends by itself if the test is killed.
SPIN = "while [ -d /proc/$PPID ]; do :; done"


@contextlib.contextmanager
def hog(
    *arguments: str, script: str = SPIN, uid: Optional[int] = None, **variables: str
) -> Iterator[int]:
    """The pid of a shell that spins on CORE."""
    become = ["setpriv", f"--reuid={uid}"] if uid else []
    with subprocess.Popen(
        [*become, *map(str, ON_CORE), "sh", "-c", script, *arguments],
        env={**clean_environment(), **variables},
        preexec_fn=os.setpgrp,  # a session of its own could get a scheduler group of its own
    ) as process:
        try:
            yield process.pid
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def culprits(answer: Json, cause: str) -> List[Json]:
    return list(one(answer["findings"], cause=cause)["culprits"])
