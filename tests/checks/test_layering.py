"""Includes point down the list of layers and on to common/, never up or across."""

import os
import re
import unittest
from pathlib import PurePosixPath
from typing import Iterator, Tuple

from tests.harness import ROOT

LAYERS = {
    "libgpuinterpose": ["hooks", "lifetime", "sources", "recorder"],
    "tools": ["cli", "output", "analysis", "trace"],
}
SOURCE_FOLDERS = ["common", *LAYERS, "examples"]
SOURCE_SUFFIXES = {".c", ".h", ".def", ".cu", ".cpp"}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def may_include(source: str, target: str) -> bool:
    top, layer = PurePosixPath(source).parts[:2]
    target_top, target_layer = PurePosixPath(target).parts[:2]
    if top not in LAYERS:
        return target_top in (top, "common")
    layers = LAYERS[top]
    if layer not in layers:
        return False
    allowed = layers[layers.index(layer):]
    return target_top == "common" or (target_top == top and target_layer in allowed)


def project_includes() -> Iterator[Tuple[str, str]]:
    """Each file outside tests/ with each project file that it includes, however that is spelt."""
    for folder in SOURCE_FOLDERS:
        for source in sorted((ROOT / folder).rglob("*")):
            if source.suffix not in SOURCE_SUFFIXES:
                continue
            for name in INCLUDE.findall(source.read_text(encoding="utf-8")):
                for target in (source.parent / name, ROOT / name):
                    if target.is_file():
                        yield os.path.relpath(source, ROOT), os.path.relpath(target, ROOT)
                        break


class Layering(unittest.TestCase):
    def test_includes_point_down(self) -> None:
        includes = list(project_includes())
        self.assertIn(("common/format/codec.c", "common/format/codec.h"), includes)
        self.assertEqual([pair for pair in includes if not may_include(*pair)], [])

    def test_the_rule_refuses_every_wrong_direction(self) -> None:
        for source, target in [
            ("tools/trace/a.c", "tools/analysis/b.h"),
            ("tools/analysis/causes/a.c", "tools/output/b.h"),
            ("tools/cli/a.c", "libgpuinterpose/recorder/b.h"),
            ("tools/unlisted/a.c", "tools/trace/b.h"),
            ("libgpuinterpose/recorder/a.c", "libgpuinterpose/sources/b.h"),
            ("libgpuinterpose/hooks/a.c", "tools/trace/b.h"),
            ("libgpuinterpose/hooks/a.c", "tests/sim/b.h"),
            ("common/system/a.c", "tools/trace/b.h"),
            ("examples/a.cu", "tests/sim/b.h"),
        ]:
            with self.subTest(source=source, target=target):
                self.assertFalse(may_include(source, target))
