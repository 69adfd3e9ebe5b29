"""Times kernel shapes beside host loops, and then overheads, on LLVM's libomptarget and on Lighter in turn."""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from collections.abc import Callable, Iterable
from pathlib import Path

OFFLOAD_CC = Path(__file__).resolve().parent.parent / "scripts/offload-cc"

SHAPE_ROUNDS = 7


@dataclass(frozen=True)
class Scenario:
    program: str
    argument: str
    per: str
    rounds: int = 7
    environment: dict[str, str] = field(default_factory=dict)
    on_peer: bool = True


SCENARIOS = {
    "startup": Scenario("serial", "startup", "process", rounds=31),
    "teams": Scenario("parallel", "teams", "launch"),
    "teams-forked": Scenario("parallel", "teams", "launch", environment={"OMP_DYNAMIC": "false"}),
    "teams-threads": Scenario("parallel", "teams-threads", "launch"),
    "resident": Scenario("serial", "resident", "launch"),
    "isolated": Scenario("serial", "resident", "launch", environment={"LIGHTER_ISOLATED": "on"}),
    "threads": Scenario("serial", "threads", "launch"),
    "transient": Scenario("serial", "transient", "launch"),
    "table": Scenario("serial", "table", "launch", rounds=3),
    "mapper": Scenario("serial", "mapper", "element"),
    # LLVM's time is quadratic, and one round would take it many seconds.
    "mapper-large": Scenario("serial", "mapper-large", "element", on_peer=False),
    "strided": Scenario("serial", "strided", "element"),
    "strided-warm": Scenario("serial", "strided-warm", "element"),
    "bulk": Scenario("serial", "bulk", "MiB", rounds=5),
}


def build(name: str, llvm: str, peer: Path, folder: Path) -> Path:
    program = folder / name
    if not program.exists():
        flags = ["-O2", "-fopenmp", "-fopenmp-version=52", "-fopenmp-targets=x86_64-pc-linux-gnu"]
        source = Path(__file__).with_name(f"{name}.c")
        subprocess.run([OFFLOAD_CC, llvm, *flags, source, f"-L{peer}", "-lm", "-o", program], check=True)
    return program


def measure(program: Path, scenario: Scenario, runtime: Path) -> float:
    environment = {**os.environ, **scenario.environment, "LD_LIBRARY_PATH": str(runtime)}
    start = time.perf_counter_ns()
    done = subprocess.run(
        [program, scenario.argument], env=environment, capture_output=True, text=True, check=False
    )
    spent = time.perf_counter_ns() - start
    if done.returncode:
        sys.exit(f"{scenario.argument} failed on {runtime}: {done.stderr.strip()}")
    return spent if scenario.per == "process" else float(done.stdout)


def compare(program: Path, scenario: Scenario, peer: Path, lighter: Path) -> str:
    theirs: list[float] = []
    ours: list[float] = []
    for _ in range(scenario.rounds):
        if scenario.on_peer:
            theirs.append(measure(program, scenario, peer))
        ours.append(measure(program, scenario, lighter))
    if not theirs:
        return f"{'-':>14}{statistics.median(ours):>14,.1f}{'-':>10}"
    speed_up = statistics.median(slow / fast for slow, fast in zip(theirs, ours))
    return f"{statistics.median(theirs):>14,.1f}{statistics.median(ours):>14,.1f}{speed_up:>9.1f}x"


def measure_shape(program: Path, shape: str, where: str, runtime: Path) -> tuple[float, float]:
    done = subprocess.run([program, shape, where], env={**os.environ, "LD_LIBRARY_PATH": str(runtime)},
                          capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{shape} failed on {runtime}: {done.stderr.strip()}")
    spent, checksum = map(float, done.stdout.split())
    return spent, checksum


def compare_rounds(shape: str, count: int, measure_round: Callable[[], Iterable[tuple[float, float]]]) -> str:
    """A round gives the time and checksum of the host, the peer and Lighter.

    The machine's speed drifts, so only runs that are neighbours in time are compared."""
    rounds = []
    for _ in range(count):
        (host, wanted), (theirs, _), (ours, got) = measure_round()
        if not math.isclose(wanted, got, rel_tol=1e-9):
            sys.exit(f"{shape}: the result differs from the host's")
        rounds.append((host, theirs / host, ours / host))
    return "{:>12,.0f}{:>13.2f}x{:>13.2f}x".format(*(statistics.median(column) for column in zip(*rounds)))


def compare_shape(program: Path, shape: str, peer: Path, lighter: Path) -> str:
    ways = ("host", peer), ("device", peer), ("device", lighter)
    return compare_rounds(shape, SHAPE_ROUNDS, lambda: [measure_shape(program, shape, *way) for way in ways])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="22", help="the version of clang and of the peer")
    parser.add_argument("runtime", type=Path, help="the folder that holds Lighter's library")
    parser.add_argument("scenarios", nargs="*", help=f"shapes of shapes.c, and some of: {', '.join(SCENARIOS)}")
    arguments = parser.parse_args()
    found = subprocess.run([OFFLOAD_CC.with_name("setup"), "--peer"], capture_output=True, text=True,
                           env={**os.environ, "LLVM": arguments.llvm}, check=False)
    if found.returncode:
        parser.error(f"the runtime of LLVM {arguments.llvm} is missing; 'make bench' fetches it")
    peer = Path(found.stdout.strip())
    if not (arguments.runtime / "libomptarget.so").exists():
        parser.error(f"there is no libomptarget.so in {arguments.runtime}")
    lighter = arguments.runtime.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        program = build("shapes", arguments.llvm, peer, Path(scratch))
        shapes = subprocess.check_output([program], env={**os.environ, "LD_LIBRARY_PATH": str(lighter)}, text=True).split()
        chosen = arguments.scenarios or [*shapes, *SCENARIOS]
        for name in chosen:
            if name not in shapes and name not in SCENARIOS:
                parser.error(f"there is no scenario '{name}'")
        print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}; medians in ns")
        for index, name in enumerate(name for name in chosen if name in shapes):
            if index == 0:
                print(f"{'shape':<17}{'host loop':>12}{'LLVM ' + arguments.llvm:>14}{'Lighter':>14}")
            print(f"{name:<17}{compare_shape(program, name, peer, lighter)}", flush=True)
        for index, name in enumerate(name for name in chosen if name in SCENARIOS):
            if index == 0:
                print(f"{'scenario':<15}{'per':<8}{'LLVM ' + arguments.llvm:>14}{'Lighter':>14}{'speed-up':>10}")
            scenario = SCENARIOS[name]
            figures = compare(build(scenario.program, arguments.llvm, peer, Path(scratch)), scenario, peer, lighter)
            print(f"{name:<15}{scenario.per:<8}{figures}", flush=True)


if __name__ == "__main__":
    main()
