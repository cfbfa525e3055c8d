"""Runs folders or files of tests, and ends with the line 'N passed, N failed'."""

import argparse
import sys
import unittest

from tests.harness import ROOT


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the tests whose names contain this")
    parser.add_argument("places", nargs="+", help="folders or files below tests/")
    options = parser.parse_args()
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{options.only}*"]
    suite = unittest.TestSuite()
    for place in (ROOT / "tests" / name for name in options.places):
        folder, files = (place.parent, place.name) if place.is_file() else (place, "test*.py")
        suite.addTest(loader.discover(str(folder), files, top_level_dir=str(ROOT)))
    result = unittest.TextTestRunner(stream=sys.stdout, verbosity=2).run(suite)
    # A test counts once, however many of its subtests fail.
    failed = {getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors}
    skipped = [test for test, _ in result.skipped if isinstance(test, unittest.TestCase)]
    passed = max(0, result.testsRun - len(failed) - len(skipped))
    tail = f", {len(result.skipped)} skipped" if result.skipped else ""
    print(f"{passed} passed, {len(failed)} failed{tail}")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
