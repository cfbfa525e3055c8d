"""The text of every recording fits a terminal, and has colour only on one that wants it."""

import os
import pty
import re
import subprocess
import unittest
from pathlib import Path
from typing import List

from tests.harness import ROOT, TOOL, Argument, clean_environment, columns_of, sampled, tool
from tests.recordings.test_verdict import recordings

HERE = Path(__file__).parent
PAIR = [HERE / "gpu-1ms/alone.gpui", HERE / "gpu-1ms/shared.gpui"]
COLOUR = r"\x1b\[[\d;]+m"


def on_terminal(*arguments: Argument, **variables: str) -> str:
    inherited = {name: value for name, value in clean_environment().items() if name != "NO_COLOR"}
    reader, writer = pty.openpty()
    with subprocess.Popen(
        [str(TOOL), *map(str, arguments)], stdout=writer, stderr=subprocess.DEVNULL,
        env={**inherited, **variables},
    ):
        os.close(writer)
        shown = b""
        try:
            while part := os.read(reader, 65536):
                shown += part
        except OSError:  # how a terminal ends
            pass
        os.close(reader)
    return shown.decode().replace("\r\n", "\n")


class Width(unittest.TestCase):
    def lines(self, *arguments: Argument) -> List[str]:
        lines = tool(*arguments).stdout.splitlines()
        for line in lines:
            self.assertLessEqual(columns_of(line), 100, line)
            self.assertEqual(line.count("`") % 2, 0, f"a command is broken: {line}")
        return lines

    def assert_kernels_differ(self, lines: List[str]) -> None:
        tables = re.findall(r"(?:kernels, on the GPU|  kernel)\n((?:  .*\n)+)", "\n".join(lines))
        for table in tables:
            names = [row[53:].strip() for row in table.splitlines()]
            self.assertEqual(len(set(names)), len(names), table)

    def test_every_recording(self) -> None:
        files = recordings()
        self.assertGreater(len(files), 100)
        for path in [*sampled(files), ROOT / "examples/recordings/shared"]:
            with self.subTest(path):
                lines = self.lines("report", "--all", "--details", path)
                self.assertGreater(len(lines), 5)
                self.assert_kernels_differ(lines)
                self.lines("doctor", path)

    def test_every_comparison(self) -> None:
        folders = sorted({path.parent for path in recordings()})
        runs = [files for folder in folders if len(files := sorted(folder.glob("*.gpui"))) > 1]
        self.assertGreater(len(runs), 60)
        compared = 0
        for files in sampled(runs):
            with self.subTest(files[0].parent):
                lines = self.lines("compare", "--all", "--details", files[0], files[-1])
                self.assert_kernels_differ(lines)
                compared += bool(lines)
        self.assertGreater(compared, 0.8 * len(sampled(runs)))

    def test_help(self) -> None:
        commands = re.findall(r"^  ([a-z]+)  ", "\n".join(self.lines("--help")), re.MULTILINE)
        self.assertIn("export", commands)
        for command in commands:
            self.assertGreater(len(self.lines(command, "--help")), 3)


class Colour(unittest.TestCase):
    def test_a_terminal_gets_the_same_text_with_a_little_colour(self) -> None:
        for command in ("compare", "report"):
            shown = on_terminal(command, "--details", *PAIR, TERM="xterm", NO_COLOR="")
            self.assertEqual(re.sub(COLOUR, "", shown), tool(command, "--details", *PAIR).stdout)
            codes = re.findall(COLOUR, shown)
            self.assertTrue(2 <= len(codes) < len(shown.splitlines()) / 4, codes)
            self.assertEqual(codes[1::2], ["\x1b[0m"] * len(codes[::2]))

    def test_the_verdict_is_red_or_green(self) -> None:
        self.assertRegex(on_terminal("compare", *PAIR, TERM="xterm"), r"\A\x1b\[1;31m.* slower")
        self.assertRegex(on_terminal("compare", *PAIR[::-1], TERM="xterm"), r"\A\x1b\[32m.* faster")

    def test_it_can_be_refused(self) -> None:
        plain = tool("compare", *PAIR).stdout
        self.assertNotIn("\x1b", plain)
        self.assertEqual(on_terminal("compare", *PAIR, TERM="xterm", NO_COLOR="1"), plain)
        self.assertEqual(on_terminal("compare", *PAIR, TERM="dumb"), plain)
        self.assertNotIn("\x1b", on_terminal("compare", "--json", *PAIR, TERM="xterm"))
