"""Makes each case of the cmocka program one test, in a class named after its file."""

import subprocess
from pathlib import Path
from typing import Callable, Dict

from tests import harness

PROGRAM = harness.BUILD / "tests" / "unit-tests"
# The program has no library of ours that could define a name twice.
QUICK_START = {"ASAN_OPTIONS": "detect_odr_violation=0"}
# Each repeats, many times over, what other cases do once.
LARGE = ["only_so_many_processes_are_read",
         "sixty_four_hosts_give_one_profile_with_the_worst_rank_first"]


def runner(case: str) -> Callable[[harness.ScratchTest], None]:
    def run(test: harness.ScratchTest) -> None:
        done = subprocess.run(
            [str(PROGRAM), case],
            env={**harness.clean_environment(), **QUICK_START, "TMPDIR": str(test.scratch)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=harness.TIMEOUT_SECONDS,
        )
        test.assertEqual(done.returncode, 0, "\n" + done.stdout)

    return run


def test_classes() -> Dict[str, type]:
    listing = subprocess.check_output([str(PROGRAM), "--list"], encoding="utf-8")
    classes: Dict[str, type] = {}
    for line in listing.splitlines():
        file, case = line.split()
        name = Path(file).stem.replace("test_", "", 1).title().replace("_", "")
        if name not in classes:
            classes[name] = type(name, (harness.ScratchTest,), {"__module__": __name__})
        test = runner(case)
        setattr(classes[name], f"test_{case}", harness.plain_only(test) if case in LARGE else test)
    if not classes:
        raise RuntimeError(f"{PROGRAM} lists no cases")
    return classes


globals().update(test_classes())
