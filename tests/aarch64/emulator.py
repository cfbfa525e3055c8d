"""Starts aarch64 programs under qemu-user, with no help from the kernel's binfmt_misc."""

import os
import unittest
from typing import Any, Callable, Dict, List, Tuple

from tests.harness import TRACED_BUILD

QEMU = os.environ.get("GPUI_TEST_QEMU", "")
GAPS = TRACED_BUILD / "tests/aarch64/qemu_gaps.so"
ELF_MACHINE = slice(18, 20)
AARCH64 = (183).to_bytes(2, "little")


def skip(reason: str) -> Callable[[Any], Any]:
    """Marks a test that qemu cannot run."""
    return unittest.skipIf(QEMU, reason)


def is_aarch64(word: str) -> bool:
    if not os.path.isfile(word):
        return False
    with open(word, "rb") as file:
        return file.read(ELF_MACHINE.stop)[ELF_MACHINE] == AARCH64


def emulated(command: List[str], variables: Dict[str, str]) -> Tuple[List[str], Dict[str, str]]:
    """Puts qemu before the aarch64 program, which may follow a native one such as taskset."""
    at = next(index for index, word in enumerate(command) if is_aarch64(word))
    outer = dict(variables)
    outer["QEMU_SET_ENV"] = f"LD_PRELOAD={outer.pop('LD_PRELOAD', '')}:{GAPS}"
    outer["GPUI_TEST_QEMU"] = QEMU
    # The slice allocator of GLib before 2.76 can leave a forked qemu locked.
    outer["G_SLICE"] = "always-malloc"
    return [*command[:at], QEMU, *command[at:]], outer
