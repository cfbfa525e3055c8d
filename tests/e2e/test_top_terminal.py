"""top on a terminal: it fits, and gives the terminal back as it was."""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
from typing import List

from tests.e2e.support import wait_until
from tests.e2e.watching import QUICKLY, WatchTest
from tests.harness import TOOL, Argument, clean_environment

ENTER, LEAVE, HOME, FRAME_END = "\x1b[?1049h", "\x1b[?25h\x1b[?1049l", "\x1b[H", "\x1b[J"
CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class TerminalTest(WatchTest):
    def setUp(self) -> None:
        super().setUp()
        self.folder.mkdir()
        self.keyboard, self.terminal = os.openpty()
        self.addCleanup(os.close, self.keyboard)
        self.addCleanup(os.close, self.terminal)
        self.modes = termios.tcgetattr(self.terminal)
        self.unread = b""
        self.resize(24, 100)

    def resize(self, rows: int, columns: int) -> None:
        fcntl.ioctl(self.terminal, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def start(self, *options: Argument, **variables: str) -> "subprocess.Popen[bytes]":
        def take_terminal() -> None:
            os.setsid()
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            for number in (signal.SIGINT, signal.SIGHUP):  # a runner may have them ignored
                signal.signal(number, signal.SIG_DFL)

        top = subprocess.Popen(
            list(map(str, [TOOL, "top", *QUICKLY, *options, self.folder])),
            env={**clean_environment(), "TERM": "xterm", "NO_COLOR": "", **variables},
            stdin=self.terminal, stdout=self.terminal, stderr=self.terminal,
            preexec_fn=take_terminal,
        )
        self.addCleanup(top.wait)
        self.addCleanup(top.kill)
        return top

    def read_until(self, end: str) -> str:
        while end.encode() not in self.unread:
            self.assertTrue(select.select([self.keyboard], [], [], 30)[0], self.unread)
            self.unread += os.read(self.keyboard, 65536)
        text, _, self.unread = self.unread.partition(end.encode())
        return text.decode()

    def next_frame(self) -> List[str]:
        self.read_until(HOME)
        return CODE.sub("", self.read_until(FRAME_END)).splitlines()

    def test_it_is_given_back_however_top_ends(self) -> None:
        for key, number in [
            (b"q", 0), (b"\x03", signal.SIGINT), (b"", signal.SIGTERM), (b"", signal.SIGHUP),
        ]:
            with self.subTest(number):
                top = self.start()
                self.read_until(ENTER)
                self.next_frame()
                self.assertNotEqual(termios.tcgetattr(self.terminal), self.modes)
                if key:
                    os.write(self.keyboard, key)
                else:
                    top.send_signal(number)
                self.read_until(LEAVE)
                self.assertEqual(top.wait(30), -number)
                self.assertEqual(termios.tcgetattr(self.terminal), self.modes)

    def test_it_is_given_back_for_a_suspension_and_taken_again(self) -> None:
        top = self.start("--interval", 1000)
        self.next_frame()
        os.write(self.keyboard, b"\x1a")
        self.read_until(LEAVE)
        top.send_signal(signal.SIGCONT)
        self.read_until(ENTER)
        self.assertIn("0 running", self.next_frame()[0])

    def test_it_fits_each_size_at_once(self) -> None:
        jobs = [self.job(GPUI_LABEL=f"訓練\x1b[2J{i}" + "x" * 100) for i in range(3)]
        for job in jobs:
            self.wait_for_blame(job, *(other for other in jobs if other is not job))
        top = self.start("--interval", 1000)
        self.assertRegex("\n".join(self.next_frame()), r"3 running(.*\n)+.*gpu-time-slice.* 訓練")
        for rows, columns in [(99, 200), (99, 90), (99, 80), (99, 42), (6, 40), (3, 10), (2, 1)]:
            with self.subTest(rows=rows, columns=columns):
                self.resize(rows, columns)
                lines = self.next_frame()
                self.assertLess(len(lines), rows)
                widths = [len(line) + len(re.findall("[訓練]", line)) for line in lines]
                self.assertLessEqual(max(widths), min(columns, 100), lines)
                if rows == 99:  # as a job, and as the culprit of each other job
                    self.assertGreaterEqual("".join(lines).count(f"pid {jobs[0].pid}"), 3, lines)
                    self.assertNotRegex("\n".join(lines), r"(?m)pid \d+\)?\?? \d*$")  # a cut share
                if rows == 6:
                    self.assertEqual(lines[-1], "3 more below")
        os.write(self.keyboard, b"q")
        self.assertEqual(top.wait(30), 0)

    def test_a_heavy_loss_is_red_unless_colour_is_refused(self) -> None:
        victim, neighbour = self.job(), self.job()
        self.wait_for_blame(victim, neighbour)
        wait_until(lambda: all((row["lost_share"] or 0) > 0.2 for row in self.once()["processes"]))
        for refusal, has_colour in [("", True), ("1", False)]:
            top = self.start("--once", NO_COLOR=refusal)
            self.assertEqual(top.wait(30), 0)
            os.write(self.terminal, b"the end")
            text = self.read_until("the end")
            self.assertEqual(("31m" in text, "\x1b" in text), (has_colour, has_colour), text)
            self.assertNotIn(ENTER, text)

    def test_a_dumb_terminal_gets_plain_tables(self) -> None:
        self.start(TERM="dumb")
        self.assertNotIn("\x1b", self.read_until("0 running") + self.read_until("0 running"))
