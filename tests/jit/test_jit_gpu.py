"""Bitcode images on the stand-in GPUs.

A stand-in loads the PTX or the code object that the JIT made, and its simulator runs the module
that the JIT generated that code from.
"""

import functools
import json
import os
import re
import shutil
import tempfile
import unittest
from pathlib import Path

import toolchain
from gpu_support import DRIVERS
from retarget import retarget
from support import ENDLESS_STDIN, LIGHTER, RUNTIME, TESTS, Case, lighter, run

WORK = tempfile.TemporaryDirectory(prefix="lighter-jit-gpu-")
CASES = ["spmd", "generic", "reduction", "variables", "heap", "indirect", "objects"]
GENERIC, SPMD = 1, 2
ANY, OFF, ON = 1, 2, 3  # a feature in the flags of a code object


@functools.cache
def program(arch):
    is_amd = arch.startswith("gfx")
    try:
        tools = toolchain.find("19", arch)
    except toolchain.Missing as reason:
        raise unittest.SkipTest(str(reason))
    if is_amd and not (DRIVERS / "libhsa-runtime64.so.1").exists():
        raise unittest.SkipTest("libhsa-runtime-dev is missing")
    output = Path(WORK.name, arch)
    done = run(*tools.command, "-fopenmp-target-jit", "-fno-exceptions", "-fno-rtti", "-fopenmp-extensions",
               f"-DFOR_AMD={is_amd:d}", *["-fopenmp-assume-no-nested-parallelism"] * is_amd,
               TESTS / "gpu/programs/generations.cpp", f"-L{RUNTIME.parent}", *tools.libraries(), "-o", output)
    assert done.returncode == 0, done.stderr
    return output


class OnStandIn(Case):
    def prepare(self, arch, gpu):
        """Has the JIT compile the program, and gives the simulator that module. Returns the settings."""
        folder = Path(tempfile.mkdtemp(dir=WORK.name))
        self.module, self.trace = folder / "optimized.ll", folder / "trace"
        settings = {name: value for name, value in os.environ.items()
                    if not re.match("LIGHTER_|OMP_|LIBOMPTARGET_|HSA_|.*_VISIBLE_DEVICES", name)}
        settings |= {"STAND_IN_CUDA": "", "STAND_IN_HSA": "", "STAND_IN_HSA" if "gfx" in gpu else "STAND_IN_CUDA": gpu,
                     "STAND_IN_CODE": str(folder / "jit"), "LD_LIBRARY_PATH": str(DRIVERS),
                     "OMP_TARGET_OFFLOAD": "mandatory", "XDG_CACHE_HOME": str(folder / "cache")}
        if "gfx" in gpu:  # from level 2 on, LLVM spends seconds on the registers of one unrolled loop
            settings["LIBOMPTARGET_JIT_OPT_LEVEL"] = "1"
        done = lighter("run", "--", program(arch), "spmd",
                       env={**settings, "LIBOMPTARGET_JIT_POST_OPT_IR_MODULE": str(self.module)})
        self.assertIn("there is no code for it", done.stderr)
        retarget(folder / "jit", self.module)
        return {**settings, "STAND_IN_TRACE": str(self.trace)}

    def events(self, kind):
        return [event for event in map(json.loads, self.trace.read_text().splitlines()) if event["event"] == kind]

    def assert_runs(self, arch, gpu, processor, command=None):
        settings = self.prepare(arch, gpu)
        words = [LIGHTER, "run", "--", program(arch), *CASES]
        done = run(*(command(words) if command else words), env=settings, stdin=ENDLESS_STDIN)
        self.assert_result(done, 0, "".join(f"{line}\n" for line in CASES + ["destroyed 2"] * ("sm_" in gpu)))
        self.assertLessEqual({GENERIC, SPMD}, {launch["mode"] for launch in self.events("launch")})
        defined = "|".join(set(re.findall(r"^define .* (#\d+)", self.module.read_text(), re.M)))
        self.assertEqual(set(re.findall(rf'^attributes (?:{defined}) .*"target-cpu"="(\w+)"',
                                        self.module.read_text(), re.M)), {processor})
        [load] = self.events("load")
        return load["flags"]


class Nvidia(OnStandIn):
    def test_its_own_gpu(self):
        self.assert_runs("sm_80", "sm_80", "sm_80")

    def test_a_gpu_that_needs_newer_ptx(self):
        self.assert_runs("sm_80", "sm_120", "sm_120")

    def test_an_older_gpu(self):
        self.assert_runs("sm_80", "sm_75", "sm_75")

    def test_a_workers_gpu(self):
        if not shutil.which("mpiexec.mpich") or not (RUNTIME.parent / "lighter-mpi-mpich.so").exists():
            self.skipTest("MPICH is missing")
        self.assert_runs("sm_80", "sm_90", "sm_90", lambda words: [
            "mpiexec.mpich", "-n", "1", "-env", "LIGHTER_DEVICES", "cpu", LIGHTER, "run", "--cluster", *words[2:], ":",
            "-n", "1", "-env", "LIGHTER_DEVICES", "cuda", LIGHTER, "run", "--cluster", *words[2:]])


class Amd(OnStandIn):
    def test_the_features_are_the_devices(self):
        self.assertEqual(self.assert_runs("gfx90a", "gfx90a:xnack+:sramecc-", "gfx90a"), OFF << 10 | ON << 8 | 0x3f)

    def test_another_processor(self):
        self.assertEqual(self.assert_runs("gfx90a", "gfx942", "gfx942"), ON << 10 | OFF << 8 | 0x4c)

    def test_waves_keep_their_width_on_a_processor_that_has_two(self):
        self.assertEqual(self.assert_runs("gfx90a", "gfx1030", "gfx1030"), 0x36)


class Inspect(Case):
    def explain(self, arch, gpu):
        return lighter("inspect", program(arch), "--machine", gpu)

    def test_the_choice_is_explained(self):
        for arch, gpu, reason in (("sm_80", "sm_90", "compiled at run time for this GPU"),
                                  ("sm_80", "sm_75", "for another GPU"),
                                  ("gfx90a", "gfx90a:xnack+", "compiled at run time for this processor"),
                                  ("gfx90a", "gfx942", "for another processor, which is tried")):
            done = lighter("inspect", program(arch), "--select", gpu)
            self.assertEqual((done.returncode, done.stdout), (0, f"{arch}\n"), done.stderr)
            self.assertIn(reason, self.explain(arch, gpu).stdout)

    def test_a_wave_that_the_processor_lacks_is_refused(self):
        done = lighter("inspect", program("gfx90a"), "--select", "gfx1250")
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("waves of 64 lanes", self.explain("gfx90a", "gfx1250").stdout)
