"""Fortran programs whose device code is bitcode from `lighter wrap`."""

import os
import re
import shutil
import tempfile
import unittest
from pathlib import Path

from support import BUILD, LIGHTER, RUNTIME, TESTS, Case, lighter, run

FLANG = [TESTS.parent / "scripts/offload-cc", "flang"]
FLAGS = ["-O2", "-fopenmp", "-fopenmp-version=52", "-fopenmp-targets=x86_64-pc-linux-gnu"]
SOURCES = ["state", "steps", "main"]
WORK = tempfile.TemporaryDirectory(prefix="lighter-jit-fortran-")
FOLDER = Path(WORK.name)
SETTINGS = {**os.environ, "XDG_CACHE_HOME": str(FOLDER / "cache"), "OMP_TARGET_OFFLOAD": "mandatory",
            "LIGHTER_DEVICES": "cpu", "OMP_NUM_THREADS": "4", "OMP_DYNAMIC": "false"}


def check(*command):
    done = run(*command, cwd=FOLDER)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def launch(name, *options, **settings):
    return lighter("run", *options, "--", FOLDER / name, env={**SETTINGS, **settings})


def setUpModule():
    global EXPECTED
    if not shutil.which("flang-22"):
        raise unittest.SkipTest("flang-22 is missing")
    shutil.copytree(TESTS / "jit/fortran", FOLDER, dirs_exist_ok=True)
    for name in SOURCES:
        check(*FLANG, *FLAGS, "-c", f"{name}.f90")
        check(*FLANG, *FLAGS, "-c", f"{name}.f90", "--offload-device-only", "-emit-llvm", "-o", f"{name}.bc")
    objects = [f"{name}.o" for name in SOURCES]
    check(*FLANG, *FLAGS, *objects, f"-L{RUNTIME.parent}", "-o", "native")
    check(LIGHTER, "wrap", *(f"{name}.bc" for name in SOURCES), "-o", "device.o")
    check(*FLANG, "-fopenmp", *objects, "device.o", f"-L{RUNTIME.parent}", "-lomptarget", "-o", "compiled")
    EXPECTED = launch("native").stdout
    assert re.fullmatch(r"before\ninside 10\n[0-9A-F]{16}( \d+){3}\n", EXPECTED), EXPECTED


class Program(Case):
    def test_work_is_divided_and_summed_as_in_the_native_image(self):
        for options in [], ["--isolated"]:
            self.assert_result(launch("compiled", *options), 0, EXPECTED)

    def test_the_body_is_inlined_and_vectorized(self):
        dump = self.scratch() / "optimized.ll"
        self.assert_result(launch("compiled", LIBOMPTARGET_JIT_POST_OPT_IR_MODULE=str(dump)), 0, EXPECTED)
        self.assertNotRegex(dump.read_text(), r"@__kmpc_\w+_static_loop")
        triad = "".join(re.findall(r"^define [^\n]*triad.*?^}", dump.read_text(), re.M | re.S))
        self.assertRegex(triad, r"store <\d+ x double>")
        self.assertNotIn("memcpy", triad)
        self.assertRegex(dump.read_text(), r"= fadd double")  # the reduction's, which is not to be fused

    def test_it_runs_without_optimization(self):
        self.assert_result(launch("compiled", LIBOMPTARGET_JIT_OPT_LEVEL="0"), 0, EXPECTED)

    def test_inspect_lists_the_kernels_and_variables_of_all_files(self):
        listing = check(LIGHTER, "inspect", "device.o")
        self.assertRegex(listing, r"image 0: x86-64 .*bitcode")
        for name in r"kernel \w+triad", r"kernel \w+QQmain", "global _QMstateEtable, 16 bytes":
            self.assertRegex(listing, name)


class CMake(Case):
    def test_a_target_with_a_library_is_built_and_rebuilt(self):
        package = FOLDER / "prefix/lib/cmake/Lighter"
        package.mkdir(parents=True)
        shutil.copy(next(BUILD.glob("*/LighterConfig.cmake")), package)
        shutil.copy(TESTS.parent / "packaging/bitcode.sh", package)
        (FOLDER / "prefix/bin").symlink_to(LIGHTER.parent)
        (FOLDER / "prefix/lib/lighter").symlink_to(RUNTIME.parent)
        libomp = re.findall(r'"(-L[^"]+)"', run(*FLANG, "-###", "main.o", cwd=FOLDER).stderr)
        check("cmake", "-S", ".", "-B", "the build", "-DCMAKE_Fortran_COMPILER=flang-22",
              f"-DCMAKE_Fortran_FLAGS={' '.join(FLAGS)}", f"-DCMAKE_PREFIX_PATH={FOLDER}/prefix",
              f"-DCMAKE_EXE_LINKER_FLAGS=-L{RUNTIME.parent} {' '.join(libomp)}")
        check("cmake", "--build", "the build")
        self.assertEqual(re.findall(r"image \d+: .*, (\w+), ", check(LIGHTER, "inspect", "the build/app")), ["bitcode"])
        self.assert_result(launch("the build/app"), 0, EXPECTED)
        steps = FOLDER / "steps.f90"
        steps.write_text(steps.read_text().replace("3 * x(i)", "4 * x(i)"))
        check("cmake", "--build", "the build")
        self.assertEqual(launch("the build/app").returncode, 2)
