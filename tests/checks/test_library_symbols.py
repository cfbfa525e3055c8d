"""The library is a guest: it needs libc alone, and exports only what it interposes."""

import os
import re
import subprocess
import unittest

from tests.checks.calls_table import read_exchange_rows, read_rows
from tests.harness import ASAN_RUNTIME, LIBRARY

# Before glibc 2.34, libdl and libpthread were files of their own.
PART_OF_LIBC = re.compile(r"(libc|libdl|libpthread|ld-linux[\w-]*|ld64)\.so\.\d+")
LIBC_ENTRIES = {
    "dlsym", "_exit", "_Exit",
    "execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe", "fexecve",
}
CUPTI_ENTRIES = {
    "cuptiSubscribe",
    "cuptiSubscribe_v2",
    "cuptiActivityEnable",
    "cuptiActivityEnableAndDump",
    "cuptiActivityEnableContext",
    "cuptiActivityRegisterCallbacks",
    "cuptiActivityRegisterTimestampCallback",
}


def examine(*command: str) -> str:
    return subprocess.check_output(
        [*command, str(LIBRARY)], env={**os.environ, "LC_ALL": "C"}, encoding="utf-8"
    )


class LibrarySymbols(unittest.TestCase):
    @unittest.skipIf(ASAN_RUNTIME, "a sanitized build needs the sanitizers' runtimes")
    def test_needs_only_libc(self) -> None:
        needed = re.findall(r"\(NEEDED\).*\[(.+)\]", examine("readelf", "--dynamic"))
        self.assertIn("libc.so.6", needed)
        self.assertEqual([name for name in needed if not PART_OF_LIBC.fullmatch(name)], [])

    def test_exports_exactly_what_it_interposes(self) -> None:
        lines = examine("nm", "--dynamic", "--defined-only").splitlines()
        exported = {line.split()[-1] for line in lines}
        mpi = {prefix + name for name in read_exchange_rows() for prefix in ("", "P")}
        self.assertEqual(exported, set(read_rows()) | mpi | LIBC_ENTRIES | CUPTI_ENTRIES)
