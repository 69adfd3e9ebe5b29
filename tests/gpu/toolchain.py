#!/usr/bin/env python3
"""Builds an offloading program for a GPU, and keeps the bitcode that its image was made from.

Usage: toolchain.py COMPILER ARCH ARGUMENT...   as the compiler, with -c or -shared or neither
       toolchain.py --flags COMPILER ARCH       prints the command, one word on each line
       toolchain.py --list                      says for each compiler and maker what is missing

COMPILER is 14 to 23, or flang. ARCH is sm_80, gfx90a and so on. The arguments need -o, and
should name Lighter's folder with -L. A link leaves OUTPUT.device.bc: all units and the device
runtime, optimized. The status is 127 if something is missing.

GPU_RUNTIME_N names the folder of a device runtime that no package has. It is laid out like that
release's lib:
  17, 18: libomptarget.devicertl.a, libomptarget-nvptx-sm_80.bc and libomptarget-amdgpu-gfx90a.bc
  20: libomptarget.devicertl.a
  21 to 23: libompdevice.a in nvptx64-nvidia-cuda and in amdgcn-amd-amdhsa; flang uses 22's

conda-forge's clang 23 borrows the linker of 22, which cannot read its bitcode with `-g` or `-O0`.
Its device runtime must be bitcode that 22 reads.
"""

import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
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

    @property
    def opt(self) -> Path:
        """conda-forge's 23 has no tools, and borrows those of 22."""
        return self.tools / "opt" if (self.tools / "opt").exists() else Path("opt-22")

    def control(self) -> Path:
        """LLVM's own libomptarget of this version."""
        lib = f"usr/lib/llvm-{self.version}/lib"
        for folder in (self.tools.parent / "lib", TOOLCHAINS / f"peer-{self.version}" / lib,
                       TOOLCHAINS / f"debian-{self.version}" / lib):
            if (folder / "libomptarget.so").exists():
                return folder / "libomptarget.so"
        raise Missing(f"LLVM {self.version}'s own runtime is missing")

    def build(self, arguments: Sequence[Word], output: Word, timeout: float = 300) -> str:
        """Compiles or links, and returns the compiler's warnings. Safe in several threads."""
        output = Path(output).absolute()
        words = [str(word) for word in arguments]
        if self.version == 14:
            # For AMD, -lm brings in ROCm's libraries, whose bitcode is too new for it.
            words = ["-Wl,-lm" if word == "-lm" else word for word in words]
        elif "-c" not in words:
            words += [*self.libraries(), "-Wl,--save-temps"]
        bitcode_of(output).unlink(missing_ok=True)
        with tempfile.TemporaryDirectory(prefix="toolchain-") as scratch:
            build = Build(self, Path(scratch), timeout)
            build.modules += [bitcode_of(word) for word in words if bitcode_of(word).exists()]
            for step in steps_of(build.run(*self.command, *words, "-o", output, "-###")):
                build.take(step)
            if len(build.modules) == 1:
                shutil.copyfile(build.modules[0], bitcode_of(output))
            elif build.modules:
                build.run(self.tools / "llvm-link", *build.modules, "-o", bitcode_of(output))
            return build.warnings

    def libraries(self) -> list[str]:
        """What a link needs after the program's own files."""
        asks_itself = "-nogpulib" not in self.flags
        if self.version <= 20:
            return [f"-L{self.runtime}"] + ["-lomptarget.devicertl"] * (not asks_itself)
        words = [f"-L{self.runtime / self.triple}"] + ["-lompdevice"] * (not asks_itself)
        return [part for word in words for part in ("-Xoffload-linker", word)]


@dataclass
class Build:
    """Runs the steps that the compiler's driver has planned, and notes the final modules."""

    toolchain: Toolchain
    scratch: Path
    timeout: float
    modules: list[Path] = field(default_factory=list)
    warnings: str = ""

    def run(self, *command: Word, folder: Path | None = None) -> str:
        done = subprocess.run(command, cwd=folder, env={**os.environ, "TMPDIR": str(self.scratch)},
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace",
                              timeout=self.timeout)
        if done.returncode != 0:
            raise BuildError(self.warnings + done.stdout)
        return done.stdout

    def take(self, step: list[str]) -> None:
        tool, compiler = Path(step[0]).name, self.toolchain.compiler
        if tool == "clang-linker-wrapper":
            self.link(step)
        elif "-triple" in step and after("-triple", step) == self.toolchain.triple and "-E" not in step:
            self.compile_for_device(step)
        elif tool == "ptxas" and compiler == "flang":
            shutil.copyfile(step[-2], after("--output-file", step))
        else:
            self.warnings += self.run(*step)
            if tool == "llc":  # clang 14 for AMD
                self.modules = [Path(step[1])]

    def compile_for_device(self, step: list[str]) -> None:
        compiler = self.toolchain.compiler
        as_bitcode = ["-emit-llvm-bc" if word == "-S" else word for word in step]
        # flang has no flag for NVIDIA's LTO, so its bitcode passes ptxas by.
        self.warnings += self.run(*(as_bitcode if compiler == "flang" else step))
        if compiler == "14" and "-S" in step:
            # It has no LTO at all, and each unit holds the device runtime.
            self.modules.append(self.scratch / f"unit{len(self.modules)}.bc")
            self.run(*as_bitcode, "-o", self.modules[-1])
        elif compiler == "23" and self.toolchain.opt.parent != self.toolchain.tools:
            # The linker of 22, which it borrows, reads all but the module's summary.
            self.run(self.toolchain.opt, after("-o", step), "-o", after("-o", step))

    def link(self, step: list[str]) -> None:
        # It saves its files in the current folder.
        self.warnings += self.run(*map(absolute, step), folder=self.scratch)
        self.modules = [*self.scratch.glob("*.postopt.bc"), *self.scratch.glob("*.precodegen.bc")]
        passes = ""
        if self.toolchain.version == 15:
            # It saves the module only before the optimizer, so the same passes are run again.
            level = "".join(word[-2:] for word in step if word.startswith("--opt-level=")) or "O2"
            self.modules = list(self.scratch.glob(f"*-device-{self.toolchain.triple}*.bc"))
            passes = f"lto<{level}>"
        elif self.toolchain.version >= 20 and self.toolchain.triple == NVIDIA:
            passes = "nvvm-reflect"  # the device runtime's questions about the GPU are still open
        for module in self.modules if passes else []:
            self.run(self.toolchain.opt, f"-passes={passes}", f"-mcpu={self.toolchain.arch}", module, "-o", module)


def steps_of(plan: str) -> list[list[str]]:
    if re.search(r"^\S+: error: ", plan, re.M):  # up to 16 the status does not tell
        raise BuildError(plan)
    return [[re.sub(r"\\(.)", r"\1", word) for word in re.findall(r'"((?:\\.|[^"\\])*)"', line)]
            for line in plan.splitlines() if line.startswith(' "')]


def after(option: str, words: list[str]) -> str:
    return words[words.index(option) + 1]


def absolute(word: str) -> str:
    option, path = ("-L", word[2:]) if word.startswith("-L") else ("", word)
    return option + str(Path(path).absolute()) if path and os.path.exists(path) else word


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


def vendor_flags(compiler: str, version: int, triple: str, arch: str, runtime: Path) -> list[str]:
    if triple == NVIDIA:
        cuda = ask(str(ROOT / "scripts/cuda-folder"))
        if not cuda:
            raise Missing("the CUDA toolkit is missing")
        if compiler == "flang":  # it looks for ptxas in PATH
            return []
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
    tools = Path(clang).resolve().parent
    # Without its own, clang takes any lld, and an older one refuses its objects.
    if triple == AMD and not (tools / "ld.lld").exists() and not shutil.which(f"ld.lld-{min(version, 22)}"):
        raise Missing(f"lld {min(version, 22)} is missing")
    flags = ["-O2", "-fopenmp"]
    if version <= 15:
        flags += [f"-fopenmp-targets={triple}", f"-Xopenmp-target={triple}", f"-march={arch}"]
    else:
        flags += [f"--offload-arch={arch}"]
    flags += ["-foffload-lto"] * (compiler not in ("14", "flang"))
    flags += vendor_flags(compiler, version, triple, arch, runtime)
    return Toolchain(compiler, version, arch, triple, runtime, tools, tuple(flags))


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
