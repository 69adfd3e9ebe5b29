"""perf, the sanitizers and Valgrind see kernels. The build lines are those of docs/tools.md."""

import os
import shutil
import subprocess
import tempfile
import unittest
from functools import cache
from pathlib import Path

from support import LIGHTER, RUNTIME, TESTS, Case, lighter, run

SOURCE = TESTS / "fixtures/tools.c"
CLANG = [TESTS.parent / "scripts/offload-cc", os.environ["OFFLOAD_VERSION"]]
OFFLOAD = [*CLANG, "-O1", "-gdwarf-4", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", f"-L{RUNTIME.parent}"]
FOLDER = tempfile.TemporaryDirectory(prefix="lighter-tools-")
MEMORY_BUGS = {"overrun": "overrun", "large overrun": "overrun", "stale": "stale"}


def place(mark):
    lines = SOURCE.read_text().splitlines()
    return f"tools.c:{next(number for number, line in enumerate(lines, 1) if line.endswith('// ' + mark))}"


def sanitizer_library(name):
    return Path(run(*CLANG, f"-print-file-name=libclang_rt.{name}-x86_64.so").stdout.strip())


@cache
def build(sanitizer=None):
    program = Path(FOLDER.name, sanitizer or "plain")
    compiling, linking = [], []
    if sanitizer:
        library = sanitizer_library(sanitizer[0] + "san")
        compiling, linking = ["-O0", f"-fsanitize={sanitizer}"], [library, f"-Wl,-rpath,{library.parent}"]
    subprocess.run([*OFFLOAD, *compiling, "-c", SOURCE, "-o", f"{program}.o"], check=True)
    subprocess.run([*OFFLOAD, f"{program}.o", *linking, "-o", program], check=True)
    return program


class AddressSanitizer(Case):
    def test_is_silent_on_right_kernels(self):
        self.assert_result(lighter("run", "--", build("address"), "right"), 0, "")

    def test_finds_overruns_and_late_uses(self):
        for bug, mark in MEMORY_BUGS.items():
            with self.subTest(bug):
                errors = lighter("run", "--", build("address"), bug).stderr
                self.assertRegex(errors, "heap-use-after-free" if bug == "stale" else "heap-buffer-overflow")
                self.assertIn(place(mark), errors)

    def test_the_checker_says_why_it_cannot_run_a_sanitized_build(self):
        for sanitizer in "address", "thread":
            with self.subTest(sanitizer):
                done = lighter("check", "--", build(sanitizer), "overrun")
                self.assertNotEqual(done.returncode, 0)
                self.assertRegex(done.stderr, "^lighter: error: .*tools.c:.*build it without -fsanitize")


class ThreadSanitizer(Case):
    def setUp(self):
        # Where libomp is only unpacked, its Archer is not beside the sanitizer.
        headers = run(*CLANG, "-fopenmp", "-M", "-x", "c", "-", input="#include <omp.h>").stdout.split()
        omp = next(Path(header) for header in headers if header.endswith("/omp.h"))
        self.environment = {**os.environ, "OMP_NUM_THREADS": "1"}
        if not (sanitizer_library("tsan").parents[4] / "libarcher.so").exists():
            self.environment["OMP_TOOL_LIBRARIES"] = str(omp.parents[3] / "libarcher.so")

    def test_is_silent_on_right_kernels(self):
        for threads in "1", "4":
            done = lighter("run", "--", build("thread"), "right", env={**self.environment, "OMP_NUM_THREADS": threads})
            self.assert_result(done, 0, "")

    def test_finds_a_missing_clause_even_with_one_core(self):
        for bug in "private", "reduction":
            with self.subTest(bug):
                done = lighter("run", "--", build("thread"), bug, env=self.environment)
                self.assertRegex(done.stderr, f"SUMMARY: ThreadSanitizer: data race .*{place(bug)}")

    def test_a_missing_archer_is_told(self):
        folder = self.scratch()
        shutil.copy(sanitizer_library("tsan"), folder)
        self.environment.pop("OMP_TOOL_LIBRARIES", None)
        done = lighter("run", "--", build("thread"), "right", env={**self.environment, "LD_LIBRARY_PATH": str(folder)})
        self.assertEqual(done.stderr.count("lighter: warning: LLVM's libarcher.so was not found"), 1, done.stderr)


class Valgrind(Case):
    def check(self, what, folder):
        return lighter("run", "--", "valgrind", "-q", "--error-exitcode=9", "--fair-sched=yes", build(), what,
                       env={**os.environ, "TMPDIR": str(folder), "KMP_BLOCKTIME": "0"})

    def test_is_silent_on_right_kernels_and_leaves_no_file(self):
        folder = self.scratch()
        self.assert_result(self.check("right", folder), 0, "")
        self.assertEqual(list(folder.iterdir()), [])

    def test_finds_overruns_and_late_uses(self):
        for bug, mark in MEMORY_BUGS.items():
            with self.subTest(bug):
                self.assertRegex(self.check(bug, self.scratch()).stderr,
                                 f"Invalid write of size 8\n.*__omp_offloading.*{place(mark)}")


class Perf(Case):
    def setUp(self):
        self.home = self.scratch()
        self.environment = {**os.environ, "HOME": str(self.home), "TMPDIR": str(self.home)}

    def images(self):
        return list(self.home.glob("**/lighter-image*"))

    def perf(self, *arguments):
        if not shutil.which("perf") or run("perf", "stat", "-e", "cpu-clock", "true").returncode:
            self.skipTest("perf cannot take samples here")
        return run("perf", *arguments, env=self.environment, cwd=self.home)

    def test_names_the_kernel_and_its_line(self):
        for flags in [], ["--isolated"]:
            with self.subTest(flags=flags):
                self.perf("record", "-o", "samples", "-F", "500", "-e", "cpu-clock", "--", LIGHTER, "run", *flags, "--", build(), "spin")
                report = self.perf("report", "-i", "samples", "--stdio", "--sort", "symbol,srcline").stdout
                self.assertRegex(report, f"__omp_offloading_.*spin.* {place('spin')}")

    def test_a_run_that_is_not_sampled_leaves_no_file(self):
        self.assert_result(lighter("run", "--", build(), "overrun", env=self.environment), 0, "")
        self.assertEqual(self.perf("stat", "-e", "cpu-clock", LIGHTER, "run", "--", build(), "right").returncode, 0)
        self.assertEqual(self.images(), [])

    def test_images_can_be_kept_for_a_profiler_that_attaches(self):
        self.assert_result(lighter("run", "--keep-images", "--", build(), "right", env=self.environment), 0, "")
        self.assertIn("use_every_kind_of_team", run("nm", *self.images()).stdout)

    def test_a_folder_that_cannot_be_made_costs_only_the_names(self):
        (self.home / ".debug").touch()
        done = lighter("run", "--keep-images", "--", build(), "right", env=self.environment)
        self.assertEqual(done.returncode, 0)
        self.assertRegex(done.stderr, "^lighter: warning: kernels will have no names.*Not a directory\n$")


if __name__ == "__main__":
    unittest.main()
