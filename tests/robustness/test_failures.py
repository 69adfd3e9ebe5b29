"""Fails each call that Lighter makes to the C library in turn.

FAILURES chooses which:
  unset: the first call from each call site, and ten chosen by TEST_SEED
  sample: the same, in a cluster too
  all: every call, which takes minutes
  worker:12, program:7+: that call, or it and all later ones
"""

import os
import random
import re
import shutil
import sys
import tempfile
import unittest
from collections import Counter

from gpu_support import in_parallel
from injection import INJECTOR, ROLES, Failure, inject, source_line
from spared_calls import SPARED
from support import LIGHTER, RUNTIME, run
from tour_support import FOLDER, GPUS, LIBRARY, environment

CHOICE = os.environ.get("FAILURES", "")
SEED = int(os.environ.get("TEST_SEED", "1"))
TOUR = [FOLDER / "twice", LIBRARY]
LONG_TOUR = [*TOUR, "detour"]
HEALTHY_RUNS, RANDOM_CALLS, CONFIRMATIONS = 4, 10, 3
CAUSES = ("out of memory|Cannot allocate memory|Too many open files|Resource temporarily unavailable|"
          "no (pinned )?memory left|is out of reach|injected failure")
SEQUEL = "OMP_TARGET_OFFLOAD is mandatory, and there is no device"  # after a warning that says why
# What the command adds after a run without findings.
VERDICTS = ("lighter: (0 errors, 0 warnings|no kernel ran on a checked device|a process crashed, was killed or ended|"
            "warning: '.*' never used Lighter)")
UNCHECKED = 67  # its status for a run whose records were lost
# The checker keeps freed blocks to catch late uses, and a second try frees one more. Interned
# texts are kept for good, and a construct that is first recorded on its second try may add one.
KEPT = r"1 block .*(add_block at placement|find_or_add at intern)\.c"


def choose(sites):
    """Unless all are asked for: the first call from each place in the code, and a few others."""
    if re.fullmatch(r"\w+:\d+\+?", CHOICE):
        role, number = CHOICE.rstrip("+").split(":")
        return [Failure(role, int(number), CHOICE.endswith("+"))]
    chosen, chance = [], random.Random(SEED)
    for role in ROLES:
        numbers = range(1, len(sites[role]) + 1)
        if CHOICE != "all":
            firsts = {sites[role].index(site) + 1 for site in sites[role]}
            numbers = sorted(firsts | set(chance.sample(numbers, min(RANDOM_CALLS, len(numbers)))))
        chosen += [Failure(role, number, lasts) for number in numbers for lasts in (False, True)]
    return chosen


def messages(done, chatter):
    return [line for line in done.stderr.splitlines() if not re.match(chatter, line)]


def find_fault(done, usual, chatter):
    """What is wrong with a run, if anything."""
    lines = messages(done, chatter)
    errors = [line for line in lines if not line.startswith("lighter: warning: ")]
    if done.status is None:
        return "it hangs"
    status = 0 if done.status == UNCHECKED else done.status
    if status not in (0, 1) or done.stdout:
        return f"it ends with {done.status}"
    if len(errors) != status or not all(line.startswith("lighter: error: ") for line in errors):
        return "it does not end with one message"
    if not all(re.search(CAUSES, line) or (place and SEQUEL in line) for place, line in enumerate(lines)):
        return "a message does not give the cause"
    extra = [f"{count} {kind} in the {role} {source_line(site)}"
             for (role, kind, site), count in (done.held - usual).items() if done.status == 0]
    leaks = [line for line in extra if not re.match(KEPT, line)]
    return "it leaks " + ", ".join(leaks) if leaks else None


class Sweeps(unittest.TestCase):
    def sweep(self, roles=("program",), command=LONG_TOUR, chatter="$^", **settings):
        # With one helper thread, every run keeps as many of the things that threads own.
        given = environment(**{"LD_PRELOAD": str(INJECTOR), "LIBOMP_NUM_HIDDEN_HELPER_THREADS": "1",
                               **settings})
        usual = Counter()
        for healthy in in_parallel(lambda _: inject(command, given), range(HEALTHY_RUNS)):
            usual |= healthy.held
            self.assertEqual((healthy.status, find_fault(healthy, usual, chatter)), (0, None),
                             healthy.stderr[-600:])
        self.assertEqual(tuple(role for role in ROLES if healthy.sites[role]), roles)
        failures = choose(healthy.sites)

        def attempt(failure):
            """A leak shows every time. What the timing of threads or the layout of a worker adds does not."""
            done = inject(command, given, failure)
            for _ in range(CONFIRMATIONS):
                if (find_fault(done, usual, chatter) or "").startswith("it leaks"):
                    done = inject(command, given, failure)
            return done

        outcomes = in_parallel(attempt, failures)
        faults = {}
        for failure, done in zip(failures, outcomes):
            fault = find_fault(done, usual, chatter)
            if fault and (done.site, fault) not in faults:
                faults[done.site, fault] = (f"FAILURES={failure}, {done.function} in {source_line(done.site)}: "
                                            f"{fault}\n" + "\n".join(messages(done, chatter)[:8]))
        self.assertFalse(bool(faults), "\n" + "\n".join(faults.values()))
        ends = Counter(done.status for done in outcomes if done.function)
        print(f"{self.id()}: {sum(map(len, healthy.sites.values()))} calls, {len(outcomes)} runs, "
              f"{ends[0]} right, {ends[1]} stopped", file=sys.stderr)
        # Threads make the number of calls vary a little, so the very last may not come.
        self.assertGreater(ends.total(), 0.9 * len(outcomes))

    def test_cpu_devices(self):
        self.sweep()

    def test_isolated_devices(self):
        self.sweep(ROLES, LIGHTER_ISOLATED="on")

    @unittest.skipUnless("cuda" in GPUS, "needs clang 19 and ptxas")
    def test_nvidia(self):
        self.sweep(LIGHTER_DEVICES="cuda", STAND_IN_CUDA="sm_80,sm_80")

    @unittest.skipUnless("hsa" in GPUS, "needs clang 19 and the headers of HSA")
    def test_amd(self):
        self.sweep(LIGHTER_DEVICES="hsa", STAND_IN_HSA="gfx942,gfx942")

    def test_info(self):
        self.sweep(command=TOUR, chatter=r"\S+ device \d+ info: ", LIBOMPTARGET_INFO="-1")

    def test_profile(self):
        with tempfile.NamedTemporaryFile() as trace:
            self.sweep(command=TOUR, LIBOMPTARGET_PROFILE=trace.name)

    def test_the_checker(self):
        # The injector goes before the checker's own malloc, and stays out of the command.
        self.sweep(ROLES, [LIGHTER, "check", "--", "sh", "-c", 'LD_PRELOAD="$0:$LD_PRELOAD" exec "$@"', INJECTOR,
                           *TOUR], VERDICTS, LD_PRELOAD="")

    @unittest.skipUnless(CHOICE, "takes minutes; FAILURES=sample includes it")
    @unittest.skipUnless(shutil.which("mpirun.mpich") and (RUNTIME.parent / "lighter-mpi-mpich.so").exists(),
                         "needs MPICH")
    def test_a_cluster(self):
        # When it ends a job, the launcher picks the status and writes a banner.
        launcher = ["sh", "-c", '"$@" >/dev/null || exit 1', "sh", "mpirun.mpich", "-n", "2"]
        self.sweep(("program", "worker"),
                   [*launcher, "env", f"LD_PRELOAD={INJECTOR}", LIGHTER, "run", "--cluster", "--", *TOUR],
                   f"{VERDICTS}|Abort.* MPI_Abort", LD_PRELOAD="", UCX_MEM_EVENTS="no")


def symbols(path, which):
    """Under their plain names, which _FORTIFY_SOURCE and newer C libraries decorate."""
    listed = run("nm", "--dynamic", f"--{which}-only", "--format=just-symbols", path).stdout.split()
    return {re.sub(r"^__isoc\d+_(\w+)|^__(\w+)_chk$|^__(open)_2$", r"\1\2\3", name.partition("@")[0])
            for name in listed}


class Injector(unittest.TestCase):
    def test_every_import_is_failed_or_spared_for_a_reason(self):
        files = [RUNTIME, *RUNTIME.parent.glob("lighter-*")]
        imports = set().union(*(symbols(path, "undefined") for path in files))
        spared = "|".join(" ".join(SPARED.values()).split())
        self.assertIn("memfd_create", imports)
        self.assertEqual({name for name in imports - symbols(INJECTOR, "defined") if not re.fullmatch(spared, name)},
                         set(), "wrap these in tests/robustness/injector, or add them to spared_calls.py")


if __name__ == "__main__":
    unittest.main()
