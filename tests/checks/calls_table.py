"""The rows of common/format/calls.def, as the preprocessor expands them."""

import os
import re
import shlex
import subprocess
from typing import Dict, List, NamedTuple

from tests.harness import ROOT

COMPILER = shlex.split(os.environ.get("CC", "cc"))


class Row(NamedTuple):
    per_thread: bool
    op: str
    roles: List[str]


def read_rows() -> Dict[str, Row]:
    macro = "-DGPUI_API(name, per_thread, op, runtime, ...)=<name per_thread op __VA_ARGS__>"
    text = subprocess.check_output(
        [*COMPILER, "-E", "-P", macro, "-x", "c", str(ROOT / "common/format/calls.def")],
        encoding="utf-8",
    )
    rows = {}
    for name, per_thread, op, roles in re.findall(r"<(\w+) (\w+) GPUI_OP_(\w+) ([^>]*)>", text):
        if name in rows:
            raise AssertionError(f"calls.def has {name} twice")
        listed = re.findall(r"GPUI_ARG_(\w+)", roles)
        rows[name] = Row(per_thread == "true", op, [role for role in listed if role != "NONE"])
    if not rows:
        raise AssertionError("calls.def has no rows")
    return rows
