"""What the library declares of NVTX is what the real headers do."""

import re

from tests.checks.cuda_headers import HeaderTest, compile_c, include_folders
from tests.harness import ROOT

ABI = "libgpuinterpose/hooks/nvtx_abi.h"
CORE = "NVTX_CBID_CORE_Range"
DOMAIN = "NVTX_CBID_CORE2_Domain"
CONSTANTS = {
    "CALLBACKS_TABLE": "NVTX_ETID_CALLBACKS",
    "NO_DEPTH": "NVTX_NO_PUSH_POP_TRACKING",
    "CORE": "NVTX_CB_MODULE_CORE",
    "DOMAINS": "NVTX_CB_MODULE_CORE2",
    **{
        f"{verb}_{form}".upper(): CORE + verb + form
        for verb in ("Start", "Push")
        for form in ("Ex", "A", "W")
    },
    "END": CORE + "End",
    "POP": CORE + "Pop",
    "DOMAIN_START": DOMAIN + "RangeStartEx",
    "DOMAIN_END": DOMAIN + "RangeEnd",
    "DOMAIN_PUSH": DOMAIN + "RangePushEx",
    "DOMAIN_POP": DOMAIN + "RangePop",
    "REGISTER_A": DOMAIN + "RegisterStringA",
    "REGISTER_W": DOMAIN + "RegisterStringW",
    "CREATE_DOMAIN_A": DOMAIN + "CreateA",
    "CREATE_DOMAIN_W": DOMAIN + "CreateW",
    "NARROW": "NVTX_MESSAGE_TYPE_ASCII",
    "WIDE": "NVTX_MESSAGE_TYPE_UNICODE",
    "REGISTERED": "NVTX_MESSAGE_TYPE_REGISTERED",
}
STRUCTURES = {
    ("struct gpui_nvtx_attributes", "nvtxEventAttributes_t"): {
        "version": "version", "size": "size", "message_type": "messageType", "message": "message",
    },
    ("struct gpui_nvtx_callbacks", "NvtxExportTableCallbacks"): {
        "size": "struct_size", "get_slots": "GetModuleFunctionTable",
    },
}


class AbiNvtx(HeaderTest):
    def test_constants_and_layouts(self) -> None:
        if not any((folder / "nvtx3").is_dir() for folder in include_folders()):
            self.skipTest("no nvtx3/nvToolsExt.h, so nothing of NVTX was checked")
        declared = re.findall(r"GPUI_NVTX_(\w+) =", (ROOT / ABI).read_text("utf-8"))
        self.assertEqual(set(declared), set(CONSTANTS))
        claims = [f"(int)GPUI_NVTX_{ours} == (int){real}" for ours, real in CONSTANTS.items()]
        for (ours, real), members in STRUCTURES.items():
            claims.append(f"sizeof({ours}) == sizeof({real})")
            for our, their in members.items():
                claims.append(f"offsetof({ours}, {our}) == offsetof({real}, {their})")
                claims.append(f"sizeof((({ours} *)0)->{our}) == sizeof((({real} *)0)->{their})")
        source = f'#include <nvtx3/nvToolsExt.h>\n#include "{ABI}"\n'
        source += "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
        done = compile_c(source, "-fsyntax-only")
        self.assertEqual(done.returncode, 0, done.stderr)
