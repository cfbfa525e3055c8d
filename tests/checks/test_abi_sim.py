"""The simulation's declarations agree with the real headers, so that it tests what CUDA does."""

import re
from typing import List

from tests.checks.cuda_headers import HeaderTest, compile_c, declarations
from tests.checks.test_abi_calls import read_prototypes
from tests.harness import ROOT

SIM = ROOT / "tests/sim"
NVIDIA_NAME = re.compile(r"\b(?=CU|NVML_|cupti[A-Z])")


def read(*names: str) -> str:
    text = "".join((SIM / name).read_text(encoding="utf-8") for name in names)
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def our_types() -> str:
    """The enums and typedefs of the simulation's headers."""
    text = read("cuda_api.h", "cupti_api.h", "nvml_api.h")
    return "\n".join(re.findall(r"^(?:typedef|enum)[^{;]*(?:\{.*?\}[^;]*)?;", text, re.S | re.M))


def count(parameters: str) -> int:
    return 0 if parameters.strip() == "void" else parameters.count(",") + 1


class AbiSim(HeaderTest):
    def assert_hold(self, conditions: List[str]) -> None:
        """Our names go by sim_NAME in them."""
        self.assertGreater(len(conditions), 50)
        source = NVIDIA_NAME.sub("sim_", our_types()) + "\n" + "".join(conditions)
        done = compile_c(source, "-fsyntax-only")
        self.assertEqual(done.returncode, 0, "\n" + done.stderr)

    def test_constants(self) -> None:
        """Those that this toolkit lacks are passed over."""
        macros = compile_c("", "-E", "-dM").stdout
        real = set(re.findall(r"\w+", declarations() + macros))
        self.assert_hold([
            f'_Static_assert((int)sim_{name} == (int){name}, "{name}");\n'
            for name in re.findall(r"(\w+) = ", our_types())
            if name in real
        ])

    def test_structures(self) -> None:
        real = set(re.findall(r"(\w+)\s*;", declarations()))
        conditions = []
        for body, name in re.findall(r"typedef struct \{(.*?)\} (\w+);", our_types(), re.S):
            if name not in real:
                continue
            checks = [f"sizeof(sim_{name}) == sizeof({name})"] + [
                f"offsetof(sim_{name}, {member}) == offsetof({name}, {member})"
                for member in re.findall(r"(\w+)(?:\[\d+\])?[,;]", body)
                if not member.startswith(("unused", "reserved", "pad"))
            ]
            conditions += [f'_Static_assert({check}, "{check}");\n' for check in checks]
        self.assert_hold(conditions)

    def test_driver_calls_take_as_many_arguments(self) -> None:
        real = read_prototypes()
        row = r"^(?:CALL|TWIN)\((\w+),\s*(\w*),[^(]*\((.*?)\)"
        ours = {
            base + suffix: count(parameters)
            for base, suffix, parameters in re.findall(row, read("cuda_calls.def"), re.S | re.M)
            if base + suffix in real
        }
        self.assertGreater(len(ours), 50)
        self.assertEqual(ours, {name: len(real[name]) for name in ours})

    def test_nvml_calls_take_as_many_arguments(self) -> None:
        real = dict(re.findall(r"\b(nvml[A-Z]\w+)\s*\(([^()]*)\)\s*;", declarations()))
        if not real:
            self.skipTest("no nvml.h, so nothing of NVML was checked")
        rows = re.findall(r"EXPORT\((\w+),(.*?)\)", read("nvml/nvml.c", "nvml/topology.c"), re.S)
        ours = {name: count(parameters) for name, parameters in rows if name in real}
        self.assertGreater(len(ours), 15)
        self.assertEqual(ours, {name: count(real[name]) for name in ours})
