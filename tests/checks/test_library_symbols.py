"""The library is a guest: it needs libc alone, and exports only what it interposes."""

import os
import re
import subprocess
import unittest
from typing import List

from tests.checks.calls_table import read_exchange_rows, read_rows
from tests.harness import ASAN_RUNTIME, LIBRARY

# Before glibc 2.34, libdl and libpthread were files of their own.
PART_OF_LIBC = re.compile(r"(libc|libdl|libpthread|ld-linux[\w-]*|ld64)\.so\.\d+")
OLDEST_GLIBC = (2, 28)
MOST_THREAD_LOCAL_BYTES = 128
LIBC_ENTRIES = {
    "dlopen", "dlsym", "getenv", "__gmon_start__", "_exit", "_Exit", "prctl",
    "swapcontext", "setcontext",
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


def needed_files() -> List[str]:
    return re.findall(r"\(NEEDED\).*\[(.+)\]", examine("readelf", "--dynamic"))


def is_in_oldest_glibc(version: str) -> bool:
    """A version with no number, such as GLIBC_ABI_DT_RELR, asks for a newer loader."""
    number = re.fullmatch(r"GLIBC_(\d+)\.(\d+)(\.\d+)?", version)
    return number is not None and (int(number[1]), int(number[2])) <= OLDEST_GLIBC


class LibrarySymbols(unittest.TestCase):
    def test_it_takes_little_of_each_threads_stack(self) -> None:
        (size,) = re.findall(r"TLS(?: +\w+){4} +(\w+)", examine("readelf", "--segments", "--wide"))
        self.assertLessEqual(int(size, 16), MOST_THREAD_LOCAL_BYTES)

    @unittest.skipIf(ASAN_RUNTIME, "a sanitized build needs the sanitizers' runtimes")
    def test_needs_only_libc(self) -> None:
        needed = needed_files()
        self.assertIn("libc.so.6", needed)
        self.assertEqual([name for name in needed if not PART_OF_LIBC.fullmatch(name)], [])

    @unittest.skipIf(ASAN_RUNTIME, "a sanitized build needs the sanitizers' runtimes")
    def test_needs_nothing_newer_than_the_oldest_glibc(self) -> None:
        versions = re.findall(r"Name: (\S+) +Flags", examine("readelf", "--version-info"))
        self.assertIn("GLIBC_2.17", versions)
        newer = [version for version in versions if not is_in_oldest_glibc(version)]
        symbols = examine("nm", "--dynamic", "--undefined-only", "--with-symbol-versions").split()
        users = [symbol for symbol in symbols if symbol.split("@")[-1] in newer]
        self.assertEqual(newer, [], f"avoid {users}, or add them in libgpuinterpose/glibc/")

    @unittest.skipIf(ASAN_RUNTIME, "a sanitized build needs the sanitizers' runtimes")
    def test_needs_the_files_in_which_an_old_glibc_has_dlsym_and_threads(self) -> None:
        self.assertLessEqual({"libdl.so.2", "libpthread.so.0"}, set(needed_files()))

    def test_exports_exactly_what_it_interposes(self) -> None:
        lines = examine("nm", "--dynamic", "--defined-only").splitlines()
        exported = {line.split()[-1] for line in lines}
        mpi = {prefix + name for name in read_exchange_rows() for prefix in ("", "P")}
        self.assertEqual(exported, set(read_rows()) | mpi | LIBC_ENTRIES | CUPTI_ENTRIES)
