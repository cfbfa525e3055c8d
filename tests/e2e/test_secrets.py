"""No argument that may be a secret reaches a trace, or anything that is made from one."""

import contextlib
import ctypes
import re
import sqlite3
import subprocess
from pathlib import Path
from typing import List

from tests.e2e.neighbours import HOST_BOUND_JOB, hog
from tests.e2e.support import TraceTest, columns, run
from tests.e2e.test_mishaps import MISHAPS
from tests.harness import TOOL, Argument, clean_environment, compare, prefers_quiet, report, tool
from tests.trace_format import sealed

SECRET = "Xq7Zr2Vw9Kt4Mn6Bc8Ld"
DIGEST_AT = 6452


def as_first_release(trace: Path) -> None:
    """Of a trace that was recorded with GPUI_COMMANDS=full."""
    content = trace.read_bytes()
    trace.write_bytes(sealed(content[:DIGEST_AT] + bytes(4) + content[DIGEST_AT + 4:]))


def frames_of(merged: Path) -> bytes:
    """All that its compressed frames hold."""
    zstd, content, plain = ctypes.CDLL("libzstd.so.1"), merged.read_bytes(), b""
    for frame in re.finditer(re.escape(b"\x28\xb5\x2f\xfd"), content):
        rest, buffer = content[frame.start():], ctypes.create_string_buffer(1 << 17)
        size = zstd.ZSTD_findFrameCompressedSize(rest, ctypes.c_size_t(len(rest)))
        zstd.ZSTD_decompress(buffer, ctypes.c_size_t(len(buffer)), rest, ctypes.c_size_t(size))
        plain += buffer.raw
    return plain


@prefers_quiet
class SecretTest(TraceTest):
    def with_whole_commands(self, *arguments: Argument) -> str:
        return subprocess.check_output(
            [TOOL, *map(str, arguments)], env={**clean_environment(), "GPUI_COMMANDS": "full"},
            encoding="utf-8", stderr=subprocess.DEVNULL)

    def assert_no_output_tells(self, *inputs: Argument) -> None:
        output = self.scratch / "output"
        commands: List[List[Argument]] = [
            ["report", "--json", "--html"], ["export", "--format", "csv", "-o"],
            ["export", "--format", "perfetto", "-o"], ["export", "--format", "sqlite", "-o"],
            ["merge", "-o"],
        ]
        for command in commands:
            output.unlink(missing_ok=True)
            done = tool(*command, output, *inputs)
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertNotIn(SECRET, done.stdout + done.stderr)
            self.assertFalse(SECRET.encode() in output.read_bytes(), command)
        self.assertNotIn(SECRET, self.with_whole_commands("report", "--json", output))
        self.assertFalse(SECRET.encode() in frames_of(output))

    def test_its_own_arguments(self) -> None:
        (self.scratch / "a.prototxt").touch()
        done = self.traced(MISHAPS, "work", 1, "-solver", "a.prototxt", "b.prototxt",
                           f"-p{SECRET}", "--last", f"postgres://ana:{SECRET * 4000}@db")
        self.assertEqual(done.report()["command"],
                         f"{MISHAPS} work 1 -solver a.prototxt *** *** --last")
        self.assertFalse(SECRET[:6].encode() in done.trace.read_bytes())

    def test_the_environment_and_a_neighbours_arguments(self) -> None:
        names = ["HF_TOKEN", "INNOCENT", "MASTER_ADDR", "TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE"]
        variables = {**{name: SECRET for name in names}, "RANK": "0", "WORLD_SIZE": "2"}
        with hog("neighbour", SECRET, INNOCENT=SECRET) as pid:
            done = run(HOST_BOUND_JOB, self.new_folder(), 0, **variables)
        tool("export", "-f", "sqlite", "-o", self.scratch / "samples", done.trace)
        with contextlib.closing(sqlite3.connect(self.scratch / "samples")) as database:
            shown = database.execute("SELECT DISTINCT name FROM samples WHERE pid = ?", [pid])
            self.assertEqual(shown.fetchall(), [("sh",)])
        self.assertFalse(SECRET.encode() in done.trace.read_bytes())

    def test_whole_commands_on_request_and_in_files_of_the_first_release(self) -> None:
        with hog("neighbour", SECRET):
            done = self.traced(*HOST_BOUND_JOB, GPUI_COMMANDS="full")
        own = self.traced(MISHAPS, "work", 1, SECRET, GPUI_COMMANDS="full")
        self.assertIn(f"neighbour {SECRET}".encode(), done.trace.read_bytes())
        self.assertEqual(own.report()["command"], f"{MISHAPS} work 1 {SECRET}")

        as_first_release(done.trace)
        as_first_release(own.trace)
        self.assertEqual(own.report()["command"], f"{MISHAPS} work 1 ***")
        self.assert_no_output_tells(done.trace, own.trace)
        # Before the neighbour's first sample, unless the job is slow to start.
        early = next(to for to in (0.02, 0.05, 0.1, 0.3, 1)
                     if tool("report", "--to", to, done.trace).returncode == 0)
        self.assert_no_output_tells("--to", early, done.trace)
        whole = self.scratch / "whole.gpui"
        self.with_whole_commands("merge", "-o", whole, done.trace, own.trace)
        self.assertIn(SECRET, self.with_whole_commands("report", "--json", whole))
        self.assertIn(f"neighbour {SECRET}".encode(), frames_of(whole))
        self.assert_no_output_tells(whole)

    def test_runs_that_differ_only_in_hidden_arguments_are_paired(self) -> None:
        alone, shared = self.new_folder(), self.new_folder()
        pids = [
            tuple(run([MISHAPS, "work", 1, model], folder).pid for folder in (alone, shared))
            for model in ("bert", "llama", "whisper")
        ]
        self.assertEqual(len(set(columns(report(alone), "command"))), 1)
        self.assertEqual(columns(compare(alone, shared), "baseline_pid", "pid"), pids)
