"""The CUDA back end over the stand-in for NVIDIA's driver, and the same test body on the CPU."""

import os
import re
import unittest
from ctypes.util import find_library

from gpu_checks import BackEndChecks
from gpu_comparison import ComparisonChecks
from gpu_support import CASES, DRIVERS, PROGRAMS, Machine
from support import CUDA, LIGHTER, RUNTIME, TESTS, plain_build_only, run


def cuda(machine, build="cuda", **options):
    return Machine(build, {"STAND_IN_CUDA": machine}, **options)


def needs(build, version=19):
    return unittest.skipUnless(Machine(build).is_built(),
                               f"needs clang {version}, its runtime for GPUs, and ptxas")


@needs("cpu")
class Cpu(unittest.TestCase):
    def test_the_body_passes(self):
        done = Machine("cpu").run("body")
        self.assertEqual((done.stdout, done.stderr), (f"{len(CASES)} passed, 0 failed, 0 skipped\n", ""))


@needs("cuda")
class Cuda(BackEndChecks, unittest.TestCase):
    machine = cuda("sm_80")
    pair = cuda("sm_80,sm_89:processors=24")
    small = cuda("sm_80:megabytes=16")
    absent = [cuda(""), cuda("sm_80").but(CUDA_VISIBLE_DEVICES="")]
    if not find_library("cuda"):
        absent.append(machine.but(LD_LIBRARY_PATH=str(RUNTIME.parent)))
    lasting = {"context", "stream", "event"}
    slow = [cuda("sm_80:slow")]

    def count_waits(self, done):
        return len(done.events("wait"))

    def test_a_short_kernel_is_polled_for_and_a_long_one_is_slept_for(self):
        for machine, how in ((self.machine, "poll"), (*self.slow, "sleep")):
            with self.subTest(how):
                done = machine.scenario("resident", 5)
                self.assert_clean(done)
                waits = [event["how"] for event in done.events("wait")]
                self.assertEqual(set(waits), {"poll", how})
                self.assertGreaterEqual(waits.count(how), 5)
                self.assertEqual(done.calls()["cuDevicePrimaryCtxSetFlags_v2"], 0)

    @plain_build_only
    @needs("cuda16", 16)
    def test_the_body_passes_when_built_by_clang_16(self):
        # It has neither bare kernels nor indirect functions.
        self.assert_body_passes(cuda("sm_80,sm_86", "cuda16"), len(CASES) - 2)

    def test_devices_that_are_not_peers_exchange_data(self):
        done = cuda("sm_80,sm_80:alone").case("copies_go_between_the_device_and_every_other")
        self.assert_clean(done)
        self.assertEqual(done.calls()["cuCtxEnablePeerAccess"], 0)

    def test_instances_of_one_gpu_have_their_own_uids(self):
        done = run(LIGHTER, "devices", "--json", env={
            "LD_LIBRARY_PATH": DRIVERS, "LIGHTER_DEVICES": "cuda", "STAND_IN_CUDA": "sm_80:mig,sm_80:mig,sm_80"})
        self.assertEqual(re.findall(r'"uid": *"(\w+-..)', done.stdout), ["MIG-c0", "MIG-c1", "GPU-a2"])

    def test_only_visible_devices_that_an_image_fits_are_offered(self):
        machine = cuda("sm_80,sm_90,sm_86,sm_89").but(CUDA_VISIBLE_DEVICES="1,3,0")
        done = machine.scenario("devices")
        self.assert_clean(done, "2 devices, ran on the device\n")
        self.assertEqual([launch["device"] for launch in done.events("launch")], ["cuda3"])


@needs("cuda")
@plain_build_only
class BareKernelAsPtx(unittest.TestCase):
    machine = cuda("sm_90", "ptx").but(PATH=str(CUDA / "bin"))

    @classmethod
    def setUpClass(cls):
        clang = [TESTS.parent / "scripts/offload-cc", "22", "-O1", "-fopenmp", "-fopenmp-extensions",
                 f"-L{RUNTIME.parent}"]
        if run(*clang, "--version").returncode:
            raise unittest.SkipTest("needs clang 22, which has grids of three dimensions")
        source, cpu = TESTS / "gpu/programs/grid.c", "-fopenmp-targets=x86_64-pc-linux-gnu"
        for_gpu = [*clang, "--offload-arch=sm_80", "-nogpulib", "-nogpuinc", "--offload-device-only", "-S", source]
        for command in (
                [*clang, cpu, "-c", source, "-o", "grid.o"],
                [*for_gpu, "-o", "grid.txt"],
                [*for_gpu, "-emit-llvm", "-o", "grid.ll"],
                [TESTS / "gpu/retarget.py", "grid.ptx", "grid.ll"],
                [LIGHTER, "wrap", "grid.txt", "-o", "grid.images.o"],
                [*clang, "grid.o", "grid.images.o", "-lomptarget", "-o", "grid.ptx"]):
            done = run(*command, cwd=PROGRAMS)
            assert done.returncode == 0, done.stderr

    def test_it_runs_on_a_newer_gpu_with_the_grid_that_it_asks_for(self):
        done = self.machine.run("grid", 7)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, f"{24 * 70}\n", ""))
        self.assertEqual([(launch["teams"], launch["threads"]) for launch in done.events("launch")],
                         [([2, 3, 4], [5, 2, 7])])

    def test_a_grid_over_the_limit_is_explained_and_never_reaches_the_driver(self):
        done = self.machine.run("grid", 65)
        self.assertEqual((done.returncode, done.calls()["cuLaunchKernel"]), (1, 0))
        self.assertRegex(done.stderr, r"^lighter: error: .*65 threads along z.*\b64\b.*\n$")


@needs("cuda")
@plain_build_only
class CudaBesideLlvm(ComparisonChecks, unittest.TestCase):
    compared = cuda("sm_80:lenient,sm_86:lenient")
    llvm_fails = {
        "a_team_has_much_dynamic_shared_memory": "it does not ask the driver for more than 48 KiB",
        "interop_waits_for_foreign_work": "its interop object gives no context",
    }


if __name__ == "__main__":
    unittest.main()
