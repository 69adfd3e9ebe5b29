#!/usr/bin/env python3
"""Builds an offloading program for a GPU, and keeps the bitcode that its image was made from.

Usage: toolchain.py COMPILER ARCH ARGUMENT...   as the compiler, with -c or -shared or neither
       toolchain.py --flags COMPILER ARCH       prints the command, one word on each line
       toolchain.py --list                      says for each compiler and maker what is missing

COMPILER is 14 to 23, or flang. ARCH is sm_80, gfx90a and so on. The arguments need -o, and
should name Lighter's folder with -L. A link leaves OUTPUT.device.bc: all units and the device
runtime, optimized. The status is 127 if something is missing.

GPU_RUNTIME_N names the folder of a device runtime that no package has. It is laid out like that
release's lib: libomptarget.devicertl.a up to 20, and TRIPLE/libompdevice.a from 21.
"""

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OFFLOAD_CC = str(ROOT / "scripts/offload-cc")
TOOLCHAINS = Path(os.environ.get("TOOLCHAINS") or ROOT / "build/toolchains")
ROCM = Path("/usr/lib/x86_64-linux-gnu/amdgcn/bitcode")
COMPILERS = [*map(str, range(14, 24)), "flang"]
NVIDIA, AMD = "nvptx64-nvidia-cuda", "amdgcn-amd-amdhsa"

Word = str | Path


class Missing(Exception):
    """A compiler, a device runtime or a vendor's tool is not at hand."""


class BuildError(Exception):
    """The compiler failed, and the text is its output."""


def bitcode_of(output: Word) -> Path:
    return Path(f"{output}.device.bc")


def ask(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def run(command: Sequence[Word], scratch: Path, timeout: float) -> str:
    done = subprocess.run(command, env={**os.environ, "TMPDIR": str(scratch)}, timeout=timeout,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    if done.returncode != 0:
        raise BuildError(done.stdout)
    return done.stdout


@dataclass(frozen=True)
class Toolchain:
    """One compiler for one GPU; `find` makes it."""

    compiler: str
    version: int
    arch: str
    triple: str
    runtime: Path
    tools: Path  # the folder of this version's opt and llvm-link
    flags: tuple[str, ...]

    @property
    def command(self) -> list[str]:
        return [OFFLOAD_CC, self.compiler, *self.flags]

    def build(self, arguments: Sequence[Word], output: Word, timeout: float = 300) -> str:
        """Compiles or links, and returns the compiler's warnings. Safe in several threads."""
        output = Path(output).absolute()
        words = [str(word) for word in arguments]
        bitcode_of(output).unlink(missing_ok=True)
        with tempfile.TemporaryDirectory(prefix="toolchain-") as name:
            scratch = Path(name)
            if self.version == 14:
                return self.build_by_steps(words, output, scratch, timeout)
            if "-c" in words:
                return run([*self.command, *words, "-o", output], scratch, timeout)
            return self.link(words, output, scratch, timeout)

    def link(self, words: list[str], output: Path, scratch: Path, timeout: float) -> str:
        # The linker saves its files in the current folder, so every path must lead from anywhere.
        words = [absolute(word) for word in words]
        command = [*self.command, *words, *self.libraries(), "-Wl,--save-temps", "-o", output.name]
        warnings = run(["env", "-C", scratch, *command], scratch, timeout)
        shutil.move(scratch / output.name, output)
        if self.version == 15:
            # It saves the module only before the optimizer, so the same passes are run again.
            levels = [word[1:] for word in self.flags + tuple(words) if re.fullmatch("-O[0-3]", word)]
            for module in scratch.glob(f"*-device-{self.triple}*.bc"):
                run([self.tools / "opt", f"-passes=lto<{levels[-1]}>", f"-mcpu={self.arch}", module,
                     "-o", bitcode_of(output)], scratch, timeout)
        else:
            for module in [*scratch.glob("*.postopt.bc"), *scratch.glob("*.precodegen.bc")]:
                shutil.move(module, bitcode_of(output))
        return warnings

    def libraries(self) -> list[str]:
        """What a link needs after the program's own files."""
        if self.version <= 20:
            return [f"-L{self.runtime}", "-lomptarget.devicertl"]
        return ["-Xoffload-linker", str(self.runtime / self.triple / "libompdevice.a")]

    def build_by_steps(self, words: list[str], output: Path, scratch: Path, timeout: float) -> str:
        """clang 14 has no device LTO, so this runs its steps and takes what reaches the back end."""
        # For AMD, -lm brings in ROCm's libraries, whose bitcode is too new for it.
        words = ["-Wl,-lm" if word == "-lm" else word for word in words]
        plan = run([*self.command, *words, "-o", output, "-###"], scratch, timeout)
        modules = [bitcode_of(word) for word in words if bitcode_of(word).exists()]
        warnings = ""
        for step in (shlex.split(line) for line in plan.splitlines() if line.startswith(' "')):
            warnings += run(step, scratch, timeout)
            if Path(step[0]).name == "llc":
                modules = [Path(step[1])]
            elif step[1:4] == ["-cc1", "-triple", NVIDIA] and "-S" in step:
                modules.append(scratch / f"unit{len(modules)}.bc")
                step[step.index("-S")] = "-emit-llvm-bc"
                run([*step, "-o", modules[-1]], scratch, timeout)
        if modules:
            run([self.tools / "llvm-link", *modules, "-o", bitcode_of(output)], scratch, timeout)
        return warnings


def absolute(word: str) -> str:
    option, path = (word[:2], word[2:]) if word[:2] in ("-I", "-L") else ("", word)
    return option + os.path.abspath(path) if path and os.path.exists(path) else word


def find_runtime(version: int, triple: str, arch: str) -> Path:
    maker = "nvptx" if triple == NVIDIA else "amdgpu"
    if version == 14:
        name = f"libomptarget-new-{maker}-{arch}.bc"
    elif version <= 19:
        name = f"libomptarget-{maker}-{arch}.bc"
    else:
        name = "libomptarget.devicertl.a" if version == 20 else f"{triple}/libompdevice.a"
    variable = f"GPU_RUNTIME_{version}"
    if given := os.environ.get(variable):
        if not Path(given, name).exists():
            raise BuildError(f"{variable} is {given}, which has no {name}\n")
        return Path(given).absolute()
    for root in Path("/"), TOOLCHAINS / f"debian-{version}":
        if (root / f"usr/lib/llvm-{version}/lib" / name).exists():
            return root / f"usr/lib/llvm-{version}/lib"
    raise Missing(f"no package has clang {version}'s device runtime for {arch}; set {variable}")


def vendor_flags(version: int, triple: str, arch: str, runtime: Path) -> list[str]:
    if triple == NVIDIA:
        cuda = ask(str(ROOT / "scripts/cuda-folder"))
        if not cuda:
            raise Missing("the CUDA toolkit is missing")
        flags = [f"--cuda-path={cuda}", "-Wno-unknown-cuda-version"]
        return flags + [f"--libomptarget-nvptx-bc-path={runtime}"] * (version <= 19)
    if version == 14:
        return [f"--libomptarget-amdgcn-bc-path={runtime}", f"--rocm-device-lib-path={ROCM}"]
    if (ROCM / f"oclc_isa_version_{arch[3:].split(':')[0]}.bc").exists():
        # These libraries end at version 5 of the code object.
        return [f"--rocm-device-lib-path={ROCM}"] + ["-mcode-object-version=5"] * (version >= 21)
    return ["-nogpulib"]


@functools.cache
def find(compiler: str, arch: str) -> Toolchain:
    """Raises Missing, with the reason, if this machine cannot build for that pair."""
    if compiler not in COMPILERS or not re.match("sm_|gfx", arch):
        raise BuildError(f"expected a compiler of {', '.join(COMPILERS)}, and sm_N or gfxN\n")
    version = 22 if compiler == "flang" else int(compiler)
    clang = ask(OFFLOAD_CC, "--path", str(version))
    if not clang:
        raise Missing(f"clang {version} is missing")
    if compiler == "flang" and not shutil.which("flang-22"):
        raise Missing("flang 22 is missing")
    triple = NVIDIA if arch.startswith("sm_") else AMD
    runtime = find_runtime(version, triple, arch.split(":")[0])
    flags = ["-O2", "-fopenmp"]
    if version <= 15:
        flags += [f"-fopenmp-targets={triple}", f"-Xopenmp-target={triple}", f"-march={arch}"]
    else:
        flags += [f"--offload-arch={arch}"]
    flags += ["-foffload-lto"] * (version > 14) + vendor_flags(version, triple, arch, runtime)
    return Toolchain(compiler, version, arch, triple, runtime, Path(clang).resolve().parent, tuple(flags))


def main(words: list[str]) -> None:
    if words == ["--list"]:
        for compiler in COMPILERS:
            for arch in "sm_80", "gfx90a":
                try:
                    print(compiler, arch, find(compiler, arch).runtime)
                except Missing as reason:
                    print(compiler, arch, "missing:", reason)
    elif len(words) == 3 and words[0] == "--flags":
        print(*find(words[1], words[2]).command, sep="\n")
    elif "-o" in words[2:-1]:
        at = words.index("-o")
        sys.stderr.write(find(words[0], words[1]).build(words[2:at] + words[at + 2:], words[at + 1]))
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except Missing as missing:
        print(f"toolchain.py: {missing}", file=sys.stderr)
        sys.exit(127)
    except BuildError as error:
        sys.exit(str(error).rstrip())
