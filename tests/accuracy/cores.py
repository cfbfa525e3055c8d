"""Gives the host's cores the roles by which scenarios place their processes."""

import os
from pathlib import Path
from typing import Dict, List

CORES_NEEDED = 8  # of two hardware threads each


def parse_list(text: str) -> List[int]:
    """Reads the kernel's form, such as 0-3,8."""
    ranges = [part.split("-") for part in text.strip().split(",")]
    return [cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1)]


def physical_cores() -> List[List[int]]:
    allowed = sorted(os.sched_getaffinity(0))
    cores: List[List[int]] = []
    for cpu in allowed:
        path = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        listed = parse_list(path.read_text()) if path.exists() else [cpu]
        siblings = [sibling for sibling in listed if sibling in allowed]
        if siblings not in cores:
            cores.append(siblings)
    if len(cores) == len(allowed) >= 2 * CORES_NEEDED:
        # A virtual machine may hide that neighbouring pairs are siblings.
        return [allowed[first:first + 2] for first in range(0, len(allowed), 2)]
    return cores


def assign_roles(cores: List[List[int]]) -> Dict[str, str]:
    """On too small a host, roles overlap."""

    def threads(*places: int, each: int = 1) -> List[int]:
        return [cpu for place in places for cpu in cores[place % len(cores)][:each]]

    roles = {
        "aside": threads(0),
        "home": threads(1),
        "second": threads(2),
        "both": threads(1, 2),
        "workers": threads(3, 4),
        "far": threads(5),
        "farther": threads(6),
        "farthest": threads(7),
        "many": threads(3, 4, 5, 6, 7, each=2),
        "crowd": threads(1, each=2)[1:] + threads(2, 3, 4, 5, 6, 7, each=2),
        "all": [cpu for core in cores for cpu in core],
    }
    return {role: ",".join(map(str, sorted(set(cpus)))) for role, cpus in roles.items()}
