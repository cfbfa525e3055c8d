"""The library's own copies of NVIDIA's constants and structures agree with the real headers."""

import re
import unittest
from typing import Dict, Iterator, List, Set, Tuple

from tests.checks.abi_map import CONSTANTS, LAYOUTS, OUR_OWN, SINCE, Layout
from tests.checks.cuda_headers import HeaderTest, compile_c, declarations
from tests.harness import ROOT

OUR_HEADERS = [
    "common/system/cuda_abi.h",
    "libgpuinterpose/cupti/cupti_abi.h",
    "common/system/nvml_abi.h",
]
SAMPLES = "common/format/samples.h"
MEMBER = re.compile(r"(\w+) \**(\w+)(?:\[\d+\])?;")


def our_text() -> str:
    text = "".join((ROOT / name).read_text(encoding="utf-8") for name in OUR_HEADERS)
    samples = (ROOT / SAMPLES).read_text(encoding="utf-8")
    (reasons,) = re.findall(r"enum gpui_clock_reason \{.*?\};", samples, re.DOTALL)
    return re.sub(r"//.*", "", text + reasons)


def our_structures() -> Dict[str, Dict[str, str]]:
    """The type of each member of each structure."""
    return {
        name: {member: kind for kind, member in MEMBER.findall(body)}
        for name, body in re.findall(r"struct (\w+) \{(.*?)\};", our_text(), re.DOTALL)
    }


def assertion(condition: str, their_name: str) -> str:
    exists = SINCE.get(their_name, "NVML_API_VERSION" if "nvml" in their_name.lower() else "1")
    return f'#if {exists}\n_Static_assert({condition}, "{condition}");\n#endif\n'


def layout_conditions(layout: Layout, theirs: str) -> Iterator[str]:
    ours = f"struct {layout.ours}"
    if layout.whole:
        yield f"sizeof({ours}) == sizeof({theirs})"
    for our_field, their_field in layout.fields.items():
        yield f"offsetof({ours}, {our_field}) == offsetof({theirs}, {their_field})"
        yield f"sizeof((({ours} *)0)->{our_field}) == sizeof((({theirs} *)0)->{their_field})"


class AbiMap(unittest.TestCase):
    """Nothing can be added to our headers and go unchecked."""

    def test_names_every_constant(self) -> None:
        enums = "".join(re.findall(r"enum[^{;]*\{(.*?)\}", our_text(), re.DOTALL))
        self.assertEqual(set(re.findall(r"GPUI_\w+", enums)), set(CONSTANTS) | OUR_OWN)

    def test_names_every_member(self) -> None:
        structures = our_structures()
        mapped: Set[Tuple[str, str]] = set()
        for layout in LAYOUTS:
            for path in layout.fields:
                structure = layout.ours
                for member in re.sub(r"\[\d+\]", "", path).split("."):
                    mapped.add((structure, member))
                    structure = structures[structure][member]
        self.assertEqual({(name, member) for name in structures for member in structures[name]},
                         mapped)


class AbiLayouts(HeaderTest):
    def assert_compiles(self, assertions: List[str]) -> None:
        includes = [f'#include "{name}"\n' for name in [*OUR_HEADERS, SAMPLES]]
        done = compile_c("".join(includes + assertions), "-fsyntax-only")
        self.assertEqual(done.returncode, 0, "\n" + done.stderr)

    def test_constants(self) -> None:
        self.assert_compiles(
            [assertion(f"(int){ours} == (int){real}", real) for ours, real in CONSTANTS.items()]
        )

    def test_names_of_results(self) -> None:
        source = (ROOT / "tools/output/results.c").read_text(encoding="utf-8")
        rows = re.findall(r'\{(\d+), "(\w+)"\}', source)
        self.assertEqual(len(rows), source.count('"CUDA_ERROR_'))
        self.assertGreater(len(rows), 20)
        self.assert_compiles([assertion(f"{name} == {number}", name) for number, name in rows])

    def test_structures(self) -> None:
        declared = set(re.findall(r"(\w+)\s*;", declarations()))
        assertions = []
        for layout in LAYOUTS:
            # With no version declared, the compiler gets to say so, unless SINCE excuses it.
            for theirs in [name for name in layout.theirs if name in declared] or layout.theirs:
                assertions += [assertion(c, theirs) for c in layout_conditions(layout, theirs)]
        self.assert_compiles(assertions)

    def test_the_newest_version_of_each_record_is_among_those_checked(self) -> None:
        checked = {name for layout in LAYOUTS for name in layout.theirs}
        for family in {name.rstrip("0123456789") for name in checked if "Activity" in name}:
            versions = re.findall(rf"\}}\s*{family}(\d*)\s*;", declarations())
            if versions or family not in SINCE:
                self.assertIn(family + max(versions, key=lambda number: int(number or 0)), checked)
