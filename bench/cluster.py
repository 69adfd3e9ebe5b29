#!/usr/bin/env python3
"""Times a cluster's devices beside plain MPI on the same transport, and how a job grows.

The scenarios are link, speed-up and growth. Runs alternate, and each figure is a median.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
RUNS = 5
BULK_GIB = 1 / 16


@dataclass(frozen=True)
class Transport:
    name: str
    family: str
    options: tuple[str, ...]

    def run(self, ranks: int, *command: str | Path) -> str:
        return subprocess.check_output([f"mpirun.{self.family}", *self.options, "-n", str(ranks), *command],
                                       env={**os.environ, "OMP_NUM_THREADS": "1"}, text=True)


OPEN_MPI = ("--allow-run-as-root", "--oversubscribe")
TRANSPORTS = [
    Transport("Open MPI, memory", "openmpi", OPEN_MPI),
    Transport("Open MPI, TCP", "openmpi",
              (*OPEN_MPI, "--mca", "pml", "ob1", "--mca", "btl", "tcp,self", "--mca", "btl_tcp_if_include", "lo")),
    Transport("MPICH, memory", "mpich", ("-bind-to", "core")),
    Transport("MPICH, TCP", "mpich", ("-bind-to", "core", "-genv", "MPIR_CVAR_NOLOCAL", "1",
                                      "-genv", "UCX_TLS", "tcp,self", "-genv", "UCX_NET_DEVICES", "lo")),
]


def medians(outputs: list[str]) -> list[float]:
    return [statistics.median(map(float, column)) for column in zip(*(output.split() for output in outputs))]


def link(folder: Path, on_lighter: list[str]) -> None:
    print(f"{'':16} us: ping-pong  with threads  launch   GiB/s out: MPI Lighter   back: MPI Lighter")
    for transport in TRANSPORTS:
        commands: list[list[str | Path]] = [[folder / transport.family], [folder / transport.family, "threads"],
                                            [*on_lighter, folder / "cluster"]]
        runs = [[transport.run(2, *command) for command in commands] for _ in range(RUNS)]
        plain, threaded, ours = (medians(list(outputs)) for outputs in zip(*runs))
        bulk = [f"{1e9 * BULK_GIB / plain[i]:9.2f} {plain[i] / ours[i]:7.0%}" for i in (1, 2)]
        print(f"{transport.name:16} {plain[0] / 1e3:13.2f} {threaded[0] / 1e3:13.2f} {ours[0] / 1e3:7.2f}",
              f"{ours[0] / plain[0]:5.2f}x", *bulk, flush=True)


def unbound() -> list[Transport]:
    return [Transport("Open MPI", "openmpi", (*OPEN_MPI, "--bind-to", "none")), Transport("MPICH", "mpich", ())]


def speed_up(folder: Path, on_lighter: list[str]) -> None:
    for transport in unbound():
        runs = [" ".join(re.findall(r"in (\S+) s", transport.run(ranks, *on_lighter, folder / "mandelbrot"))[0]
                         for ranks in (2, 3)) for _ in range(RUNS)]
        one, two = medians(runs)
        print(f"{transport.name:9} mandelbrot: {one:.3f} s on one worker, {two:.3f} s on two: {one / two:.2f}x",
              flush=True)


def growth(folder: Path, on_lighter: list[str]) -> None:
    print(f"{'':9} workers  join ms  first use ms  rank 0 MiB")
    for transport in unbound():
        for workers in (1, 2, 4, 8, 16, 32):
            join, use, kib = medians([transport.run(workers + 1, *on_lighter, folder / "cluster", "start")
                                      for _ in range(3)])
            print(f"{transport.name:9} {workers:7} {join / 1e6:8.0f} {use / 1e6:13.1f} {kib / 1024:11.1f}", flush=True)


def main() -> None:
    scenarios = {"link": link, "speed-up": speed_up, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="22")
    parser.add_argument("build", type=lambda path: Path(path).resolve())
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO")
    options = parser.parse_args()
    if unknown := set(options.scenarios) - set(scenarios):
        parser.error(f"unknown scenario '{unknown.pop()}'")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for source in (HERE / "cluster.c", HERE.parent / "examples/mandelbrot.c"):
            subprocess.run([HERE.parent / "scripts/offload-cc", options.llvm, "-O2", "-fopenmp",
                            "-fopenmp-targets=x86_64-pc-linux-gnu", f"-L{options.build}/lib/lighter", source,
                            "-o", folder / source.stem], check=True)
        for family in ("openmpi", "mpich"):
            subprocess.run([f"mpicc.{family}", "-O2", HERE / "mpi/ping_pong.c", "-o", folder / family], check=True)
        for scenario in options.scenarios or scenarios:
            scenarios[scenario](folder, [str(options.build / "bin/lighter"), "run", "--cluster", "--"])


if __name__ == "__main__":
    main()
