"""Builds one file for a GPU and runs it over a stand-in driver, on Lighter or on LLVM's runtime."""

import argparse
import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import toolchain
from retarget import retarget
from toolchain import ROOT, BuildError, Missing, Toolchain

LINKED_NAME = "libomptarget.so.22.1"  # by which a program that was linked with Lighter asks for it


def with_old_cubin_headers(program: bytes) -> bytes:
    """LLVM 19 refuses the ELF header that CUDA 13 writes, so it gets the one before it."""
    contents = bytearray(program)
    for header in re.finditer(rb"\x7fELF\x02\x01\x01\x41\x08", program):
        sm = contents[header.start() + 49]
        contents[header.start() + 7:header.start() + 9] = b"\x33\x07"
        struct.pack_into("<I", contents, header.start() + 48, sm << 16 | 0x500 | sm)
    return bytes(contents)


def find_stand_in(build: Path, is_amd: bool) -> Path:
    """The folder that holds it. A build without tests gets its own, which is kept up to date."""
    library = "libhsa-runtime64.so.1" if is_amd else "libcuda.so.1"
    folder = build / "tests/gpu/drivers"
    if (folder / library).exists():
        return folder
    if not shutil.which("cmake"):
        raise Missing("cmake is missing, and the stand-in drivers are not built")
    folder = build / "stand-ins"
    for step in ["-S", str(ROOT / "tests/gpu/drivers"), "-B"], ["--build"]:
        done = subprocess.run(["cmake", *step, folder], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if done.returncode != 0:
            raise BuildError(done.stdout)
    if not (folder / library).exists():
        raise Missing("AMD's stand-in needs the headers in the package libhsa-runtime-dev")
    return folder


def build_program(compiler: Toolchain, source: Path, flags: list[str], build: Path, program: Path) -> None:
    language = ["--driver-mode=g++"] if source.suffix in (".cpp", ".cc", ".cxx", ".C") else []
    sys.stderr.write(compiler.build([*language, source, *flags, f"-L{build}/lib/lighter", "-lm"], program))
    if toolchain.bitcode_of(program).exists():  # not if the file has no device code
        retarget(program, toolchain.bitcode_of(program))


def prepare_control(compiler: Toolchain, program: Path, settings: dict[str, str]) -> Path:
    """Returns what to run. LLVM's runtime relies on some things that no vendor promises."""
    runtime = compiler.control()
    folder = program.parent / "control"
    folder.mkdir(exist_ok=True)
    (folder / LINKED_NAME).unlink(missing_ok=True)
    (folder / LINKED_NAME).symlink_to(runtime)
    settings["LD_LIBRARY_PATH"] += f":{folder}:{runtime.parent}"
    gpus = "STAND_IN_HSA" if compiler.triple == toolchain.AMD else "STAND_IN_CUDA"
    settings[gpus] = ",".join(f"{gpu}:lenient" for gpu in settings[gpus].split(","))
    if compiler.triple == toolchain.AMD:
        # It packs firstprivate arrays into a buffer that is gone when its handler copies it. But a
        # copy that waits frees the reduction buffer, so the launch environment's 16 bytes must not.
        settings.setdefault("LIBOMPTARGET_AMDGPU_MAX_ASYNC_COPY_BYTES", "17")
        return program
    copy = folder / program.name
    copy.write_bytes(with_old_cubin_headers(program.read_bytes()))
    copy.chmod(0o755)
    return copy


def simulate(options: argparse.Namespace, folder: Path) -> int:
    build, program = options.build.absolute(), folder / options.file.stem
    if not options.file.is_file():
        raise Missing(f"there is no file {options.file}")
    if not (build / "bin/lighter").exists():
        raise Missing(f"Lighter is not built in {build}; run make, or give --build")
    compiler = toolchain.find(options.compiler, options.arch)
    is_amd = compiler.triple == toolchain.AMD
    libraries = [str(find_stand_in(build, is_amd)), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    settings = {"STAND_IN_HSA": options.arch * is_amd, "STAND_IN_CUDA": options.arch * (not is_amd),
                "OMP_TARGET_OFFLOAD": "mandatory", **os.environ,
                "STAND_IN_CODE": str(program), "LD_LIBRARY_PATH": ":".join(libraries)}
    command = [build / "bin/lighter", "run", "--", program]
    build_program(compiler, options.file, shlex.split(options.flags), build, program)
    if options.control:
        command = [prepare_control(compiler, program, settings)]
    status = subprocess.run([*command, *options.arguments], env=settings).returncode
    return status if status >= 0 else 128 - status


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="simulate", description="Builds FILE for a GPU, and runs its device code in a simulator.",
        epilog="It exits as the program did; with 125 if the build fails, and 127 if something is missing.")
    parser.add_argument("arch", metavar="ARCH", help="sm_80, gfx90a and so on")
    parser.add_argument("file", metavar="FILE", type=Path, help="in C or C++")
    parser.add_argument("arguments", metavar="ARGUMENT", nargs="*", default=[], help="for the program")
    parser.add_argument("--compiler", metavar="VERSION", default="19", help="of clang; 19 by default")
    parser.add_argument("--flags", default="", help="more for the compiler, as in --flags='-O3 -DN=5'")
    parser.add_argument("--build", metavar="FOLDER", type=Path, default=ROOT / "build", help="where Lighter is built")
    parser.add_argument("--keep", metavar="FOLDER", type=Path, help="leaves the program and its bitcode there")
    parser.add_argument("--control", action="store_true", help="runs on LLVM's own runtime instead")
    options = parser.parse_intermixed_args()
    try:
        with tempfile.TemporaryDirectory(prefix="simulate-") as scratch:
            folder = (options.keep or Path(scratch)).absolute()
            folder.mkdir(parents=True, exist_ok=True)
            return simulate(options, folder)
    except Missing as missing:
        print(f"simulate: {missing}", file=sys.stderr)
        return 127
    except (BuildError, OSError, subprocess.TimeoutExpired) as error:
        print(f"simulate: the build failed:\n{str(error).rstrip()}", file=sys.stderr)
        return 125
