"""Runs programs over the simulated driver with the library preloaded, and reads their traces."""

import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Dict, List, Optional, Sequence

from tests import harness
from tests.aarch64 import emulator
from tests.harness import (
    ASAN_RUNTIME, BUILD, LIBRARY, TIMEOUT_SECONDS, TRACED_BUILD, Argument, Json,
)

PROGRAMS = TRACED_BUILD / "tests/e2e"
SOURCES = harness.ROOT / "tests/e2e/programs"
CALLS = PROGRAMS / "calls"
LIFETIME = PROGRAMS / "lifetime"
LOOKUPS = PROGRAMS / "lookups"
JOB = TRACED_BUILD / "tests/sim/job"
CUDA_PATH = f"{TRACED_BUILD}/tests/sim/driver:{TRACED_BUILD}/tests/sim/cupti"
SHORT_JOB: List[Argument] = [JOB, "--steps", 20, "--kernels", 4]

LEGACY_STREAM = 1
PER_THREAD_STREAM = 2
UUIDS = ["GPU-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadaeaf", "GPU-b0b1b2b3-b4b5-b6b7-b8b9-babbbcbdbebf"]
MS = 1000000
# The tests may themselves run under a launcher.
PLACING_VARIABLES = ("SLURM_", "OMPI_COMM_", "PMI_", "TORCHELASTIC_", "RANK", "WORLD_SIZE")

Command = Sequence[Argument]
Settings = Dict[str, Optional[Argument]]


def preload(*libraries: Path) -> str:
    return ":".join(filter(None, [ASAN_RUNTIME, *map(str, libraries)]))


def environment(settings: Settings) -> Dict[str, str]:
    """That of a traced program. A setting of None removes the variable."""
    inherited = harness.clean_environment().items()
    merged: Settings = {
        **{name: value for name, value in inherited if not name.startswith(PLACING_VARIABLES)},
        "LD_LIBRARY_PATH": f"{CUDA_PATH}:{TRACED_BUILD}/tests/sim/nvml",
        "LD_PRELOAD": preload(LIBRARY),
        "CUDA_VISIBLE_DEVICES": None,
        "SIM_BLOCKING_SYNC": 1,
        "GPUI_OPENING": 1000,  # so that a slow machine records the same calls
        # The library never frees what its threads may still use.
        "ASAN_OPTIONS": "detect_leaks=0",
        **settings,
    }
    return {name: str(value) for name, value in merged.items() if value is not None}


def event_lines(path: Path, is_live: bool = False) -> List[bytes]:
    done = subprocess.run(
        [BUILD / "tests/e2e/print_events", path],
        env=harness.clean_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL if is_live else None,
        check=not is_live,
        timeout=TIMEOUT_SECONDS,
    )
    return done.stdout.splitlines()


def events(path: Path, is_live: bool = False, **wanted: Any) -> List[Json]:
    lines = event_lines(path, is_live)
    for key, value in wanted.items():
        if type(value) is int:  # far quicker than parsing the line
            part = f'"{key}": {value}'.encode()
            lines = [line for line in lines if part in line]
    return select(json.loads(b"[%s]" % b",".join(lines)), **wanted)


def select(rows: List[Json], **wanted: Any) -> List[Json]:
    return [row for row in rows if all(row.get(key) == value for key, value in wanted.items())]


def one(rows: List[Json], **wanted: Any) -> Json:
    found = select(rows, **wanted)
    if len(found) != 1:
        raise AssertionError(f"{len(found)} rows, not one, have {wanted}: {(found or rows)[:10]}")
    return found[0]


def columns(rows: List[Json], *keys: str) -> List[Any]:
    """For each row, its value under one key, or the tuple of its values under several."""
    return [tuple(row[key] for key in keys) if len(keys) > 1 else row[keys[0]] for row in rows]


def note(answer: Json, cause: str) -> str:
    return str(one(answer["notes"], cause=cause)["evidence"])


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("the awaited state never came")
        time.sleep(0.02)


@dataclass
class Run:
    """A program that has ended."""

    pid: int
    stdout: str
    stderr: str
    folder: Path

    @property
    def facts(self) -> Dict[str, int]:
        return {name: int(value) for name, value in map(str.split, self.stdout.splitlines())}

    @property
    def account(self) -> Json:
        """What the simulated job says of itself."""
        return dict(json.loads(self.stdout))

    @property
    def trace(self) -> Path:
        (path,) = self.folder.glob(f"*.{self.pid}.gpui")
        return path

    def events(self, **wanted: Any) -> List[Json]:
        return events(self.folder, **wanted)

    def calls(self) -> List[Json]:
        return [event for event in self.events() if "api" in event]

    def report(self, *options: Argument) -> Json:
        return one(harness.report(*options, self.folder), pid=self.pid)


class Started:
    """A program under way. Leaving its `with` block ends it."""

    def __init__(self, command: Command, folder: Path, settings: Settings) -> None:
        self.folder = folder
        words, variables = list(map(str, command)), environment({"GPUI_DIR": folder, **settings})
        if emulator.QEMU:
            words, variables = emulator.emulated(words, variables)
        self.process = subprocess.Popen(
            words,
            env=variables,
            cwd=folder.parent,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self.pid = self.process.pid

    def __enter__(self) -> "Started":
        return self

    def __exit__(self, *unused: object) -> None:
        with self.process:
            self.process.kill()

    def wait_for_report(self, condition: Callable[[Json], object]) -> None:
        def holds() -> bool:
            done = harness.tool("report", "--json", self.folder)
            processes = json.loads(done.stdout)["processes"] if done.returncode == 0 else []
            return any(map(condition, select(processes, pid=self.pid)))

        wait_until(holds)

    def finish(self, status: int = 0) -> Run:
        stdout, stderr = self.process.communicate(timeout=TIMEOUT_SECONDS)
        if self.process.returncode != status:
            raise AssertionError(f"status {self.process.returncode}, not {status}: {stderr}")
        return Run(self.pid, stdout, stderr, self.folder)


def run(command: Command, folder: Path, status: int = 0, **settings: Optional[Argument]) -> Run:
    with Started(command, folder, settings) as started:
        return started.finish(status)


class TraceTest(harness.ScratchTest):
    """A test that traces programs, each into a new folder below its scratch folder."""

    maxDiff = None

    def setUp(self) -> None:
        super().setUp()
        self.folders = 0

    @classmethod
    def class_folder(cls) -> Path:
        folder = tempfile.TemporaryDirectory(prefix="gpui-test-")
        cls.addClassCleanup(folder.cleanup)
        return Path(folder.name)

    def new_folder(self) -> Path:
        self.folders += 1
        return self.scratch / f"traces-{self.folders}"

    def traced(self, *command: Argument, status: int = 0, **settings: Optional[Argument]) -> Run:
        return run(command, self.new_folder(), status, **settings)

    def untraced(self, *command: Argument, **settings: Optional[Argument]) -> Run:
        return run(command, self.new_folder(), 0, LD_PRELOAD=preload(), **settings)

    def assert_fields(self, row: Json, **expected: Any) -> None:
        self.assertEqual({key: row[key] for key in expected}, expected)

    def assert_same_answer(self, first: List[Json], second: List[Json]) -> None:
        self.assertEqual(harness.without_advice(first), harness.without_advice(second))

    def assert_one_line(self, text: str, *parts: Argument) -> None:
        self.assertRegex(text, r"\Agpuinterpose: [^\n]+\n\Z")
        for part in parts:
            self.assertIn(str(part), text)

    def assert_refused(self, arguments: Command, *parts: Argument) -> None:
        """The tool ends with status 2, no result, and one line that holds the parts."""
        done = harness.tool(*arguments)
        self.assertEqual((done.returncode, done.stdout), (2, ""), done.stderr)
        self.assert_one_line(done.stderr, *parts)

    def text_of(self, *arguments: Argument) -> str:
        """The tool's result, which must fit a terminal and be safe on one."""
        done = harness.tool(*arguments)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        for line in done.stdout.split("\n"):
            self.assertLessEqual(harness.columns_of(line), 100, line)
            self.assertNotRegex(line, r"[\x00-\x1f\x7f-\x9f]")
        return done.stdout
