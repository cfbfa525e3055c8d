"""An output destroys nothing, and appears whatever becomes of stdout."""

import contextlib
import gzip
import os
import shutil
import sqlite3
import subprocess
from pathlib import Path
from typing import List

from tests.harness import TOOL, Argument, ScratchTest, report, tool

HERE = Path(__file__).parent
SMALL = HERE / "formats/trace-1.gpui"
ALONE = HERE / "gpu-20us/alone.gpui"
SHARED = HERE / "gpu-20us/shared.gpui"
PAGE: List[Argument] = ["report", SMALL, "--html"]
COMPARISON: List[Argument] = ["compare", ALONE, SHARED, "--json", "--html"]
MERGE: List[Argument] = ["merge", SMALL, "-o"]
EXPORTS: List[List[Argument]] = [
    ["export", SMALL, "-f", form, "-o"] for form in ("perfetto", "sqlite", "csv", "folded")
]


class Outputs(ScratchTest):
    def setUp(self) -> None:
        super().setUp()
        self.file = self.scratch / "out"
        self.metrics: List[Argument] = ["top", "--once", self.scratch, "--prometheus"]
        self.writers = [PAGE, MERGE, *EXPORTS, self.metrics]

    def write(self, *arguments: Argument) -> None:
        done = tool(*arguments)
        self.assertEqual(done.returncode, 0, done.stderr)

    def assert_kept(self, path: Path, reason: str, *arguments: Argument) -> None:
        before = path.read_bytes()
        done = tool(*arguments)
        self.assertEqual((done.returncode, done.stdout), (2, ""), arguments)
        self.assertRegex(done.stderr, f"will not replace {path}: .*{reason}")
        self.assertTrue(path.read_bytes() == before)

    def test_the_users_own_file_needs_force(self) -> None:
        for writer in [*self.writers, COMPARISON]:
            self.file.write_text("import torch\n")
            self.assert_kept(self.file, "--force", *writer, self.file)
            self.write(*writer, self.file, "--force")
            self.assertNotEqual(self.file.read_bytes(), b"import torch\n")

    def test_files_that_only_resemble_an_output(self) -> None:
        for content in [
            b"<!DOCTYPE html>\n<title>notes</title>\n", b'{"traceEvents":[]}', b"host,pid\n",
            gzip.compress(b"data"), b"\x1f\x8b\x08", b"\0" * 64, b"\n", b"pid 4 was slow\n",
        ]:
            self.file.write_bytes(content)
            self.assert_kept(self.file, "not a page or an export", *PAGE, self.file)

    def test_an_earlier_output_is_replaced_and_keeps_its_mode(self) -> None:
        for writer in self.writers:
            self.file.unlink(missing_ok=True)
            self.file.touch()
            for mode in (0o600, 0o664):
                self.file.chmod(mode)
                self.write(*writer, self.file)
                self.assertEqual(self.file.stat().st_mode & 0o777, mode, writer)
            self.file.chmod(0o400)
            self.assert_kept(self.file, "read-only", *writer, self.file)
            self.write(*writer, self.file, "--force")
            self.assertEqual(self.file.stat().st_mode & 0o777, 0o400)

    def test_capitals_in_a_format_and_a_suffix(self) -> None:
        packed = self.scratch / "X.CSV.GZ"
        for _ in range(2):
            self.write("export", "-f", "CSV", SMALL, "-o", packed)
        self.assertTrue(gzip.decompress(packed.read_bytes()).startswith(b"host,pid,"))

    def test_a_database_that_the_user_has_changed(self) -> None:
        self.write(*EXPORTS[1], self.file)
        with contextlib.closing(sqlite3.connect(self.file)) as database:
            database.execute("CREATE TABLE notes (text)")
        self.assert_kept(self.file, "--force", *EXPORTS[1], self.file)

    def test_no_rank_is_written_if_one_is_in_the_way(self) -> None:
        export: List[Argument] = ["export", "-f", "hta", SHARED, "-o", self.file]
        self.write(*export)
        self.write(*export)
        (self.file / "rank-1.json").write_text('{"schemaVersion": 1, "traceEvents": []}')
        self.assert_kept(self.file / "rank-1.json", "--force", *export)
        self.assertTrue((self.file / "rank-0.json").exists())

    def test_a_forgotten_name_after_merge(self) -> None:
        days = [Path(shutil.copy(source, self.scratch)) for source in (ALONE, SHARED, SMALL)]
        self.assert_kept(days[0], "this merge lacks", "merge", "-o", *days)
        self.assert_kept(days[0], "one of the inputs", "merge", "--force", "-o", days[0], *days)

    def test_a_merged_file_gives_way_only_to_one_with_all_of_it(self) -> None:
        merge: List[Argument] = ["merge", SHARED, "-o", self.file]
        self.write(*merge, "--from", 0.5)
        self.assert_kept(self.file, "this merge lacks", *merge, "--to", 0.5)
        self.write(*merge)
        self.assert_kept(self.file, "this merge lacks", *merge, "--from", 0.5)
        self.assert_kept(self.file, "this merge lacks", *merge, "--pid", report(SHARED)[0]["pid"])
        self.write(*merge, ALONE)
        self.assertEqual(len(report(self.file)), 3)

    def test_a_file_is_written_when_nobody_reads_the_text(self) -> None:
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for call in [PAGE, COMPARISON, MERGE, EXPORTS[2]]:
            self.file.unlink(missing_ok=True)
            status = subprocess.call(list(map(str, [TOOL, *call, self.file])), stdout=writer,
                                     stderr=writer)
            self.assertEqual((status, self.file.exists()), (0, True), call)

    def test_no_warning_enters_a_file_when_stderr_is_closed(self) -> None:
        content = bytearray((HERE / "gpu-1ms/shared.gpui").read_bytes())
        content[len(content) // 4] ^= 0xff
        damaged = self.scratch / "damaged.gpui"
        damaged.write_bytes(content)
        expected = tool("export", "-f", "csv", "-o", "-", damaged)
        self.assertIn("damaged;", expected.stderr)
        subprocess.run(["sh", "-c", '"$@" 2>&-', "-", TOOL, "export", "-f", "csv", "-o", self.file,
                        damaged], check=True)
        self.assertTrue(self.file.read_text("utf-8") == expected.stdout)
