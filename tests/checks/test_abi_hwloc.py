"""Our copies of hwloc's constants and structures, and the functions we look up, fit hwloc.h."""

import re
import subprocess
import unittest
from typing import List

from tests.checks.abi_map import Layout
from tests.checks.calls_table import COMPILER
from tests.checks.test_abi_layouts import layout_conditions
from tests.harness import ROOT

HEADER = "common/system/hwloc_abi.h"
CONSTANTS = {
    "GPUI_HWLOC_PACKAGE": "HWLOC_OBJ_PACKAGE",
    "GPUI_HWLOC_CORE": "HWLOC_OBJ_CORE",
    "GPUI_HWLOC_PU": "HWLOC_OBJ_PU",
    "GPUI_HWLOC_NUMA_NODE": "HWLOC_OBJ_NUMANODE",
    "GPUI_HWLOC_BRIDGE": "HWLOC_OBJ_BRIDGE",
    "GPUI_HWLOC_PCI_DEVICE": "HWLOC_OBJ_PCI_DEVICE",
    "GPUI_HWLOC_KEEP_ALL": "HWLOC_TYPE_FILTER_KEEP_ALL",
    "GPUI_HWLOC_INCLUDE_DISALLOWED": "HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED",
    "GPUI_HWLOC_BLACKLIST": "HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST",
}
PCI = {"domain": "domain", "bus": "bus", "device": "dev"}
LAYOUTS = [
    Layout("gpui_hwloc_pci", ["union hwloc_obj_attr_u"], {
        ours: f"{kind}.{theirs}" for ours, theirs in PCI.items()
    })
    for kind in ("pcidev", "bridge.upstream.pci")
] + [
    Layout("gpui_hwloc_object", ["struct hwloc_obj"], {
        "type": "type",
        "subtype": "subtype",
        "number": "os_index",
        "name": "name",
        "memory_bytes": "total_memory",
        "pci": "attr",
        "depth": "depth",
        "index": "logical_index",
        "next_cousin": "next_cousin",
        "previous_cousin": "prev_cousin",
        "parent": "parent",
        "family[1]": "next_sibling",
        "cores": "cpuset",
        "all_cores": "complete_cpuset",
        "nodes": "nodeset",
    }),
]

# What each of hwloc's types is declared as in survey_hwloc.c.
OUR_TYPES = {
    "hwloc_topology_t": "void*",
    "hwloc_topology_t*": "void**",
    "hwloc_obj_type_t": "int",
    "enum hwloc_type_filter_e": "int",
    "hwloc_const_bitmap_t": "const void*",
}


def compile_c(source: str, *flags: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        [*COMPILER, "-std=gnu11", "-w", f"-I{ROOT}", *flags, "-x", "c", "-"],
        input=f'#include <stddef.h>\n#include <hwloc.h>\n#include "{HEADER}"\n{source}',
        capture_output=True,
        encoding="utf-8",
    )


def types(parameters: str) -> List[str]:
    text = " ".join(parameters.replace("__restrict", "").split())
    bare = [re.sub(r"\s*(\**)\s*\w+$", r"\1", part.strip()) for part in text.split(",")]
    return [OUR_TYPES.get(name, name) for name in bare]


class HwlocMap(unittest.TestCase):
    def test_names_every_constant_and_member(self) -> None:
        text = (ROOT / HEADER).read_text(encoding="utf-8")
        self.assertEqual(set(re.findall(r"(GPUI_\w+) =", text)), set(CONSTANTS))
        mapped = {field.split("[")[0] for layout in LAYOUTS for field in layout.fields}
        self.assertEqual(set(re.findall(r"(\w+)(?:\[\d+\])?;", text)), mapped)


class AbiHwloc(unittest.TestCase):
    def setUp(self) -> None:
        done = compile_c("", "-E", "-P")
        if done.returncode != 0:
            self.skipTest("no hwloc.h: install libhwloc-dev")
        self.declarations = done.stdout

    def test_constants_and_structures(self) -> None:
        conditions = [f"(int){ours} == (int){real}" for ours, real in CONSTANTS.items()]
        for layout in LAYOUTS:
            conditions += layout_conditions(layout, layout.theirs[0])
        source = "".join(f'_Static_assert({each}, "{each}");\n' for each in conditions)
        done = compile_c(source, "-fsyntax-only")
        self.assertEqual(done.returncode, 0, "\n" + done.stderr)

    def test_functions(self) -> None:
        source = (ROOT / "common/system/survey_hwloc.c").read_text(encoding="utf-8")
        pointers = dict(re.findall(r"\(\*(\w+)\)\((.*?)\);", source))
        bindings = re.findall(r'GPUI_BIND\(hwloc->(\w+), library,\s+"(\w+)"', source)
        self.assertEqual({pointer for pointer, _ in bindings}, set(pointers))
        self.assertTrue(bindings)
        for pointer, name in bindings:
            with self.subTest(name):
                real = re.findall(rf"\n \w+ {name}\s*\(([^()]*)\)", self.declarations)
                self.assertEqual([types(each) for each in real], [types(pointers[pointer])])
