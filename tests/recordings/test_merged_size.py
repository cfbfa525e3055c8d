"""Merging recordings from a real GPU loses nothing, and keeps a launch to a few bytes."""

from pathlib import Path
from typing import Dict, List, Tuple

from tests import trace_format
from tests.harness import ScratchTest, plain_only, report, tool

HERE = Path(__file__).parent


def records_of(path: Path) -> List[Tuple[int, Dict[int, int]]]:
    return [
        (record.kind, {field: value for field, value in record.fields.items() if value})
        for chunk in trace_format.merged_chunks(path.read_bytes())
        for record in chunk.records
    ]


class MergedSize(ScratchTest):
    def merged_again(self, name: str) -> Path:
        merged = self.scratch / "again.gpui"
        self.assertEqual(tool("merge", "--force", HERE / name, "-o", merged).returncode, 0)
        return merged

    @plain_only
    def test_bytes_a_launch_with_all_else_in_the_file(self) -> None:
        for name, most in (("gpu-light/alone.gpui", 8), ("gpu-20us/shared.gpui", 14),
                           ("caffe-twins/shared.gpui", 14),
                           ("staged/healthy-resnet/healthy.gpui", 14),
                           ("accuracy/torch-gpu-torch/shared.gpui", 14)):
            with self.subTest(name):
                merged = self.merged_again(name)
                processes = report(merged)
                self.assertEqual(processes, report(HERE / name))
                launches = sum(process["calls"]["launch"] for process in processes)
                self.assertLess(merged.stat().st_size / launches, most)

    def test_the_documented_format_gives_every_field_back(self) -> None:
        for name in ("formats/merged-1.gpui", "staged/ddp-late/late.gpui"):
            with self.subTest(name):
                merged = self.merged_again(name)
                self.assertIn(b"PACK", merged.read_bytes())
                self.assertTrue(records_of(merged) == records_of(HERE / name))
