"""Transfers that a program hides from itself, against its own timing of them."""

from pathlib import Path

from tests.gpu.staging import StagedTest
from tests.gpu.support import compile_program, start


class Transfers(StagedTest):
    program: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.program = compile_program("transfers.cu", cls.class_folder())

    def stage(self, scene: str, *ways: str) -> None:
        for way in ways:
            self.collect(way, start([self.program, scene, way], self.scratch / way))

    def test_pageable_against_pinned(self) -> None:
        self.stage("copy", "pinned", "pageable")
        self.check("pageable_against_pinned")

    def test_pageable_beside_pinned(self) -> None:
        self.stage("copy", "both")
        self.check("pageable_beside_pinned")

    def test_streams_waited(self) -> None:
        self.stage("streams", "synced", "events")
        self.check("streams_waited")

    def test_streams_unwaited(self) -> None:
        self.stage("streams", "first-free", "first-exit")
        self.check("streams_unwaited")

    def test_failed_copy(self) -> None:
        self.stage("streams", "failing")
        self.check("failed_copy")

    def test_overlap(self) -> None:
        self.stage("overlap", "all")
        self.check("overlap")

    def test_mapped_reread(self) -> None:
        self.stage("reread", "device", "mapped")
        self.check("mapped_against_device", copy_wins=True)

    def test_mapped_reread_in_one_run(self) -> None:
        self.stage("reread", "both")
        self.check("mapped_beside_device", copy_wins=True)

    def test_mapped_skim(self) -> None:
        self.stage("skim", "device", "mapped")
        self.check("mapped_against_device", copy_wins=False)

    def test_mapped_skim_in_one_run(self) -> None:
        self.stage("skim", "both")
        self.check("mapped_beside_device", copy_wins=False)

    def test_managed(self) -> None:
        self.stage("managed", "resident", "turns", "prefetched")
        self.check("managed")
