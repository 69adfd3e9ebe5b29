"""The rules of docs/registration.md, with real images on a synthetic machine."""

import functools
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import BUILD, TESTS

VERSION = os.environ["OFFLOAD_VERSION"]
SCRATCH = tempfile.TemporaryDirectory(prefix="lighter-")
CPU = "x86-64"


@functools.cache
def library(targets, *flags):
    """fixtures/fat.c for the CPU or a list of GPUs, with kernel names of its own."""
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    source = shutil.copy(TESTS / "fixtures/fat.c", folder)
    output = folder / f"{targets.replace(':', '')}{'-shared' if '-DSHARED_MEMORY' in flags else ''}.so"
    if targets == CPU:
        how = ["-fopenmp-targets=x86_64-pc-linux-gnu"]
    elif int(VERSION) < 20:
        raise unittest.SkipTest("these GPU images need clang 20 or later")
    elif "sm_" in targets and not shutil.which("ptxas"):
        raise unittest.SkipTest("ptxas is not installed")
    else:
        how = [f"--offload-arch={targets}", "-nogpulib", "-mcode-object-version=6", "-DBARE"]
    subprocess.run([TESTS.parent / "scripts/offload-cc", VERSION, "-w", "-O1", "-g", "-fopenmp", "-fPIC", "-shared",
                    *how, *flags, source, f"-L{BUILD}/tests/image/synthetic", "-o", output], check=True)
    return output


class Machine(unittest.TestCase):
    def play(self, machine, *steps, status=0, **settings):
        """Returns the events on stdout, without the surveys unless asked, and keeps stderr."""
        arguments = [word for step in steps for word in (("open", step) if isinstance(step, Path) else step.split())]
        environment = {**os.environ, "SYNTHETIC_MACHINE": machine, "LD_LIBRARY_PATH": f"{BUILD}/tests/image/synthetic",
                       **settings}
        done = subprocess.run([BUILD / "tests/image/loader", *arguments], env=environment, capture_output=True, text=True,
                              timeout=60, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        self.errors = done.stderr
        self.surveys = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("survey")]
        return [line for line in done.stdout.splitlines() if not line.startswith("survey")]

    def launches(self, machine, *steps, **settings):
        return [event for event in self.play(machine, *steps, **settings) if event.startswith(("launch", "ran"))]


class BestImage(Machine):
    def test_each_nvidia_gpu_loads_only_its_best(self):
        for order in ("", "reverse"):
            events = self.play("sm_86 sm_89 sm_90", order, library("sm_80,sm_89,sm_90,sm_90a"), "launch 0 launch 1 launch 2")
            self.assertEqual([event for event in events if event.startswith("load")],
                             ["load sm_80 on 0", "load sm_89 on 1", "load sm_90a on 2"])
            self.assertEqual(self.errors, "")

    def test_each_amd_gpu_loads_only_its_best(self):
        fat = library("gfx9-4-generic,gfx942:xnack+,gfx942:xnack-,gfx90a")
        for order in ("", "reverse"):
            self.assertEqual(
                self.launches("gfx942:xnack+ gfx942:xnack- gfx950:xnack- gfx90a:xnack+", order, fat,
                              "launch 0 launch 1 launch 2 launch 3"),
                ["launch gfx942:xnack+ on 0", "launch gfx942:xnack- on 1", "launch gfx9-4-generic on 2",
                 "launch gfx90a on 3"])

    def test_the_next_is_tried_when_the_best_fails(self):
        fat = library("sm_80,sm_89,sm_90,sm_90a")
        self.assertEqual(self.launches("sm_89", fat, "launch 0", SYNTHETIC_REFUSES="sm_89"), ["launch sm_80 on 0"])
        self.play("sm_89", fat, "launch 0", SYNTHETIC_REFUSES="sm_89 sm_80", status=1)
        self.assertRegex(self.errors, r"^lighter: error: .*fat.c:\d+: .*image for sm_89 cannot be loaded: the driver.*\n$")

    def test_separate_descriptors_each_load(self):
        self.assertEqual(
            self.launches("gfx942:xnack-", library("gfx942"), library("gfx9-4-generic"), "launch 0 use 0 launch 0"),
            ["launch gfx9-4-generic on 0", "launch gfx942 on 0"])

    def test_one_check_for_all_devices_and_an_unload_for_each_load(self):
        events = self.play("gfx950 gfx950 gfx950", library("gfx9-4-generic,gfx942:xnack+,gfx942:xnack-,gfx90a"),
                           "devices launch 2 launch 0 launch 2 close")
        self.assertEqual([event for event in events if not event.startswith("launch")],
                         ["devices: gfx950 gfx950 gfx950", "check gfx9-4-generic", "load gfx9-4-generic on 2",
                          "load gfx9-4-generic on 0", "unload gfx9-4-generic on 0", "unload gfx9-4-generic on 2"])

    def test_a_processors_level_comes_from_the_note_or_the_container(self):
        ways = [("-Xoffload-linker", "-z", "-Xoffload-linker", "x86-64-v2"),
                ("-Xopenmp-target=x86_64-pc-linux-gnu", "-march=x86-64-v2")]
        for flags in ways if int(VERSION) >= 16 else ():
            self.assertEqual(self.play("x86-64 x86-64-v2", library(CPU, *flags), "devices launch 0"),
                             ["devices: x86-64-v2", "ran for 0"])


class Numbers(Machine):
    MIXED = "x86-64 gfx942:xnack- sm_80"

    def test_gpus_come_first_and_all_are_offered_before_any_code(self):
        self.assertEqual(self.play(self.MIXED, "devices", library(CPU), "devices"),
                         ["devices: sm_80 gfx942:xnack- x86-64"] * 2)

    def test_only_devices_with_an_image_are_offered_or_looked_for(self):
        self.assertEqual(self.play(self.MIXED, library("gfx942"), "devices"), ["devices: gfx942:xnack-"])
        self.assertEqual(self.surveys, ["hsa"])

    def test_a_later_library_adds_devices_and_moves_none(self):
        events = self.play(self.MIXED, library(CPU), "devices", library("gfx942"), "devices use 0 launch 0 close devices")
        self.assertEqual([event for event in events if event.startswith(("devices", "ran"))],
                         ["devices: x86-64", "devices: x86-64 gfx942:xnack-", "ran for 0",
                          "devices: x86-64 gfx942:xnack-"])

    def test_a_setting_selects_kinds(self):
        for kinds, wanted in (("cpu", " x86-64"), (" GPU ", " sm_80 gfx942:xnack-"), ("cpu, hsa", " gfx942:xnack- x86-64")):
            self.assertEqual(self.play(self.MIXED, "devices", LIGHTER_DEVICES=kinds), ["devices:" + wanted])
        self.play(self.MIXED, "devices", LIGHTER_DEVICES="tpu", status=1)
        self.assertIn("LIGHTER_DEVICES: 'tpu' is not a list of cuda, hsa, cpu", self.errors)

    def test_with_no_fit_the_message_has_both_sides_and_the_flag(self):
        steps = "x86-64-v2 gfx90a:xnack- sm_86", library("gfx942"), "devices launch -1 launch -1"
        self.assertEqual(self.play(*steps), ["devices:", "ran for -1", "ran for -1"])
        cause = (f"no image of '{steps[1]}' fits: it was built for gfx942, and the machine has sm_86, gfx90a:xnack-, "
                 "x86-64-v2; build it with --offload-arch=sm_86 or --offload-arch=gfx90a or "
                 "-fopenmp-targets=x86_64-pc-linux-gnu\n")
        self.assertEqual(self.errors, "lighter: warning: target regions run on the host: " + cause)
        self.play(*steps, OMP_TARGET_OFFLOAD="mandatory", status=1)
        self.assertTrue(self.errors.endswith(cause), self.errors)

    def test_a_library_with_no_image_for_a_device_runs_on_the_host_unless_its_data_is_there(self):
        steps = CPU, library(CPU), library("gfx942")
        self.assertEqual(self.play(*steps, "launch 0 launch 0 use 0 launch 0"), ["ran for 0"] * 3)
        self.assertRegex(self.errors, r"^lighter: warning: target regions run on the host: .*built for gfx942.*\n$")
        self.assertEqual(self.play(*steps, "map 0 launch 0", status=1), [])
        self.assertRegex(self.errors, r"^lighter: error: .*fat.c:\d+: the region's data is on the device.*\n$")
        self.assertEqual(self.play(*steps, "launch 0", OMP_TARGET_OFFLOAD="mandatory", status=1), [])


class Requirements(Machine):
    def test_devices_that_cannot_meet_them_are_not_offered(self):
        self.assertEqual(self.play("gfx942:xnack- gfx942:xnack+", library("gfx942", "-DSHARED_MEMORY"), "devices"),
                         ["devices: gfx942:xnack+"])

    def test_with_none_left_the_host_runs_or_the_program_stops(self):
        steps = "gfx942:xnack- x86-64", library("gfx942", "-DSHARED_MEMORY"), "launch -1"
        cause = r"gfx942-shared.so' requires unified_shared_memory, which the machine's gfx942:xnack- cannot give\n$"
        self.assertEqual(self.play(*steps), ["ran for -1"])
        self.assertRegex(self.errors, "^lighter: warning: .*" + cause)
        self.assertEqual(self.play(*steps, OMP_TARGET_OFFLOAD="mandatory", status=1), [])
        self.assertRegex(self.errors, "^lighter: error: .*mandatory.*" + cause)

    def test_a_later_library_that_asks_too_much_cannot_launch_but_others_can(self):
        steps = "gfx942:xnack-", library("gfx942"), "launch 0", library("gfx942", "-DSHARED_MEMORY")
        cause = r"gfx942-shared.so' requires unified_shared_memory, which device 0 \(gfx942:xnack-\) lacks.*\n$"
        self.assertEqual(self.play(*steps, "use 0 launch 0 storage 0")[-2:],
                         ["launch gfx942 on 0", "map copied, variable copied"])
        self.assertRegex(self.errors, "^lighter: warning: .*" + cause)
        self.play(*steps, "launch 0", status=1)
        self.assertRegex(self.errors, r"\nlighter: error: .*fat.c:\d+: .*" + cause)

    def test_libraries_that_disagree_are_both_named(self):
        plain, shared = library(CPU), library(CPU, "-DSHARED_MEMORY")
        for order in ((plain, shared), (shared, plain)):
            self.assertEqual(self.play(CPU, *order, "launch 0 use 0 launch 0"), ["ran for 0"] * 2)
            self.assertRegex(self.errors,
                             f"^lighter: warning: '{shared}' requires unified_shared_memory and '{plain}' does not.*\n$")


class ZeroCopy(Machine):
    def storage(self, machine, **settings):
        events = self.play(machine, library("gfx942"), *(f"storage {n}" for n in range(len(machine.split()))), **settings)
        self.assertTrue(all(event.endswith("variable copied") for event in events if event.startswith("map")), events)
        return [event.split()[1].rstrip(",") for event in events if event.startswith("map")]

    def test_an_apu_with_xnack_shares_and_its_neighbours_copy(self):
        self.assertEqual(self.storage("gfx942:xnack+/apu gfx942:xnack+ gfx942:xnack-/apu"), ["shared", "copied", "copied"])
        self.assertEqual(self.storage("gfx942:xnack+ gfx942:xnack+/apu", LIGHTER_ZERO_COPY="on"), ["copied", "shared"])

    def test_ompx_apu_maps_extends_it_to_discrete_gpus_with_xnack(self):
        self.assertEqual(self.storage("gfx942:xnack- gfx942:xnack+", OMPX_APU_MAPS="1"), ["copied", "shared"])


if __name__ == "__main__":
    unittest.main(verbosity=2)
