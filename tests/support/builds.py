"""Builds the files that inspect and wrap are tested on, each once, and keeps them as fuzzing seeds."""

import atexit
import functools
import itertools
import json
import os
import shutil
import struct
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import BUILD, NOT_SANITIZED, RUNTIME, TESTS, lighter, run

SOURCES = TESTS / "fixtures"
COMPILER = TESTS.parent / "scripts/offload-cc"
DEFAULT = int(os.environ.get("OFFLOAD_VERSION") or 22)
VERSIONS = [int(version) for version in run(COMPILER, "--list").stdout.split()]
CPU = "-fopenmp-targets=x86_64-pc-linux-gnu"
MARCH_V3 = ("-Xopenmp-target=x86_64-pc-linux-gnu", "-march=x86-64-v3")
NOTE_V3 = ("-Xoffload-linker", "-z", "-Xoffload-linker", "x86-64-v3")
SANITIZER = os.environ.get("SANITIZE_LINKING", "").split()
if SANITIZER:  # its library belongs to one clang, and another's linker may not take it
    VERSIONS = [DEFAULT]
WORK = Path(tempfile.mkdtemp(prefix="lighter-"))
numbers = itertools.count()
os.environ["LIGHTER_DEVICES"] = "cpu"  # whatever GPUs the machine has


@atexit.register
def keep_seeds():
    seeds = BUILD / "tests/seeds" / Path(sys.argv[0]).stem
    shutil.rmtree(seeds, ignore_errors=True)
    seeds.mkdir(parents=True)
    for number, path in enumerate(sorted(WORK.rglob("*"))):
        if path.is_file() and path.suffix != ".c" and 0 < path.stat().st_size <= 64 * 1024:
            shutil.copyfile(path, seeds / str(number))
    shutil.rmtree(WORK)


def fresh(name):
    """A path in an empty folder."""
    folder = WORK / str(next(numbers))
    folder.mkdir()
    return folder / name


def written(name, data):
    path = fresh(name)
    path.write_bytes(data)
    return path


def need(program):
    if not shutil.which(program):
        raise unittest.SkipTest(f"{program} is missing")
    return shutil.which(program)


def need_llvm_22s_runtime():
    folder = run(TESTS.parent / "scripts/setup", "--peer").stdout.strip()
    if DEFAULT != 22 or not Path(folder, "libomptarget.so.22.1").exists():
        raise unittest.SkipTest("LLVM 22's runtime is missing")
    return folder


def check(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


def clang(*arguments, version=DEFAULT):
    if version not in VERSIONS:
        raise unittest.SkipTest(NOT_SANITIZED if SANITIZER else f"clang {version} is missing")
    return run(COMPILER, str(version), "-O1", "-fPIC", "-fopenmp", f"-L{RUNTIME.parent}", *arguments)


def build(name, *arguments, version=DEFAULT):
    output = fresh(name)
    done = clang(*arguments, "-o", output, version=version)
    assert done.returncode == 0, done.stderr
    return output


@functools.lru_cache(None)
def compiled(source="sum.c", *flags, version=DEFAULT):
    return build("unit.o", "-c", CPU, *flags, SOURCES / source, version=version)


@functools.lru_cache(None)
def linked(unit, *flags, version=DEFAULT, name="app"):
    return build(name, *SANITIZER, CPU, unit, *flags, version=version)


def program(*flags, version=DEFAULT):
    return linked(compiled("sum.c", *flags, version=version), version=version)


def program_v3(*flags):
    if DEFAULT == 14:
        raise unittest.SkipTest("clang 14 has no -Xoffload-linker")
    return linked(compiled("sum.c", *MARCH_V3), *MARCH_V3, *flags)


@functools.lru_cache(None)
def gpu_program(architectures, *flags):
    if "sm_" in architectures:
        need("ptxas")
    return build("gpu", *SANITIZER, "-O2", "-fopenmp-extensions", f"--offload-arch={architectures}", "-nogpulib",
                 *flags, SOURCES / "bare.c", version=22)


def linker(name):
    return f"--ld-path={need('ld.' + name)}"


@functools.lru_cache(None)
def images_of(file):
    folder = fresh("images")
    done = lighter("inspect", "--extract", folder, file)
    assert done.returncode == 0, done.stderr
    return sorted(folder.iterdir())


def report(file, *flags, **options):
    done = lighter("inspect", "--json", *flags, file, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def descriptors(file, *flags, **options):
    return [found for listed in report(file, *flags, **options)["files"] for found in listed["descriptors"]]


def for_each_version(case, test, versions=range(14, 24)):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for version, result in [(version, pool.submit(test, version)) for version in versions]:
            with case.subTest(clang=version):
                result.result()


def container(*records, version=1):
    """Each record is a payload, a triple and an architecture."""
    assert version == 2 or len(records) == 1
    pair_size = 16 if version == 1 else 24
    start = 32 + len(records) * (40 + 2 * pair_size)
    heads = pairs = tail = b""
    for payload, triple, arch in records:
        first_pair = 32 + 40 * len(records) + len(pairs)
        for key, value in (("triple", triple), ("arch", arch)):
            at = start + len(tail)
            pairs += struct.pack("<3Q", at, at + len(key) + 1, len(value))[:pair_size]
            tail += f"{key}\0{value}\0".encode()
        tail += bytes(-len(tail) % 8)
        heads += struct.pack("<HHI4Q", 1, 1, 0, first_pair, 2, start + len(tail), len(payload))
        tail += payload + bytes(-len(payload) % 8)
    count = 40 if version == 1 else len(records)
    return struct.pack("<4sI3Q", b"\x10\xff\x10\xad", version, start + len(tail), 32, count) + heads + pairs + tail


def bsd_archive(*members):
    parts = [b"!<arch>\n"]
    for name, contents in members:
        size = len(name) + len(contents)
        header = f"{f'#1/{len(name)}':16}{0:<12}{0:<6}{0:<6}{644:<8}{size:<10}`\n"
        parts += [header.encode(), name, contents, b"\n" * (size % 2)]
    return b"".join(parts)


def patched(data, offset, layout, *values):
    return data[:offset] + struct.pack(layout, *values) + data[offset + struct.calcsize(layout):]


def without_sections(file):
    return written(file.name, patched(patched(file.read_bytes(), 40, "<Q", 0), 60, "<HH", 0, 0))


def host_library(path, *arguments):
    check("cc", "-shared", "-xc", os.devnull, "-xnone", "-Wl,--no-as-needed", *arguments, "-o", path)
    return path


PTX = b"""//
// Generated by LLVM NVPTX Back-End
.version 8.0
.target sm_80
.address_size 64
.extern .global .align 4 .u32 elsewhere;
.weak .global .align 4 .u32 __omp_rtl_debug_kind;
.visible .global .align 8 .b8 table[24] = {7};
.weak .entry __omp_offloading_1_2_main_l3(
\t.param .u64 first
)
{
\tret;
}
"""
