"""Runs one file of tests for ctest, and tells tests/run.py what it skipped: main.py NAME [CASE...]"""

import sys
import unittest

from support import NOT_SANITIZED, TESTS

SKIPPED = 77  # ctest then shows the file as skipped

name = f"test_{sys.argv[1]}"
file, = TESTS.glob(f"*/{name}.py")
sys.path += [str(file.parent), str(TESTS / "gpu"), str(TESTS / "gcc")]  # any subject may use the stand-in drivers, and GCC
sys.argv = [str(file), *sys.argv[2:]]
result = unittest.main(name, exit=False).result
for case, reason in result.skipped:
    print(f"skipped: {' '.join(case.id().removeprefix(name + '.').replace(':', ' ').split())}: {' '.join(reason.split())}")
if not result.wasSuccessful() or not (result.testsRun or result.skipped):
    sys.exit(1)
sys.exit(SKIPPED if any(reason != NOT_SANITIZED for _, reason in result.skipped) else 0)
