"""Runs clang-tidy, with clang's warnings, on every C file.

Its analyzer takes seconds a file, and so runs only on the files that changed most.
"""

import argparse
import os
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import List

from tests.harness import ROOT

# A count and not a time, so that a commit gets the same verdict on every machine.
ANALYZED_FILES = 5
# A line counts once for each of these that lacks it, and so a recent change weighs more. A fresh
# clone has no other branch or earlier run to compare with.
BASES = ["HEAD", "HEAD~1", "HEAD~2", "HEAD~4", "HEAD~8", "HEAD~16", "HEAD~32", "HEAD~64"]


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8").stdout


def text_of(path: str) -> str:
    return (ROOT / path).read_text("utf-8")


def listed(*options: str) -> List[str]:
    paths = output_of("git", "ls-files", "--exclude-standard", *options, "*.c").splitlines()
    return [path for path in paths if (ROOT / path).exists()]


def changed_lines() -> "Counter[str]":
    """By each file's present path. Moving a file changes none of its lines."""
    lines = Counter({path: len(BASES) * text_of(path).count("\n") for path in listed("--others")})
    for base in BASES:
        changes = output_of("git", "diff", "--numstat", "-z", "--find-renames", "-l0", base, "--",
                            "*.c", "*.h", "*.def")
        for added, removed, path in re.findall(r"(\d+)\t(\d+)\t(?:\0[^\0]+\0)?([^\0]+)\0", changes):
            lines[path] += max(int(added), int(removed))
    return lines


def most_changed(sources: List[str]) -> List[str]:
    """A header's changes are shared out among the files that include it."""
    lines = changed_lines()
    includes = {path: re.findall(r'#include "(.+)"', text_of(path)) for path in sources}
    users = Counter(header for headers in includes.values() for header in headers)
    scores = {path: lines[path] + sum(lines[header] / users[header] for header in headers)
              for path, headers in includes.items()}
    return sorted(filter(scores.get, sources), key=lambda path: -scores[path])[:ANALYZED_FILES]


def passes(arguments: List[str]) -> bool:
    """One file a run: the analyzer carries false alarms about va_list from one file to the next."""
    checks, path, *flags = arguments
    done = subprocess.run(
        ["clang-tidy", "--quiet", checks, path, "--", "-std=c11", "-D_GNU_SOURCE", "-I.", *flags],
        cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
    if done.returncode != 0:
        print(f"{' '.join(arguments)}:\n{done.stdout}", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="run the analyzer on every file")
    parser.add_argument("warnings", nargs="*", help="the compiler's, after --")
    options = parser.parse_args()
    sources = listed("--cached", "--others")
    analyzed = sources if options.all else most_changed(sources)
    print(f"{len(sources)} files; analyzed:", "all" if options.all else " ".join(analyzed),
          flush=True)
    mpi = ["-isystem", output_of("mpicc.openmpi", "--showme:incdirs").split()[0]]
    runs = []
    for path in sorted(sources, key=lambda path: path not in analyzed):
        run = ["--checks=" if path in analyzed else "--checks=-clang-analyzer-*", path]
        runs.append([*run, *options.warnings, *mpi])
        if "__aarch64__" in text_of(path):
            runs.append([*run, *options.warnings, "--target=aarch64-linux-gnu"])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(passes, runs))
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
