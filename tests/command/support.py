"""What the tests of the command share."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD_DIR"])
LIGHTER = BUILD / "bin/lighter"
RUNTIME = BUILD / "lib/lighter/libomptarget.so.22.1"
TESTS = Path(__file__).resolve().parent.parent
plain_build_only = unittest.skipIf(os.environ.get("SANITIZE"), "about the build that users get")
# For MPI launchers: a pipe that stays open and empty. MPICH's forwards the end of its input to the
# job, and dies of SIGPIPE, with the job's output unread, if a short job is over by then.
ENDLESS_STDIN, _ = os.pipe()


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False, **options)


CUDA = Path(run(TESTS.parent / "scripts/cuda-folder").stdout.strip() or "/nonexistent")
os.environ["PATH"] += f":{CUDA}/bin"


def lighter(*arguments, **options):
    return run(LIGHTER, *arguments, **options)


class Case(unittest.TestCase):
    def assert_result(self, done, status, output, errors=""):
        self.assertEqual((done.returncode, done.stdout, done.stderr), (status, output, errors))

    def assert_refused(self, done, cause, status=1):
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        self.assertEqual(done.stderr.count("\n"), 2 if status == 2 else 1, done.stderr)
        self.assertRegex(done.stderr, f"^lighter: error: .*{cause}")

    def scratch(self):
        folder = Path(tempfile.mkdtemp(prefix="lighter tést "))
        self.addCleanup(shutil.rmtree, folder)
        return folder
