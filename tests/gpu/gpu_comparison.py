"""Compares what reaches a stand-in driver from Lighter and from LLVM 19, running the same file.

By default all launches are equal. Lighter differs in that it:

- merges adjacent copies, padding included, patches attached pointers within them, and fills memory on the device;
- writes a `link` variable's pointer at each map, reads kernel environments from the device, and opens only devices that are used;
- gives a short loop wider teams under `OMP_NUM_TEAMS`, allows over 48 KiB of dynamic shared memory, and has usable interop objects;
- on AMD, leaves `__omp_rtl_device_memory_pool_tracker` alone, and copies `declare target` variables between GPUs through the host.

LLVM 19 needs three allowances: cubins with the older ELF header, `lenient` for its use of contexts, and on AMD synchronous copies of
`firstprivate` arrays.
"""

import json
from collections import Counter

from gpu_support import CASES, Machine, in_parallel

# Lighter joins neighbouring copies, and so also moves the padding between them.
MOST_PADDING = 256

# The cases in which the data moved differs by more than that, by direction.
OTHER_DATA = {
    "a_member_pointer_is_attached_and_restored": (
        {"in", "out"}, "LLVM moves the pointer twice each way; Lighter patches it within one copy"),
    "a_mapper_copies_deeply": (
        {"in"}, "LLVM sends each attached pointer after its structure; Lighter patches it within"),
    "a_link_variable_follows_its_maps": (
        {"linked_decl_tgt_ref_ptr"}, "LLVM skips an attachment that would store the same address"),
    "memset_fills_just_its_range": ({"in"}, "LLVM copies a filled buffer; Lighter has the device fill"),
    "host_threads_share_a_table_and_reduce_apart": (
        {"in"}, "how often the threads find the table present is a race"),
}

SCENARIOS = {"resident": ("resident",), "transient": ("transient",), "reduction": ("reduction",),
             "mapper, 10 elements": ("mapper", 10), "mapper, 1000 elements": ("mapper", 1000),
             "strided, 128 rows": ("strided",)}


def launches(done):
    """Sorted, because host threads launch in any order."""
    def comparable(launch):
        parameters = ["host" if isinstance(value, int) and 1 << 46 <= value < 1 << 47 else value
                      for value in launch["parameters"]]
        return json.dumps({**launch, "queue": None, "parameters": parameters})
    return sorted(map(comparable, done.events("launch")))


def data_moved(done):
    """Bytes and copies, by direction or by the global that is written."""
    sizes, copies = Counter(), Counter()
    for copy in done.events("copy"):
        to, source = copy["to"], copy["from"]
        # LLVM reads a kernel's environment from the file, and an indirect function's address twice.
        if source["name"].startswith("__omp_offloading_"):
            continue
        way = {(True, True): "across", (True, False): "in", (False, True): "out"}.get(
            (to["kind"] in ("device", "global"), source["kind"] in ("device", "global")))
        if way:
            sizes[to["name"] or way] += copy["size"] * copy["rows"]
            copies[to["name"] or way] += 1
    return sizes, copies


def calls_per_construct(machine, scenario, *size):
    few, many = (machine.scenario(scenario, rounds, *size) for rounds in (2, 4))
    assert few.returncode == many.returncode == 0, few.stderr + many.stderr
    return (len(many.events("call")) - len(few.events("call"))) / 2


class ComparisonChecks:
    compared: Machine  # two GPUs, on which LLVM 19 runs
    llvm_fails: dict  # the cases that it cannot run, each with the reason
    other_data = OTHER_DATA

    def check_data(self, name, ours, theirs):
        (sizes, copies), (their_sizes, their_copies) = data_moved(ours), data_moved(theirs)
        excused = self.other_data[name][0] if name in self.other_data else set()
        for way in (set(sizes) | set(their_sizes)) - excused:
            padding = MOST_PADDING * max(their_copies[way] - copies[way], 0)
            self.assertTrue(0 <= sizes[way] - their_sizes[way] <= padding,
                            f"{way}: {sizes[way]} bytes against {their_sizes[way]}")

    def test_the_driver_sees_the_same_as_from_llvm(self):
        lighter, llvm = self.compared.beside_llvm()
        outcomes = in_parallel(lambda name: (lighter.case(name), llvm.case(name)), CASES)
        for name, (ours, theirs) in zip(CASES, outcomes):
            with self.subTest(name):
                self.assertEqual((ours.returncode, ours.stderr), (0, ""))
                self.assertEqual(theirs.returncode != 0, name in self.llvm_fails, theirs.stderr)
                if name not in self.llvm_fails:
                    self.assertEqual((ours.stdout, ours.stderr), (theirs.stdout, theirs.stderr))
                    self.assertEqual(launches(ours), launches(theirs))
                    self.check_data(name, ours, theirs)

    def test_settings_reach_the_driver_as_from_llvm(self):
        settings = {"LIBOMPTARGET_SHARED_MEMORY_SIZE": "512", "LIBOMPTARGET_STACK_SIZE": "4096",
                    "LIBOMPTARGET_HEAP_SIZE": "33554432", "LIBOMPTARGET_DEVICE_RTL_DEBUG": "1",
                    "OMP_TEAMS_THREAD_LIMIT": "64", "OMP_DEFAULT_DEVICE": "1"}
        for variable, value in settings.items():
            with self.subTest(variable):
                ours, theirs = (machine.case("loops_of_every_length_are_covered", **{variable: value})
                                for machine in self.compared.beside_llvm())
                self.assertEqual((ours.returncode, theirs.returncode), (0, 0))
                self.assertEqual(launches(ours), launches(theirs))
                # LLVM opens every device, and Lighter those that are used.
                self.assertEqual(ours.events("limit"), theirs.events("limit")[:1])

    def test_a_cap_on_teams_holds_as_with_llvm(self):
        """Both narrow the teams of a short loop to fill the device. LLVM forgets the cap meanwhile."""
        ours, theirs = (machine.case("loops_of_every_length_are_covered", OMP_NUM_TEAMS="20")
                        for machine in self.compared.beside_llvm())
        self.assertEqual((ours.returncode, theirs.returncode), (0, 0))
        for done in (ours, theirs):
            self.assertEqual(max(launch["teams"][0] for launch in done.events("launch")), 20)

    def test_a_construct_makes_no_more_calls_than_with_llvm(self):
        machines = self.compared.beside_llvm()
        counts = dict(zip(SCENARIOS, in_parallel(
            lambda scenario: [calls_per_construct(machine, *scenario) for machine in machines],
            SCENARIOS.values())))
        print(f"\n| Calls per construct, {self.compared.build} | Lighter | LLVM 19 |\n|---|---|---|")
        for label, (ours, theirs) in counts.items():
            print(f"| {label} | {ours:g} | {theirs:g} |")
        for label, (ours, theirs) in counts.items():
            self.assertLessEqual(ours, theirs, label)
        few = counts["mapper, 10 elements"][0]
        self.assertLessEqual(counts["mapper, 1000 elements"][0], few)
        # For an array this large, the driver is asked whether it is pinned.
        self.assertLessEqual(calls_per_construct(machines[0], "mapper", 30000), few + 1)
