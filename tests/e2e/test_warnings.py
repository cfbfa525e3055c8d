"""A warning goes only to the stderr that the program started with, and never holds it up."""

import contextlib
import os
import subprocess
from typing import Optional

from tests.e2e.support import PROGRAMS, TraceTest, environment
from tests.harness import TIMEOUT_SECONDS

WARNED = str(PROGRAMS / "warned")
NONSENSE = "é\x1b\x9b\n"


class WarningTest(TraceTest):
    def provoke(self, *command: str, stderr: Optional[int] = None) -> bytes:
        return subprocess.run(
            command, env=environment({"GPUI_LEVEL": NONSENSE, "GPUI_DIR": self.new_folder()}),
            stderr=stderr, cwd=self.scratch, timeout=TIMEOUT_SECONDS, check=True,
        ).stderr

    def test_stderr_gets_it_with_no_control_characters(self) -> None:
        warning = self.provoke(WARNED, "work", stderr=subprocess.PIPE).decode()
        self.assert_one_line(warning, "GPUI_LEVEL", "é????")

    def test_a_data_file_with_descriptor_2_does_not(self) -> None:
        for name, redirection in [("closed-later", ""), ("never-open", "2>&-")]:
            with self.subTest(name):
                self.provoke("sh", "-c", f'exec "$0" data-file {name} {redirection}', WARNED)
                self.assertEqual((self.scratch / name).read_text(), "data")

    def test_a_full_pipe_does_not_block(self) -> None:
        ends = os.pipe2(os.O_NONBLOCK)
        for end in ends:
            self.addCleanup(os.close, end)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(ends[1], bytes(4096))
        os.set_blocking(ends[1], True)
        self.provoke(WARNED, "work", stderr=ends[1])
        self.assertEqual(set(os.read(ends[0], 1 << 20)), {0})

    def test_a_pipe_with_no_reader_raises_no_signal(self) -> None:
        reader, writer = os.pipe()
        self.addCleanup(os.close, writer)
        os.close(reader)
        self.provoke(WARNED, "work", stderr=writer)
        self.assertEqual(len(list(self.scratch.glob("*/*.gpui"))), 1)
