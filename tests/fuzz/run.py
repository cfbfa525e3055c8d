"""Runs both fuzzers side by side. Their corpora, logs and findings stay in the build's fuzz/."""

import argparse
import gzip
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import List

from tests.fuzz import seeds
from tests.harness import BUILD, ROOT, clean_environment

WORK = BUILD / "fuzz"
REGRESSIONS = Path(__file__).parent / "regressions"
TARGETS = ["trace", "merged"]
# An input is far too small to need this much of either honestly.
LIMITS = ["-max_len=500000", "-timeout=20", "-malloc_limit_mb=256"]
FAVOUR_FAST = ["-entropic_scale_per_exec_time=1", "-shrink=1"]


def lay_out_seeds() -> None:
    shutil.rmtree(WORK / "seeds", ignore_errors=True)
    for target in TARGETS:
        (WORK / "seeds" / target).mkdir(parents=True)
        (WORK / "corpus" / target).mkdir(parents=True, exist_ok=True)
        for packed in REGRESSIONS.glob(f"{target}-*.gz"):
            content = gzip.decompress(packed.read_bytes())
            (WORK / "seeds" / target / packed.stem).write_bytes(content)
    seeds.make(WORK / "seeds/trace", WORK / "seeds/merged")


def start(target: str, options: List[str]) -> "subprocess.Popen[bytes]":
    folders = [str(WORK / kind / target) for kind in ("corpus", "seeds")]
    command = [str(WORK / f"fuzz_{target}"), f"-artifact_prefix={WORK}/{target}-", *LIMITS]
    with open(WORK / f"{target}.log", "wb") as log:
        return subprocess.Popen(
            [*command, *FAVOUR_FAST, *options, *folders],
            cwd=ROOT,
            env={**clean_environment(), "UBSAN_OPTIONS": "print_stacktrace=1"},
            stderr=log,
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, required=True)
    parser.add_argument("options", nargs="*", help="for libFuzzer")
    arguments = parser.parse_args()
    lay_out_seeds()
    options = [f"-max_total_time={arguments.seconds}", *arguments.options]
    failed = False
    for target, fuzzer in [(target, start(target, options)) for target in TARGETS]:
        status = fuzzer.wait()
        log = (WORK / f"{target}.log").read_text(errors="replace")
        failed |= status != 0
        progress = re.compile(r"^#\d+\t.*\n", re.MULTILINE)
        print(f"{target}:", progress.sub("", log) if status else progress.findall(log)[-1], end="")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
