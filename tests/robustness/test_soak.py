"""Keeps every local back end busy for SOAK_SECONDS, and finds what grows.

It splits the run into eight windows. It fails if the heap, resident memory or address mappings rise in six steps or
end well above their start, or if descriptors rise at all. Resident memory does rise by 4 MiB for each new GPU
stream.
"""

import os
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from tour_support import FOLDER, GPUS, LIBRARY, environment, finish

SECONDS = float(os.environ.get("SOAK_SECONDS") or 60)
# In rounds. The GPUs' pools of streams fill during the warm-up.
WARM_UP, WINDOWS, LEAST_WINDOW = 100, 8, 5
KIB, MIB = 1 << 10, 1 << 20

# A rise from one window to the next counts if it is above both of the first two, for each round
# and in all. The third is the most by which the last window may exceed the first.
LIMITS = {"heap": (24, 256, MIB), "resident": (16 * KIB, 256 * KIB, 64 * MIB), "mappings": (0, 0, 64),
          "descriptors": (0, 0, 0)}


def soak(isolated):
    # Spans are small so that the pool keeps giving memory back, and so that the stand-ins are quick.
    # Those never reuse an address, and would run out with the usual heap for each image.
    # What malloc caches for each thread would count as in use, and so would libomp's 1 MiB for each.
    return finish([FOLDER / "soak", LIBRARY, str(SECONDS), str(WARM_UP + WINDOWS * LEAST_WINDOW), str(WARM_UP)],
                  environment(LIGHTER_DEVICES=",".join([*GPUS, "cpu"]), LIGHTER_ISOLATED=isolated,
                              STAND_IN_CUDA="sm_80", STAND_IN_HSA="gfx942", LIGHTER_POOL_LIMIT="128K",
                              LIBOMP_NUM_HIDDEN_HELPER_THREADS="3", LIBOMPTARGET_HEAP_SIZE="1048576",
                              GLIBC_TUNABLES="glibc.malloc.tcache_count=0", KMP_MALLOC_POOL_INCR="16k"),
                  patience=SECONDS + 400)


def floors_of(samples):
    """The least of each window after the warm-up, and the windows' length."""
    length = (len(samples) - WARM_UP) // WINDOWS
    return [min(samples[start:start + length])
            for start in range(len(samples) - WINDOWS * length, len(samples), length)], length


class Soak(unittest.TestCase):
    def assert_flat(self, name, samples):
        """A cache grows now and then, when threads first meet in a new way. A leak grows all the time."""
        each_round, least_rise, most = LIMITS[name]
        floors, length = floors_of(samples)
        rises = sum(after - before > max(each_round * length, least_rise)
                    for before, after in zip(floors, floors[1:]))
        print(f"    {name}: {floors[0]} to {floors[-1]}", file=sys.stderr)
        self.assertLess(rises, WINDOWS - 2, f"it keeps growing: {floors}")
        self.assertLessEqual(floors[-1] - floors[0], most, floors)

    def judge(self, ending, processes, seconds):
        status, output, errors = ending
        self.assertEqual((status, errors), (0, ""))
        first, *lines = output.splitlines()
        self.assertEqual(first, f"{len(GPUS) + 1} devices")
        for process in processes:
            rounds = [[int(word) for word in line.split()[1:]] for line in lines if line.startswith(process)]
            *columns, busy_us = zip(*rounds)
            print(f"  {process}: {len(rounds)} rounds, {busy_us[-1] / 1e6 / seconds:.2f} of a core", file=sys.stderr)
            for name, samples in zip(LIMITS, columns, strict=True):
                with self.subTest(process=process, measure=name):
                    self.assert_flat(name, samples)

    def test_nothing_grows(self):
        start = time.monotonic()
        with ThreadPoolExecutor() as pool:
            plain, isolated = pool.map(soak, ("off", "on"))
        for kind, ending, processes in (("cpu", plain, ["program"]), ("isolated", isolated, ["program", "worker"])):
            print(", ".join([*GPUS, kind]), file=sys.stderr)
            with self.subTest(kind):
                self.judge(ending, processes, time.monotonic() - start)


if __name__ == "__main__":
    unittest.main()
