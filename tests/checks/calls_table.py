"""The rows of common/format/calls.def and exchanges.def, as the preprocessor expands them."""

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


def expand(table: str, macro: str) -> str:
    return subprocess.check_output(
        [*COMPILER, "-E", "-P", macro, "-x", "c", str(ROOT / "common/format" / table)],
        encoding="utf-8",
    )


def read_rows() -> Dict[str, Row]:
    macro = "-DGPUI_API(name, per_thread, op, runtime, ...)=<name per_thread op __VA_ARGS__>"
    text = expand("calls.def", macro)
    rows = {}
    for name, per_thread, op, roles in re.findall(r"<(\w+) (\w+) GPUI_OP_(\w+) ([^>]*)>", text):
        if name in rows:
            raise AssertionError(f"calls.def has {name} twice")
        listed = re.findall(r"GPUI_ARG_(\w+)", roles)
        rows[name] = Row(per_thread == "true", op, [role for role in listed if role != "NONE"])
    if not rows:
        raise AssertionError("calls.def has no rows")
    return rows


def read_exchange_rows() -> Dict[str, List[str]]:
    """The roles of each MPI call's arguments."""
    text = expand("exchanges.def", "-DGPUI_EXCHANGE_API(name, op, ...)=<name __VA_ARGS__>")
    rows = re.findall(r"<(\w+) ([^>]*)>", text)
    if not rows:
        raise AssertionError("exchanges.def has no rows")
    return {name: re.findall(r"GPUI_MPI_(\w+)", roles) for name, roles in rows}
