"""Times the shapes of shapes.c, built by gcc, on libgomp's host fallback and on Lighter in turn."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from compare import compare_rounds

ROUNDS = 5


def measure(command: list[str], **settings: str) -> tuple[float, float]:
    done = subprocess.run(command, env={**os.environ, **settings}, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed: {done.stderr.strip()}")
    spent, checksum = map(float, done.stdout.split())
    return spent, checksum


def compare(program: str, shape: str, lighter: str) -> str:
    return compare_rounds(shape, ROUNDS, lambda: [measure([program, shape, "host"]),
                                                  measure([program, shape, "device"], MAY_FALL_BACK="1"),
                                                  measure([lighter, "run", "--", program, shape, "device"])])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gcc", default="gcc")
    parser.add_argument("lighter", help="the command")
    parser.add_argument("shapes", nargs="*")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        program = f"{scratch}/shapes"
        subprocess.run([arguments.gcc, "-O2", "-fopenmp", "-foffload=disable", "-fno-builtin-omp_is_initial_device",
                        Path(__file__).with_name("shapes.c"), "-lm", "-o", program], check=True)
        print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}; medians in ns")
        print(f"{'shape':<17}{'host loop':>12}{'libgomp':>14}{'Lighter':>14}")
        for shape in arguments.shapes or subprocess.check_output([program], text=True).split():
            print(f"{shape:<17}{compare(program, shape, arguments.lighter)}", flush=True)


if __name__ == "__main__":
    main()
