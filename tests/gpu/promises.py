"""What the tests of harm to the program and of loss to the trace have in common."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path
from typing import Dict

from tests.gpu.support import compile_program


@functools.lru_cache(maxsize=None)
def built(source: str) -> Path:
    """A program with a static runtime, compiled once for all tests."""
    folder = tempfile.mkdtemp(prefix="gpui-test-")
    atexit.register(shutil.rmtree, folder)
    return compile_program(source, Path(folder), "-cudart=static")


def facts(output: str) -> Dict[str, int]:
    pairs = (line.rsplit(" ", 1) for line in output.splitlines())
    return {name: int(value) for name, value in pairs}
