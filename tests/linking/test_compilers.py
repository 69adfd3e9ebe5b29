"""Programs that are made of several files, from every clang that is ready."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD_DIR"])
RUNTIME = BUILD / "lib/lighter"
TESTS = Path(__file__).resolve().parent.parent
OFFLOAD_CC = TESTS.parent / "scripts/offload-cc"
READY = [int(word) for word in subprocess.check_output([OFFLOAD_CC, "--list"]).split()]
SONAMES = ["libomptarget.so" + end for end in ("", ".15", ".16", ".17", ".18.1", ".19.1", ".20.1", ".21.1", ".22.1", ".23.1")]

# Each unit has a static of the same name, and a strided update whose meaning depends on the compiler.
UNIT = """
#include <omp.h>
#ifdef SHARED_MEMORY
#pragma omp requires unified_shared_memory
#endif
#pragma omp declare target
static int total = START;
#pragma omp end declare target
int NAME(int amount, double scale) {
  char rows[4][4] = {0};
  int seen = 0;
#pragma omp target data map(to : rows)
  {
    rows[1][1] = 1;
#pragma omp target update to(rows[1 : 2][1 : 2])
#pragma omp target map(from : seen)
    seen = omp_is_initial_device() ? -1 : (total += (int)(amount * scale) * rows[1][1]);
  }
  return seen;
}
"""
MAIN = """
#include <stdio.h>
int first(int, double), second(int, double);
int main(void) {
  int a = first(2, 1.5), b = second(4, 0.5);
  printf("%d %d %d\\n", a, b, first(1, 1.0));
}
"""
RIGHT = "103 202 104\n"


class Compilers(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="lighter-"))
        self.addCleanup(shutil.rmtree, self.folder)
        for name, start in (("first", 100), ("second", 200)):
            (self.folder / f"{name}.c").write_text(UNIT.replace("NAME", name).replace("START", str(start)))
        (self.folder / "main.c").write_text(MAIN)

    def build(self, version, *arguments):
        # From 20 on, LLVM's own library may be missing. Before, it gives the program its soname.
        search = [f"-L{RUNTIME}"] if version >= 20 or version == 17 else []
        subprocess.run([OFFLOAD_CC, str(version), "-O2", "-fPIC", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu",
                        *arguments, *search], check=True, cwd=self.folder)

    def link_plainly(self, *libraries):
        subprocess.run([OFFLOAD_CC, str(READY[0]), "main.c", *libraries, "-Wl,--allow-shlib-undefined", "-o", "app"],
                       check=True, cwd=self.folder, stderr=subprocess.DEVNULL)

    def run_app(self):
        return subprocess.run([BUILD / "bin/lighter", "run", "--", "./app"], capture_output=True, text=True, timeout=60,
                              cwd=self.folder, check=False)

    def assert_right(self, errors="^$"):
        done = self.run_app()
        self.assertEqual((done.returncode, done.stdout), (0, RIGHT), done.stderr)
        self.assertRegex(done.stderr, errors)

    def require(self, *versions):
        if missing := set(versions) - set(READY):
            self.skipTest(f"clang {min(missing)} is missing")

    def test_each_version_alone_and_then_all_in_one_process(self):
        for version in READY:
            with self.subTest(version=version):
                self.build(version, "-shared", "first.c", "second.c", f"-Dfirst=first{version}",
                           f"-Dsecond=second{version}", "-o", f"lib{version}.so")
        for versions in [[version] for version in READY] + [READY, READY[::-1]]:
            with self.subTest(versions=versions):
                calls = "".join(MAIN.replace("first", f"first{n}").replace("second", f"second{n}").replace("main", f"main{n}")
                                for n in versions)
                (self.folder / "main.c").write_text(
                    calls.replace("\n}", "\nreturn 0; }") + "int main(void) {" + "".join(f"main{n}();" for n in versions) + "}")
                self.link_plainly(*(f"./lib{n}.so" for n in versions))
                done = self.run_app()
                self.assertEqual((done.returncode, done.stdout, done.stderr), (0, RIGHT * len(versions), ""))

    def test_every_soname_leads_to_one_runtime(self):
        code = "import ctypes, sys; print(len({ctypes.CDLL(name)._handle for name in sys.argv[1:]}))"
        for prefix, search in (([BUILD / "bin/lighter", "run", "--"], ""), ([], str(RUNTIME))):
            done = subprocess.run([*prefix, "python3", "-c", code, *SONAMES], capture_output=True, text=True, check=False,
                                  env={**os.environ, "LD_LIBRARY_PATH": search})
            self.assertEqual(done.stdout, "1\n", done.stderr)

    def test_requirements_by_call_or_by_entry_and_units_that_disagree(self):
        for version in READY:
            with self.subTest(version=version):
                self.build(version, "-c", "-DSHARED_MEMORY", "first.c")
                self.build(version, "-DSHARED_MEMORY", "first.o", "second.c", "main.c", "-o", "app")
                self.assert_right()
                self.build(version, "first.o", "second.c", "main.c", "-o", "app")
                self.assert_right(r"^lighter: warning: the source files of './app' disagree: one requires "
                                  r"unified_shared_memory and another does not.*\n$")

    def test_objects_that_a_later_clang_links(self):
        self.require(16, 19)
        self.build(16, "-c", "first.c")
        self.build(19, "first.o", "second.c", "main.c", "-o", "app")
        self.assert_right()

    def test_kernels_that_cannot_be_told_apart_are_refused(self):
        self.require(16, 18)
        self.build(16, "-c", "first.c")
        self.build(18, "first.o", "second.c", "main.c", "-o", "app")
        done = self.run_app()
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("mixes objects from clang 18 with those from 16 or 17", done.stderr)

    def test_an_image_that_takes_its_parameters_differently_is_refused(self):
        self.require(22, 23)
        for of_image, of_host in ((22, 23), (23, 22)):
            self.build(of_image, "first.c", "second.c", "main.c", "-o", "app")
            subprocess.run([BUILD / "bin/lighter", "wrap", "app", "-o", "images.o"], check=True, cwd=self.folder)
            self.build(of_host, "-c", "first.c", "second.c")
            self.link_plainly("first.o", "second.o", "images.o", "-fopenmp", f"-L{RUNTIME}", "-lomptarget")
            done = self.run_app()
            self.assertEqual((done.returncode, done.stdout), (1, ""))
            self.assertIn("pass parameters differently", done.stderr)

    def test_a_strided_update_is_not_guessed_at(self):
        self.require(22)
        self.build(22, "-fno-ident", "first.c", "second.c", "main.c", "-o", "app")
        done = self.run_app()
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("clang 22 and 23 mean different things by its start", done.stderr)


if __name__ == "__main__":
    unittest.main(verbosity=2)
