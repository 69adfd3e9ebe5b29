"""Times the shapes of jit.c and shapes.c, built for any x86-64 and as bitcode, in turn. The cache is warm."""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from compare import OFFLOAD_CC, measure_shape

AS_BITCODE = ["-fopenmp-target-jit", "-Wl,--device-compiler=-fuse-ld=lld"]
STARTS = 41


def build(name: str, llvm: str, runtime: Path, folder: str) -> tuple[Path, Path]:
    portable, bitcode = Path(folder, name), Path(folder, f"{name}-bitcode")
    flags = ["-O2", "-fopenmp", "-fopenmp-version=52", "-fopenmp-targets=x86_64-pc-linux-gnu", f"-L{runtime}"]
    command = [str(OFFLOAD_CC), llvm, *flags, str(Path(__file__).with_name(f"{name}.c")), "-lm", "-o"]
    subprocess.run([*command, str(portable)], check=True)
    subprocess.run([*command, str(bitcode), *AS_BITCODE[:2 if int(llvm) >= 20 else 1]], check=True)
    return portable, bitcode


def compare(programs: tuple[Path, Path], shape: str, runtime: Path, count: int) -> str:
    measure_shape(programs[1], shape, "device", runtime)
    rounds = []
    for _ in range(count):
        (before, wanted), (after, got) = (measure_shape(program, shape, "device", runtime) for program in programs)
        if not math.isclose(wanted, got, rel_tol=1e-9):
            sys.exit(f"{shape}: the results differ")
        rounds.append((before, after, before / after))
    return "{:>12,.0f}{:>12,.0f}{:>9.2f}x".format(*(statistics.median(column) for column in zip(*rounds)))


def time_start(program: Path, runtime: Path) -> int:
    start = time.perf_counter_ns()
    subprocess.run([program, "startup"], env={**os.environ, "LD_LIBRARY_PATH": str(runtime)}, capture_output=True, check=True)
    return time.perf_counter_ns() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="22", help="the version of clang")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("runtime", type=Path, help="the folder that holds Lighter's library")
    parser.add_argument("shapes", nargs="*", help="some of the shapes, or startup")
    arguments = parser.parse_args()
    runtime = arguments.runtime.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}; medians in ns")
        print(f"{'shape':<17}{'portable':>12}{'bitcode':>12}{'speed-up':>10}")
        for name in ("jit", "shapes"):
            programs = build(name, arguments.llvm, runtime, scratch)
            listed = subprocess.check_output([programs[0]], env={**os.environ, "LD_LIBRARY_PATH": str(runtime)}, text=True)
            for shape in listed.split():
                if shape in arguments.shapes or not arguments.shapes:
                    print(f"{shape:<17}{compare(programs, shape, runtime, arguments.rounds)}", flush=True)
        if "startup" in arguments.shapes or not arguments.shapes:
            programs = build("serial", arguments.llvm, runtime, scratch)
            starts = [[time_start(program, runtime) for program in programs] for _ in range(STARTS)]
            print("{:<17}{:>12,.0f}{:>12,.0f}".format("startup", *map(statistics.median, zip(*starts))))


if __name__ == "__main__":
    main()
