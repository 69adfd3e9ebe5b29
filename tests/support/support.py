"""What the tests in Python share."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD_DIR"])
LIGHTER = BUILD / "bin/lighter"
RUNTIME = BUILD / "lib/lighter/libomptarget.so.22.1"
TESTS = Path(__file__).resolve().parent.parent
NOT_SANITIZED = "it runs in the build without sanitizers"
plain_build_only = unittest.skipIf(os.environ.get("SANITIZE"), NOT_SANITIZED)
# For MPI launchers: a pipe that stays open and empty. MPICH's forwards the end of its input to the
# job, and dies of SIGPIPE, with the job's output unread, if a short job is over by then.
ENDLESS_STDIN, _ = os.pipe()


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False, **options)
    for skip in re.findall(r"^skipped: .*", done.stdout, re.M):  # by a program of cases
        print(f"\n{skip}", flush=True)
    return done


CUDA = Path(run(TESTS.parent / "scripts/cuda-folder").stdout.strip() or "/nonexistent")
os.environ["PATH"] += f":{CUDA}/bin"


def lighter(*arguments, **options):
    return run(LIGHTER, *arguments, **options)


def instructions(*command, **options):
    """How many the command's own process runs. Unlike its time, that is the same on a busy machine."""
    with tempfile.NamedTemporaryFile() as counts:
        subprocess.run(["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts.name}",
                        *command], capture_output=True, timeout=300, check=False, **options)
        return int(re.search(rb"^summary: (\d+)", counts.read(), re.M)[1])


class Case(unittest.TestCase):
    def assert_result(self, done, status, output, errors=""):
        self.assertEqual((done.returncode, done.stdout, done.stderr), (status, output, errors))

    def assert_refused(self, done, cause, status=1):
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        self.assertEqual(done.stderr.count("\n"), 2 if status == 2 else 1, done.stderr)
        self.assertRegex(done.stderr, f"^lighter: error: .*{cause}")

    def assert_linear(self, cost, size):
        """Four times the size may cost four times as much, and a logarithm more; a square would be sixteen."""
        base = cost(1)
        self.assertIn(round((cost(4 * size) - base) / (cost(size) - base)), (3, 4, 5))

    def scratch(self):
        folder = Path(tempfile.mkdtemp(prefix="lighter tést "))
        self.addCleanup(shutil.rmtree, folder)
        return folder
