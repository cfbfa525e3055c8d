"""The driver's and CUPTI's functions that we call through pointers take what they are given."""

import re
from typing import Dict

from tests.checks.cuda_headers import HeaderTest, declarations
from tests.checks.test_abi_sim import count
from tests.harness import ROOT

# Names that older toolkits lack, and that the library does without.
NEWER = {
    "cuCtxGetDevice_v2",
    "cuFuncGetName",
    "cuFuncGetParamInfo",
    "cuKernelGetName",
    "cuKernelGetParamInfo",
}


def our_functions() -> Dict[str, str]:
    """The parameters of the pointer to which each name is bound."""
    found = {}
    for path in [*ROOT.glob("common/system/*.c"), *ROOT.glob("libgpuinterpose/*/*.c")]:
        source = path.read_text(encoding="utf-8")
        pointers = dict(re.findall(r"\(\*(\w+)\)\((.*?)\)(?: = NULL)?;", source, re.DOTALL))
        for shape, parameters in re.findall(r"typedef int (\w+)\((.*?)\);", source, re.DOTALL):
            pointers.update(dict.fromkeys(re.findall(rf"{shape} \*(\w+)", source), parameters))
        for pointer, name in re.findall(r'GPUI_BIND\((?:\w+\.)?(\w+), \w+,\s+"(cu\w+)"', source):
            found[name] = pointers[pointer]
    return found


class AbiBindings(HeaderTest):
    def test_names_and_numbers_of_parameters(self) -> None:
        text = declarations()
        real = {
            name: count(parameters)
            for name, parameters in re.findall(r"result\s+(cu\w+)\s*\(([^()]*)\)", text, re.I)
        }
        # cuda.h hides the older versions of a function; CUPTI still lists their parameters.
        for name, body in re.findall(r"struct (cu\w+)_params_st\s*\{(.*?)\}", text, re.DOTALL):
            real.setdefault(name, body.count(";"))
        ours = our_functions()
        self.assertGreater(len(ours), 20)
        for name in sorted(set(ours) - (NEWER - set(real))):
            with self.subTest(name):
                self.assertEqual(count(ours[name]), real[name])
