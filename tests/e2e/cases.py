"""What the tests of the users' cases share: the programs, the machines, and how to read answers."""

import os
from typing import List

from tests.e2e.support import Settings, TraceTest, columns, one
from tests.harness import TRACED_BUILD, Argument, Json, prefers_quiet

CASES = TRACED_BUILD / "tests/cases"
SIM_HOST = TRACED_BUILD / "tests/sim/host.so"
CORES = sorted(os.sched_getaffinity(0))
UNREAL_CORE = os.sysconf("SC_NPROCESSORS_CONF")

# Two GPUs at each of two sockets. Only those of one socket reach each other.
TWO_SOCKETS: Settings = {
    "SIM_NVML_BUSY": 0,
    "HWLOC_SYNTHETIC": "package:2 [numa(memory=8GB)] core:4 pu:1",
    "SIM_GPUS": 4,
    "SIM_GPU_NODES": "0,0,1,1",
    "SIM_GPU_CORES": "0-3/0-3/4-7/4-7",
    "SIM_GPU_SWITCHES": "0,0,1,2",
    "SIM_PEERS": "0-1,2-3",
}
# Really moving the data would take the host's time, which a GPU's copy does not.
LITTLE_MOVED: Settings = {"SIM_MOVED_BYTES": 4096}


def causes(answer: Json) -> List[str]:
    """Of its findings and its notes."""
    return columns(answer["findings"] + answer["notes"], "cause")


def lost(answer: Json, *wanted: str) -> float:
    """The seconds of a step that go to these causes."""
    findings = [finding for finding in answer["findings"] if finding["cause"] in wanted]
    return float(sum(columns(findings, "seconds_per_step")))


def remark(answer: Json, cause: str) -> Json:
    """The finding or the note. A busy machine's noise may turn a small finding into a note."""
    return one(answer["findings"] + answer["notes"], cause=cause)


@prefers_quiet
class CaseTest(TraceTest):
    def prose_of(self, *arguments: Argument) -> str:
        """The tool's text, with single spaces for its line breaks and columns."""
        return " ".join(self.text_of(*arguments).split())

    def assert_says(self, text: str, *parts: str) -> None:
        for part in parts:
            self.assertIn(part, text)

    def assert_near(self, value: float, truth: float, share: float = 0.05) -> None:
        self.assertAlmostEqual(value, truth, delta=share * truth)

    def assert_between(self, value: float, least: float, most: float) -> None:
        self.assertTrue(least <= value <= most, f"{value} is not from {least} to {most}")
