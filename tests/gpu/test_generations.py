"""Each compiler's kernels, with its own device runtime, in the simulator of each maker's GPU."""

import json
import os
import re
import tempfile
import unittest
from itertools import product
from pathlib import Path

import toolchain
from gpu_support import DRIVERS
from retarget import retarget
from simulation import prepare_control
from support import LIGHTER, RUNTIME, TESTS, Case, run

# The first clang that has each case for NVIDIA and for AMD, as in programs/generations.cpp.
SINCE = {"spmd": (14, 14), "generic": (14, 14), "reduction": (14, 14), "variables": (14, 14),
         "devices": (14, 14), "team_memory": (14, 14), "heap": (14, 18), "output": (14, None),
         "clock_rate": (17, 17), "indirect": (18, 18), "dynamic_schedule": (19, 19),
         "virtual_calls": (23, 23), "groupprivate": (23, 23), "objects": (14, 15)}
FORTRAN_CASES = ["spmd", "generic", "reduction", "variables", "devices"]
WITH_CONTROL = ["14", "15", "16", "17", "18", "19", "22", "flang"]
LLVM_FAILS = {
    ("14", "gfx90a", "team_memory"),  # it gives a team none
    ("15", "gfx90a", "objects"),  # it runs each constructor on 65 threads
}
GENERIC, SPMD, MADE_SPMD = 1, 2, 3


def lines_of(cases):
    return [line for name in cases for line in ["42 10.5 words"] * (name == "output") + [name]]


class Generation:
    compiler = arch = None

    @classmethod
    def setUpClass(cls):
        cls.is_amd = cls.arch.startswith("gfx")
        try:
            cls.tools = toolchain.find(cls.compiler, cls.arch)
            if cls.is_amd and not (DRIVERS / "libhsa-runtime64.so.1").exists():
                raise toolchain.Missing("libhsa-runtime-dev is missing")
            folder = tempfile.TemporaryDirectory(prefix="lighter-generations-")
            cls.addClassCleanup(folder.cleanup)
            cls.program = Path(folder.name, "generations")
            cls.tools.build([*cls.arguments(), f"-L{RUNTIME.parent}"], cls.program)
            retarget(cls.program, toolchain.bitcode_of(cls.program))
        except toolchain.Missing as reason:
            raise unittest.SkipTest(str(reason))

    @classmethod
    def arguments(cls):
        source = TESTS / "gpu/programs/generations"
        if cls.compiler == "flang":
            return [f"{source}.f90", f"-J{cls.program.parent}"]
        flags = ["-fno-exceptions", "-fno-rtti", "-fopenmp-extensions", f"-DFOR_AMD={cls.is_amd:d}",
                 f"-fopenmp-version={61 if cls.tools.version >= 23 else 51}"]
        if cls.compiler == "19" and cls.is_amd:  # its linker crashes otherwise
            flags.append("-fopenmp-assume-no-nested-parallelism")
        return [f"{source}.cpp", *flags]

    def cases(self):
        if self.compiler == "flang":
            return FORTRAN_CASES
        return [name for name, since in SINCE.items() if (since[self.is_amd] or 99) <= self.tools.version]

    def execute(self, cases, on_llvm=False):
        """Returns how it ended, and the kernels that it launched."""
        trace = self.scratch() / "trace"
        settings = {name: value for name, value in os.environ.items()
                    if not re.match("LIGHTER_|OMP_|LIBOMPTARGET_|.*_VISIBLE_DEVICES", name)}
        settings |= {"STAND_IN_CUDA": "", "STAND_IN_HSA": "",
                     "STAND_IN_HSA" if self.is_amd else "STAND_IN_CUDA": f"{self.arch},{self.arch}",
                     "STAND_IN_CODE": str(self.program), "STAND_IN_TRACE": str(trace),
                     "OMP_TARGET_OFFLOAD": "mandatory", "LD_LIBRARY_PATH": str(DRIVERS)}
        if self.tools.version < 16:
            settings["LIBOMPTARGET_SHARED_MEMORY_SIZE"] = "1024"
        command = [LIGHTER, "run", "--", self.program]
        if on_llvm:
            command = [prepare_control(self.tools, self.program, settings)]
        done = run(*command, *cases, env=settings)
        events = map(json.loads, trace.read_text().splitlines() if trace.exists() else [])
        return done, [event for event in events if event["event"] == "launch"]

    def assert_passed(self, done, cases):
        lines = lines_of(cases) + ["destroyed 2"] * ("objects" in cases and not self.is_amd)
        self.assertEqual((done.returncode, done.stderr, done.stdout.splitlines()), (0, "", lines))

    def test_its_kernels_run(self):
        done, launches = self.execute(self.cases())
        self.assert_passed(done, self.cases())
        self.assertLessEqual({MADE_SPMD if self.compiler == "flang" else GENERIC, SPMD},
                             {launch["mode"] for launch in launches})
        if "objects" in self.cases():  # on AMD a destructor cannot print
            self.assertRegex(launches[-1]["kernel"], "_dtor$|device.fini$")


class BesideLlvm:
    def test_they_run_on_llvms_runtime_too(self):
        try:
            self.tools.control()
        except toolchain.Missing as reason:
            self.skipTest(str(reason))
        cases = [name for name in self.cases() if (self.compiler, self.arch, name) not in LLVM_FAILS]
        done, _ = self.execute(cases, on_llvm=True)
        if self.tools.version > 15:
            self.assert_passed(done, cases)
        else:  # it has let go of the driver by the time that it runs the device's destructors
            self.assertEqual(done.stdout.splitlines(), lines_of(cases), done.stderr)


class WithGroupprivate:
    def test_team_memory_without_a_fallback_is_refused(self):
        done, _ = self.execute(["groupprivate_abort"])
        self.assert_refused(done, "it asks for 1048576 bytes of dynamic shared memory")


for compiler, arch in product(toolchain.COMPILERS, ["sm_80", "gfx90a"]):
    name = f"{'' if compiler == 'flang' else 'clang_'}{compiler}_{arch}"
    bases = [BesideLlvm] * (compiler in WITH_CONTROL) + [WithGroupprivate] * (compiler == "23")
    globals()[name] = type(name, (*bases, Generation, Case), {"compiler": compiler, "arch": arch})


if __name__ == "__main__":
    unittest.main()
