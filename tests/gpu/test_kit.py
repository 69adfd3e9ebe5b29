"""The kit for GPU machines, moved elsewhere and run over the stand-in. Its figures mean nothing here."""

import functools
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import toolchain
from gpu_support import SCRATCH, in_parallel
from retarget import retarget
from support import BUILD, RUNTIME, TESTS, Case

KIT = BUILD / "gpu-kit"
ROOT = TESTS.parent
SOURCES = {"clang": sorted(TESTS.glob("gpu/backend/*.c*")), "bench": [ROOT / "bench/gpu.c"],
           "edges": [TESTS / "gpu/programs/edges.cpp"], "edges.so": [TESTS / "gpu/programs/plugin.cpp"]}


def add_code(program):
    """The kit keeps no bitcode, so its device code is compiled again in the same way."""
    name, version, suffix = re.fullmatch(r"([a-z]+)(\d*)(.*)", program.name).groups()
    compiler = toolchain.find(version or "19", "sm_90")
    flags = ["-fopenmp-version=52", "-fopenmp-extensions", "-w", "-fPIC", "-fno-exceptions",
             "-fno-threadsafe-statics", f"-I{TESTS}/support"]
    with tempfile.TemporaryDirectory() as folder:
        units = [Path(folder, source.stem) for source in SOURCES[name + suffix]]
        bitcode = toolchain.bitcode_of(Path(folder, "all"))
        if compiler.version >= 21:  # which has only LTO
            compiler.build([*flags, *SOURCES[name + suffix], "-shared", f"-L{RUNTIME.parent}"], Path(folder, "all"))
        else:
            for source, unit in zip(SOURCES[name + suffix], units):
                subprocess.run([*compiler.command, *flags, "-fno-offload-lto", "--offload-device-only", "-emit-llvm",
                                "-c", source, "-o", unit], check=True)
            subprocess.run([compiler.tools / "llvm-link", *units, "-o", bitcode], check=True)
            # The optimizer adds calls to the device runtime after each unit has taken what it needs.
            subprocess.run([compiler.tools / "llvm-link", "--only-needed", bitcode,
                            compiler.runtime / "libomptarget-nvptx-sm_90.bc", "-o", bitcode], check=True)
        retarget(program, bitcode)


@functools.cache
def code():
    """Builds what the stand-in runs, and returns the value for STAND_IN_CODE."""
    programs = [Path(SCRATCH.name, path.name) for path in (*KIT.glob("tests/*"), *KIT.glob("bin/bench*"))]
    in_parallel(add_code, programs)
    bitcode = Path(SCRATCH.name, "floor.bc")
    subprocess.run([toolchain.OFFLOAD_CC, "19", "--target=nvptx64-nvidia-cuda", "-march=sm_90", "-O1", "-w",
                    "-emit-llvm", "-c", TESTS / "gpu/programs/floor_kernel.c", "-o", bitcode], check=True)
    retarget(bitcode, bitcode)
    return ":".join(map(str, [*programs, bitcode]))


class Kit(Case):
    def play(self, kit, machine):
        environment = {"PATH": os.environ["PATH"], "BENCH_MS": "1", "ROUNDS": "1",
                       "LD_LIBRARY_PATH": str(BUILD / "tests/gpu/drivers"), "STAND_IN_CUDA": machine,
                       "STAND_IN_CODE": code()}
        done = subprocess.run([kit / "run", "report.txt"], cwd=kit.parent, env=environment, capture_output=True,
                              text=True, timeout=300, check=False)
        self.assertEqual((kit.parent / "report.txt").read_text(), done.stdout)
        return done

    def moved_kit(self):
        return shutil.copytree(KIT, self.scratch() / "kit", symlinks=True)

    def test_is_under_60_mib(self):
        self.assertLess(sum(path.lstat().st_size for path in KIT.rglob("*")), 60 << 20)

    def test_every_test_passes_and_every_scenario_runs(self):
        done = self.play(self.moved_kit(), "sm_90:packed,sm_90")
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertRegex(done.stdout, r"\npass clang19\.")
        self.assertRegex(done.stdout, r"\nresident launch over the bare driver's +\d")
        self.assertRegex(done.stdout, r"\npass edges19\.handlers_and_destructors_offload_at_exit\n")
        self.assertRegex(done.stdout, r"\nblocking-wait +\d+%: it (spins|sleeps)")
        if os.environ.get("GPU_RUNTIME_22"):
            self.assertRegex(done.stdout, r"(?s)\npass clang22\..*\nresident launch, clang 22's over 19's +\d")
        if any((KIT / "peer").iterdir()):
            self.assertNotIn("not measured", done.stdout)

    def test_goes_on_after_failures(self):
        kit = self.moved_kit()
        for path in (kit / "peer").iterdir():
            path.unlink()
        done = self.play(kit, "sm_75")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"(?s)\nFAIL clang19\..*the machine has sm_75.*passed, [1-9].*not measured.*This took")


if __name__ == "__main__":
    unittest.main()
