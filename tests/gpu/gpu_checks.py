"""What every GPU back end must do over its stand-in. A test class inherits these and names a machine."""

import json
import os
import random
import re
import tempfile
from functools import partial
from pathlib import Path

from gpu_support import CASES, Machine, in_parallel
from support import TESTS

CHECK_FAILED = 97  # the harness's status
# Where each back end lists the driver's functions that return a status.
TABLES = {"cuda": ("src/backend/cuda/api.h", r"X\((cu\w+)", ""),
          "hsa": ("src/backend/hsa/library.h", r"X\(lt_hsa_result, (\w+)", "hsa_")}
CASES_WITH_RARE_CALLS = ("a_team_has_much_dynamic_shared_memory", "copies_go_between_the_device_and_every_other",
                         "pinned_and_managed_memory_need_no_map",
                         "locked_memory_can_be_mapped_in_part_and_after_unlocking")
# These only word or follow another failure, or fill in the list of `lighter devices`.
NEVER_FAILED = {"cuGetErrorString", "hsa_status_string", "hsa_shut_down", "cuDeviceGetName", "cuDeviceTotalMem_v2"}
LATER_CALLS = 20  # how many are failed besides each function's first, unless FAILURES is "all"


class BackEndChecks:
    machine: Machine  # one GPU with memory of its own
    pair: Machine  # two of them
    small: Machine  # one with 16 MiB free for maps
    absent: list  # machines whose driver has nothing to offer
    waits: set  # the driver calls that wait for the device
    lasting: set  # the kinds of thing that are kept to the end of the process
    slow = []  # machines on which a wait takes other calls

    def assert_clean(self, done, output=""):
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, output, ""))

    def count_waits(self, done):
        return sum(done.calls()[name] for name in self.waits)

    def assert_body_passes(self, machine, cases=len(CASES)):
        done = machine.run("body")
        self.assert_clean(done, f"{cases} passed, 0 failed, 0 skipped\n")
        self.assertTrue(done.events("launch"))

    def assert_one_error(self, done, pattern):
        self.assertEqual((done.returncode, done.stderr.count("\n")), (1, 1), done.stderr)
        self.assertRegex(done.stderr, f"^lighter: error: .*{pattern}")

    def test_the_body_passes(self):
        self.assert_body_passes(self.machine)

    def test_the_body_passes_on_the_second_of_two_devices(self):
        self.assert_body_passes(self.pair.but(OMP_DEFAULT_DEVICE="1"))

    def test_a_steady_construct_waits_once_and_allocates_nothing(self):
        for scenario in ("resident", "transient", "reduction", "mapper", "strided"):
            with self.subTest(scenario):
                few, many = (self.machine.scenario(scenario, rounds) for rounds in (3, 13))
                self.assert_clean(many)
                self.assertEqual(self.count_waits(many) - self.count_waits(few), 10)
                self.assertEqual(len(many.events("allocate")), len(few.events("allocate")))

    def test_two_nowait_regions_overlap(self):
        done = self.machine.scenario("overlap", STAND_IN_OVERLAP="2")
        self.assert_clean(done)
        self.assertEqual([event["kernels"] for event in done.events("overlap")], [2])
        self.assertEqual(len({launch["queue"] for launch in done.events("launch")}), 2)

    def test_64_nowait_regions_are_queued_before_any_is_waited_for(self):
        done = self.machine.scenario("independent", 64, STAND_IN_OVERLAP="64", LIBOMP_NUM_HIDDEN_HELPER_THREADS="2")
        self.assert_clean(done)
        self.assertEqual([event["kernels"] for event in done.events("overlap")], [64])

    def test_64_dependent_kernels_on_resident_data_are_queued_before_any_is_waited_for(self):
        for steps, width in ((64, 1), (32, 2), (16, 4)):
            with self.subTest(width):
                done = self.machine.scenario("resident_chain", steps, width, STAND_IN_OVERLAP="64")
                self.assert_clean(done)
                self.assertEqual([event["kernels"] for event in done.events("overlap")], [64])

    def test_a_profiled_run_gives_the_driver_the_same_work(self):
        def work(done):
            """Not the sizes, which include gaps that depend on the host's addresses."""
            self.assert_clean(done)
            return [(event["event"], event.get("kernel")) for event in done.trace
                    if event["event"] in ("copy", "fill", "launch", "overlap")]

        with tempfile.TemporaryDirectory() as folder:
            for arguments, overlap in ((("transient", 3), 0), (("strided", 3), 0), (("chain", 3, 10), 0),
                                       (("async_routines", 3), 0), (("resident_chain", 64, 1), 64)):
                with self.subTest(arguments[0]):
                    trace = Path(folder, arguments[0] + ".json")
                    plain, profiled = (work(self.machine.scenario(*arguments, STAND_IN_OVERLAP=str(overlap), **more))
                                       for more in ({}, {"LIBOMPTARGET_PROFILE": str(trace)}))
                    self.assertEqual(profiled, plain)
                    kernels = [event for event in json.loads(trace.read_text())["traceEvents"] if event.get("cat") == "kernel"]
                    self.assertEqual(len(kernels), sum(kind == "launch" and "omp_offloading" in name for kind, name in plain))

    def test_a_long_chain_of_kernels_uses_its_streams_again(self):
        done = self.machine.scenario("resident_chain", 600, 1)
        self.assert_clean(done)
        self.assertLess(len({launch["queue"] for launch in done.events("launch")}), 100)

    def test_a_fault_in_the_middle_of_a_chain_names_its_kernel_and_line(self):
        done = self.machine.scenario("late_fault", STAND_IN_OVERLAP="3")
        line = int(done.stdout)
        self.assert_one_error(done, rf"gpu_scenarios.c:{line}\b.*kernel \w+_late_fault_l{line}\b")

    def test_a_nowait_construct_waits_at_most_once(self):
        """A small one is only polled for. The copy back of a large one gets a thread."""
        for size, waits in ((10, 0), (100000, 1)):
            with self.subTest(size):
                few, many = (self.machine.scenario("chain", rounds, size) for rounds in (3, 13))
                self.assert_clean(many)
                self.assertEqual(self.count_waits(many) - self.count_waits(few), 10 * waits)

    def test_no_thread_waits_for_an_asynchronous_copy_or_fill(self):
        few, many = (self.machine.scenario("async_routines", rounds) for rounds in (3, 13))
        self.assert_clean(many)
        self.assertTrue(many.calls() - few.calls())
        self.assertEqual(self.count_waits(many), self.count_waits(few))

    def test_a_hard_pause_leaves_only_what_streams_own(self):
        fewer, more = (self.pair.scenario("pauses", rounds) for rounds in (3, 5))
        self.assert_clean(more)
        self.assertEqual(more.leaks(), fewer.leaks())
        # Each stream keeps a staging buffer, and a few KiB on the device for reductions.
        self.assertLessEqual(set(more.leaks()), self.lasting | {"pinned", "device"})
        held = sum(event["size"] * (1 if event["event"] == "allocate" else -1) for event in more.trace
                   if event["event"] in ("allocate", "release") and event["kind"] == "device")
        self.assertLess(held, 64 << 10)

    def assert_survived_or_explained(self, which, done):
        lines = done.stderr.splitlines()
        errors = [line for line in lines if not line.startswith("lighter: warning: ")]
        self.assertTrue(any(call.get("failed") for call in done.events("call")))
        self.assertIn(done.returncode, (0, 1, CHECK_FAILED), done.stderr)
        self.assertEqual(len(errors), done.returncode != 0, done.stderr)
        self.assertNotIn("it lacks", done.stderr)
        if done.returncode == CHECK_FAILED:
            # A case of the body stops when a routine reports failure, as an allocator does by null alone.
            self.assertTrue(len(lines) > 1 or re.search("alloc", which, re.I), done.stderr)
        elif errors:
            self.assertRegex(errors[0], "^lighter: error: ")

    def test_a_failure_of_any_call_is_survived_or_explained(self):
        """The calls of the tour fail in turn, and then what only other programs call."""
        programs = [partial(self.pair.scenario, "tour"),
                    partial(self.pair.scenario, "pauses", LIBOMPTARGET_STACK_SIZE="4096"),
                    partial(self.pair.scenario, "resident_chain", 2, 1, STAND_IN_OVERLAP="2"),
                    *(partial(machine.scenario, "resident") for machine in self.slow),
                    *(partial(self.pair.case, name) for name in CASES_WITH_RARE_CALLS)]
        trials, later, reached = [], [], set()
        for program in programs:
            healthy = program()
            self.assert_clean(healthy)
            new = {name: count for name, count in sorted(healthy.calls().items()) if name not in reached}
            trials += [(program, f"{name}:{index}") for name in new for index in ("1", "1+")]
            later += [(program, f"{name}:{index}") for name, count in new.items() for index in range(2, count + 1)]
            reached |= set(new)
        chance = random.Random(int(os.environ.get("TEST_SEED", "1")))
        trials += later if os.environ.get("FAILURES") == "all" else chance.sample(later, LATER_CALLS)
        print(f"{len(trials)} runs, of {len(later) + len(reached)} calls of {len(reached)} functions", flush=True)
        source, pattern, prefix = TABLES["hsa" if "hsa_init" in reached else "cuda"]
        table = {prefix + name for name in re.findall(pattern, (TESTS.parent / source).read_text())}
        self.assertGreater(len(table), 20)
        self.assertEqual(table - reached - NEVER_FAILED, set())
        outcomes = in_parallel(lambda trial: trial[0](STAND_IN_FAIL=trial[1]), trials)
        for (_, which), done in zip(trials, outcomes):
            with self.subTest(which):
                self.assert_survived_or_explained(which, done)

    def test_a_fault_names_its_kernel_and_line(self):
        done = self.machine.scenario("fault")
        self.assertEqual(len(done.events("fault")), 1)
        line = int(done.stdout)
        self.assert_one_error(done, rf"gpu_scenarios.c:{line}\b.*kernel \w+_fault_l{line}\b")

    def test_the_pool_is_emptied_before_memory_runs_out(self):
        done = self.small.scenario("hunger", 1, 11)
        self.assert_clean(done)
        sizes = [(event["event"], event["size"] >> 20) for event in done.trace
                 if event.get("kind") == "device" and event.get("size", 0) >= 6 << 20]
        self.assertEqual([kind for kind, _ in sizes[:3]], ["allocate", "release", "allocate"], sizes)

    def test_running_out_of_memory_names_the_size_the_variable_and_what_is_mapped(self):
        done = self.small.scenario("hunger", 1, 100)
        for part in (r"huge\[:wanted\]", r"\b(100 MiB|104857600 bytes)", r"\b(1 MiB|1048576 bytes)"):
            self.assert_one_error(done, part)

    def test_no_driver_means_no_devices(self):
        self.assert_clean(self.pair.scenario("devices"), "2 devices, ran on the device\n")
        for machine in self.absent:
            with self.subTest(machine.settings):
                done = machine.scenario("devices")
                self.assertEqual((done.returncode, done.stdout), (0, "0 devices, ran on the host\n"))
                self.assertRegex(done.stderr, r"^lighter: warning: target regions run on the host.*\n$")

    def test_the_host_cannot_read_device_memory(self):
        done = self.machine.scenario("peek", ASAN_OPTIONS="handle_segv=0")
        self.assertEqual(done.returncode, -11, done.stderr)
