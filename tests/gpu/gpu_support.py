"""Runs the programs in build/tests/gpu over the stand-in drivers, on Lighter or on LLVM 19.

The stand-ins read these variables:
  STAND_IN_CODE=FILE:FILE: more files with FILE.ARCH.code beside them, besides the process's program and libraries
  STAND_IN_PATIENCE=SECONDS: how long threads may spin in vain before that is a deadlock; 20 by default
  STAND_IN_INTERLEAVE=1: NVIDIA kernels that several host threads wait for take turns, team by team
  STAND_IN_TRACE=FILE: appends a JSON line for each event
  STAND_IN_FAIL=NAME:N: fails the Nth such call; N+ fails later ones too
  STAND_IN_OVERLAP=N: holds the first kernel until N are queued
  STAND_IN_CUDA=sm_80,sm_90:megabytes=64: the NVIDIA GPUs; also processors=N, alone (no peer access), hmm, lenient,
      packed, slow, mig
  STAND_IN_HSA=gfx942:apu,gfx90a: the AMD GPUs; also xnack+, sramecc-, megabytes=N, alone, recent (generic ISAs, a
      smaller grid), nameless, partition, hidden, lenient
  STAND_IN_HSA_TRAP=N, STAND_IN_HSA_COPY_ERROR=N: the Nth kernel or copy fails
  HSA_XNACK, HSA_ENABLE_SDMA, ROCR_VISIBLE_DEVICES: as on AMD's runtime
"""

import json
import os
import re
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import simulation
from support import BUILD, RUNTIME, TESTS

PROGRAMS = BUILD / "tests/gpu"
DRIVERS = BUILD / "tests/gpu/drivers"
LLVM_19 = Path(os.environ.get("LLVM_19_FOLDER") or "/nonexistent")
SCRATCH = tempfile.TemporaryDirectory(prefix="lighter-gpu-")
CASES = [name for source in sorted((TESTS / "gpu/backend").glob("*.c*"))
         for name in re.findall(r"^TEST\((\w+)", source.read_text(), re.M)]


@dataclass
class Outcome:
    returncode: int
    stdout: str
    stderr: str
    trace: list

    def events(self, kind):
        return [event for event in self.trace if event["event"] == kind]

    def calls(self):
        return Counter(event["name"] for event in self.events("call"))

    def leaks(self):
        return {event["kind"]: event["count"] for event in self.events("leak")}


@cache
def llvm_folder():
    """The programs ask for the runtime by the name that they were linked with."""
    folder = Path(SCRATCH.name, "llvm")
    folder.mkdir(exist_ok=True)
    (folder / RUNTIME.name).symlink_to(LLVM_19 / "libomptarget.so.19.1")
    return folder


@cache
def with_old_cubin_headers(program):
    """Both runtimes get this copy."""
    copy = Path(SCRATCH.name, program.name)
    copy.write_bytes(simulation.with_old_cubin_headers(program.read_bytes()))
    copy.chmod(0o755)
    return copy


@dataclass(frozen=True)
class Machine:
    """Stand-in devices, and the build of the programs that runs on them."""

    build: str  # as given to add_gpu_programs
    settings: dict = field(default_factory=dict)
    on_llvm: bool = False
    suits_llvm: bool = False

    def but(self, **settings):
        return replace(self, settings={**self.settings, **settings})

    def beside_llvm(self):
        """Lighter and LLVM 19, running the same file."""
        llvm_folder()
        for name in ("body", "scenarios"):
            with_old_cubin_headers(PROGRAMS / f"{name}.{self.build}")
        return replace(self, suits_llvm=True), replace(self, suits_llvm=True, on_llvm=True)

    def is_built(self):
        return (PROGRAMS / f"body.{self.build}").exists()

    def run(self, name, *arguments, **settings):
        program = PROGRAMS / f"{name}.{self.build}"
        libraries = [llvm_folder(), LLVM_19] if self.on_llvm else [RUNTIME.parent]
        with tempfile.NamedTemporaryFile("r", dir=SCRATCH.name) as trace:
            inherited = {key: value for key, value in os.environ.items()
                         if not re.match("LIGHTER_|OMP_|LIBOMPTARGET_|.*_VISIBLE_DEVICES", key)}
            environment = {
                **inherited, "LD_LIBRARY_PATH": ":".join(map(str, [DRIVERS, *libraries])),
                "STAND_IN_CODE": str(program), "STAND_IN_TRACE": trace.name, **self.settings, **settings}
            done = subprocess.run(
                [with_old_cubin_headers(program) if self.suits_llvm else program, *map(str, arguments)],
                env=environment, capture_output=True, text=True, timeout=120, check=False)
            return Outcome(done.returncode, done.stdout, done.stderr, [json.loads(line) for line in trace])

    def scenario(self, *arguments, **settings):
        return self.run("scenarios", *arguments, **settings)

    def case(self, name, **settings):
        return self.run("body", HARNESS_CASE=name, **settings)


def in_parallel(function, items):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, items))
