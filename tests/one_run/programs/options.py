"""The options that every victim takes."""

import argparse
from typing import Iterable


def parse_options(jobs: Iterable[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("job", choices=list(jobs))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--file", help="from which a loader reads")
    return parser.parse_args()
