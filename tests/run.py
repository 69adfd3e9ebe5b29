#!/usr/bin/env python3
"""Runs ctest in a build folder, and then lists every case that was skipped, by its reason.

Usage: tests/run.py FOLDER [CTEST OPTION...]

A test prints "skipped: CASE: REASON" for each. If ALLOWED_SKIPS names files, separated by colons, then a skip
fails the run unless a line of theirs matches "TEST CASE: REASON", with * for any text.
"""

import os
import re
import subprocess
import sys
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

MOST_OUTPUT = str(64 << 20)  # ctest would keep only the start of each test's


class Skip(NamedTuple):
    test: str
    case: str
    reason: str

    def __str__(self) -> str:
        return f"{self.test} {self.case}: {self.reason}"


def skips_in(results: Path) -> list[Skip]:
    skips = []
    for test in ElementTree.parse(results).iter("testcase"):
        told = re.findall(r"^skipped: (.*?): (.*)", test.findtext("system-out") or "", re.M)
        if not told and test.get("status") in ("notrun", "disabled"):
            told = [("all", "no reason was given")]
        skips += [Skip(test.attrib["name"], case, reason) for case, reason in told]
    return skips


def summarize(skips: list[Skip]) -> None:
    print(f"\n{len(skips)} {'case was' if len(skips) == 1 else 'cases were'} skipped")
    for reason, count in Counter(skip.reason for skip in skips).most_common():
        tests = Counter(skip.test for skip in skips if skip.reason == reason)
        print(f"{count:6}  {reason}\n        in", ", ".join(f"{test} ({cases})" for test, cases in tests.items()))


def forbidden(skips: list[Skip], lists: str) -> list[Skip]:
    patterns = [line for name in lists.split(":") for line in Path(name).read_text().splitlines()
                if not line.startswith("#")]
    return [skip for skip in skips if not any(fnmatchcase(str(skip), pattern) for pattern in patterns)]


def main(folder: str, *options: str) -> int:
    results = Path(folder, "Testing/results.xml").resolve()
    results.unlink(missing_ok=True)
    status = subprocess.call(["ctest", "--output-on-failure", "--no-tests=error", "--output-junit", str(results),
                              "--test-output-size-passed", MOST_OUTPUT, "--test-output-size-failed", MOST_OUTPUT,
                              *options], cwd=folder)
    if not results.exists():
        return status or 1
    skips = skips_in(results)
    summarize(skips)
    unexpected = forbidden(skips, lists) if (lists := os.environ.get("ALLOWED_SKIPS")) else []
    for skip in unexpected:
        print(f"FAILED: this skip is not in {lists}: {skip}")
    return status or bool(unexpected)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
