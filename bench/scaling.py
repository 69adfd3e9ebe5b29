#!/usr/bin/env python3
"""Times a usual and a tenfold number of mappings, devices, kernels, libraries and more.

For libraries, the last column is the same built for the host alone, which is the dynamic loader's part.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
OFFLOAD = ["-fopenmp-targets=x86_64-pc-linux-gnu", "-DON_DEVICE=1"]
RUNS = 5


def source(kernels: int) -> str:
    region = "static int k{0}(void) {{ int x;\n#pragma omp target map(from : x)\nx = !omp_is_initial_device(); return x; }}\n"
    calls = "".join(f"n += k{i}();\n" for i in range(kernels))
    return ("#include <omp.h>\n" + "".join(region.format(i) for i in range(kernels))
            + f"int all_ran_on_device(void) {{ int n = 0;\n{calls}return n == ON_DEVICE * {kernels}; }}\n")


def build(compiler: list[str], folder: Path, kernels: int, flags: list[str]) -> Path:
    stem = folder / f"{kernels}-{len(flags)}"
    stem.with_suffix(".c").write_text(source(kernels))
    # -Bsymbolic keeps each copy of the library to its own region ids.
    subprocess.run([*compiler, "-fopenmp", *flags, "-fPIC", "-shared", "-Wl,-Bsymbolic", f"{stem}.c", "-o", f"{stem}.so"],
                   check=True)
    return stem.with_suffix(".so")


def measure(driver: Path, library: Path, first: Path, copies: int, runtime: str) -> list[float]:
    paths = [shutil.copy(library, f"{library}.{i}") for i in range(copies)]
    environment = {**os.environ, "LD_LIBRARY_PATH": runtime}
    runs = [subprocess.check_output([driver, first, *paths], env=environment).split() for _ in range(RUNS)]
    return [1e3 * statistics.median(map(float, phase)) for phase in zip(*runs)]


def measure_sizes(compiler: list[str], folder: Path, runtime: str) -> None:
    environment = {**os.environ, "LD_LIBRARY_PATH": runtime, "LIGHTER_CPU_DEVICES": "256"}
    print(f"{'':18} {'ms':>8} {'MiB':>8}")
    for what, usual in (("mappings", 100_000), ("elements", 100_000), ("devices", 25), ("image", 10)):
        for count in (usual, 10 * usual):
            program = folder / f"sizes-{count if what == 'image' else 0}"
            if not program.exists():
                subprocess.run([*compiler, "-O2", "-fopenmp", *OFFLOAD, f"-DIMAGE_MIB={program.name.split('-')[1]}",
                                HERE / "sizes.c", "-o", program], check=True)
            runs = [subprocess.check_output([str(program), what, str(count)], env=environment).split() for _ in range(RUNS)]
            seconds, kib = (statistics.median(map(float, column)) for column in zip(*runs))
            print(f"{count:8} {what:9} {1e3 * seconds:8.1f} {kib / 1024:8.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="22")
    parser.add_argument("runtime", type=lambda path: str(Path(path).resolve()))
    options = parser.parse_args()
    compiler = [str(HERE.parent / "scripts/offload-cc"), options.llvm, f"-L{options.runtime}"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure_sizes(compiler, folder, options.runtime)
        driver = folder / "libraries"
        subprocess.run([*compiler, "-O2", HERE / "libraries.c", "-o", driver], check=True)
        small, plain = build(compiler, folder, 1, OFFLOAD), build(compiler, folder, 1, ["-DON_DEVICE=0"])
        print(f"{'ms':>16} {'open':>8} {'launch':>8} {'close':>8} {'host only':>10}")
        for kernels in (1000, 10000):
            times = measure(driver, build(compiler, folder, kernels, OFFLOAD), small, 1, options.runtime)
            print(f"{kernels:6} kernels  ", *(f"{time:8.1f}" for time in times), flush=True)
        for copies in (100, 1000):
            times = measure(driver, small, small, copies, options.runtime)
            floor = sum(measure(driver, plain, small, copies, options.runtime))
            print(f"{copies:6} libraries", *(f"{time:8.1f}" for time in times), f"{floor:10.1f}", flush=True)


if __name__ == "__main__":
    main()
