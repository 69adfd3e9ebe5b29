"""The HSA back end over the stand-in for AMD's runtime, alone and beside the CUDA back end."""

import itertools
import json
import os
import unittest
from dataclasses import replace
from pathlib import Path

from gpu_checks import BackEndChecks
from gpu_comparison import ComparisonChecks
from gpu_support import CASES, DRIVERS, PROGRAMS, SCRATCH, Machine
from support import BUILD, RUNTIME, TESTS, lighter, plain_build_only, run


def hsa(machine, build="hsa", **options):
    return Machine(build, {"STAND_IN_HSA": machine, "STAND_IN_CUDA": "", "HSA_XNACK": "0"}, **options)


def needs(program, version=19):
    return unittest.skipUnless((PROGRAMS / program).exists(),
                               f"needs clang {version} and its runtime for GPUs")


@needs("counter.fat")
class StandIn(unittest.TestCase):
    def test_it_rejects_what_amd_documents_as_wrong(self):
        folder = Path(SCRATCH.name, "counter")
        self.assertEqual(lighter("inspect", "--extract", folder, PROGRAMS / "counter.fat").returncode, 0)
        [code] = [path for path in folder.iterdir() if "gfx942" in path.name]
        done = run(BUILD / "tests/gpu/hsa_rules", env={
            **os.environ, "CODE_OBJECT": code, "STAND_IN_CODE": PROGRAMS / "counter.fat"})
        self.assertEqual(done.stderr, "")
        self.assertRegex(done.stdout, r"^\d\d passed, 0 failed, 0 skipped\n$")


@needs("body.hsa")
class Hsa(BackEndChecks, unittest.TestCase):
    machine = hsa("gfx942")
    pair = hsa("gfx942:recent,gfx942:recent:sramecc-")
    small = hsa("gfx942:megabytes=16").but(LIBOMPTARGET_HEAP_SIZE="4096")
    absent = [hsa(""), hsa("gfx942").but(ROCR_VISIBLE_DEVICES="")]
    waits = {"hsa_signal_wait_scacquire"}
    lasting = {"queue", "signal"}

    @plain_build_only
    @needs("body.hsa16", 16)
    def test_the_body_passes_with_code_objects_of_version_4(self):
        # clang 16 has no bare kernels, indirect functions or heap.
        self.assert_body_passes(hsa("gfx90a,gfx90a", "hsa16"), len(CASES) - 3)

    def test_the_body_passes_on_an_apu_that_shares(self):
        self.assert_body_passes(hsa("gfx942:apu,gfx942").but(HSA_XNACK="1"))

    def test_the_body_passes_without_copy_engines_or_links(self):
        self.assert_body_passes(hsa("gfx942,gfx942:alone").but(HSA_ENABLE_SDMA="0"))

    def test_only_an_apu_with_xnack_shares_unasked(self):
        for options, xnack, asked in itertools.product(("", ":apu", ":recent", ":apu:recent"), "01", "01"):
            with self.subTest(options=options, xnack=xnack, asked=asked):
                done = hsa("gfx942" + options).scenario("transient", HSA_XNACK=xnack, OMPX_APU_MAPS=asked)
                self.assert_clean(done)
                shares = xnack == "1" and ("apu" in options or asked == "1")
                [launch] = done.events("launch")
                self.assertEqual("device" not in launch["parameters"], shares)

    def test_only_visible_devices_that_an_image_fits_are_offered(self):
        machine = hsa("gfx942,gfx90a,gfx942,gfx942").but(ROCR_VISIBLE_DEVICES="1,GPU-5ca1ab1e00000003,0")
        done = machine.scenario("devices")
        self.assert_clean(done, "2 devices, ran on the device\n")
        self.assertEqual([launch["device"] for launch in done.events("launch")], ["hsa3"])

    def test_only_an_image_that_calls_malloc_gets_a_heap(self):
        for done, heaps in ((self.machine.case("heap_memory_outlives_its_kernel"), 1),
                            (self.machine.scenario("transient"), 0)):
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            self.assertEqual([block["size"] for block in done.events("allocate")].count(512 << 20), heaps)

    def test_a_queue_is_used_round_and_round(self):
        done = self.machine.scenario("transient", 1500)
        self.assert_clean(done)
        self.assertEqual((len(done.events("launch")), done.calls()["hsa_queue_create"]), (1500, 1))

    def test_a_trap_names_its_kernel(self):
        done = self.machine.scenario("transient", 3, STAND_IN_HSA_TRAP="2")
        self.assert_one_error(done, r"gpu_scenarios.c:\d+.*kernel \w+_transient_l.*HSA_STATUS_ERROR_EXCEPTION")

    def test_each_copy_that_fails_after_it_started_is_reported(self):
        copies = len(self.machine.scenario("transient", 2).events("copy"))
        self.assertGreaterEqual(copies, 4)
        for which in range(1, copies + 1):
            with self.subTest(which):
                done = self.machine.scenario("transient", 2, STAND_IN_HSA_COPY_ERROR=str(which))
                self.assert_one_error(done, "a copy to or from the GPU failed")


@plain_build_only
class GenericCodeObjectOfVersion6(unittest.TestCase):
    def run_grid(self, depth, *flags):
        clang = [TESTS.parent / "scripts/offload-cc", "22", "-O2", "-fopenmp", "-fopenmp-extensions",
                 f"-L{RUNTIME.parent}"]
        if run(*clang, "--version").returncode:
            raise unittest.SkipTest("needs clang 22, which has grids of three dimensions")
        clang += ["-nogpulib", "--offload-arch=gfx11-generic", *flags, TESTS / "gpu/programs/grid.c"]
        for command in ([*clang, "-o", "grid.generic"],
                        [*clang, "--offload-device-only", "-S", "-emit-llvm", "-o", "grid.generic.ll"],
                        [TESTS / "gpu/retarget.py", "grid.generic", "grid.generic.ll"]):
            done = run(*command, cwd=PROGRAMS)
            assert done.returncode == 0, done.stderr
        return hsa("gfx1100:recent", "generic").run("grid", depth)

    def test_the_c_librarys_ports_have_a_lane_for_each_of_the_images(self):
        def size_of_ports(*flags):
            done = self.run_grid(1, "-DCLIENT=__llvm_rpc_client", *flags)
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            return next(block["size"] for block in done.events("allocate") if block["kind"] == "pinned")
        self.assertAlmostEqual(size_of_ports("-Xarch_amdgcn", "-mwavefrontsize64") / size_of_ports(), 2, delta=0.05)

    def test_an_older_c_library_is_refused(self):
        done = self.run_grid(1, "-DCLIENT=__llvm_libc_rpc_client")
        self.assertEqual((done.returncode, done.events("launch")), (1, []))
        self.assertRegex(done.stderr, r"^lighter: error: .*C library for GPUs of LLVM 18 or 19.*\n$")

    def test_rocms_host_services_are_refused(self):
        header = Path(SCRATCH.name, "from_rocm.h")
        header.write_text("#pragma once\nshort __omp_offloading_1_2_f_l3_wg_size = 256;\n"
                          "#pragma omp declare target(__omp_offloading_1_2_f_l3_wg_size)\n")
        for client in ("__needs_host_services", "__llvm_rpc_client"):
            done = self.run_grid(1, f"-DCLIENT={client}", "-include", header)
            self.assertEqual((done.returncode, done.events("launch")), (1, []))
            self.assertRegex(done.stderr, r"^lighter: error: .*needs ROCm's host services.*\n$")

    def test_a_bare_kernel_gets_its_three_dimensions(self):
        done = self.run_grid(7)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, f"{24 * 70}\n", ""))
        self.assertEqual([(launch["device"], launch["teams"], launch["threads"]) for launch in done.events("launch")],
                         [("hsa0", [2, 3, 4], [5, 2, 7])])

    def test_a_team_over_the_limit_is_explained_and_never_reaches_a_queue(self):
        done = self.run_grid(200)
        self.assertEqual((done.returncode, done.events("packet")), (1, []))
        self.assertRegex(done.stderr, r"^lighter: error: .*2000 threads in a team.*\n$")


class Uids(unittest.TestCase):
    def uids(self, *gpus, **settings):
        done = lighter("devices", "--json", "--devices=hsa", env={
            **os.environ, "LD_LIBRARY_PATH": str(DRIVERS), "STAND_IN_HSA": ",".join(gpus), **settings})
        return [device["uid"] for device in json.loads(done.stdout)["devices"]]

    def test_they_differ_and_do_not_depend_on_what_is_visible(self):
        gpus = ["gfx942", "gfx942:partition", "gfx942:partition", "gfx90a:nameless", "gfx90a:nameless"]
        uids = self.uids(*gpus)
        self.assertEqual(uids, ["GPU-5ca1ab1e00000000", "GPU-5ca1ab1e00000000-0000:01:00.1",
                                "GPU-5ca1ab1e00000000-0000:01:00.2", "GPU-XX-0000:04:00.0", "GPU-XX-0000:05:00.0"])
        for kept, uid in enumerate(uids):
            self.assertEqual(self.uids(*gpus, ROCR_VISIBLE_DEVICES=str(kept)), [uid])
            self.assertEqual(self.uids(*(gpu + ":hidden" * (at != kept) for at, gpu in enumerate(gpus))), [uid])


class Compared(Machine):
    def case(self, name, **settings):
        # LLVM packs small firstprivate arrays into a buffer that is gone when its handler copies it.
        if self.on_llvm and name.startswith("firstprivate_"):
            settings["LIBOMPTARGET_AMDGPU_MAX_ASYNC_COPY_BYTES"] = "0"
        return super().case(name, **settings)


def packets(done):
    return sorted(tuple(packet.items()) for packet in done.events("packet"))


@needs("body.hsa")
@plain_build_only
class HsaBesideLlvm(ComparisonChecks, unittest.TestCase):
    compared = Compared("hsa", hsa("gfx942,gfx942").settings)
    llvm_fails = {"interop_waits_for_foreign_work": "its interop object claims to be CUDA's"}

    def check_data(self, name, ours, theirs):
        # LLVM clears the heap's statistics, which are zero in the image already.
        kept = [event for event in theirs.trace
                if event.get("to", {}).get("name") != "__omp_rtl_device_memory_pool_tracker"]
        super().check_data(name, ours, replace(theirs, trace=kept))
        self.assertEqual(packets(ours), packets(theirs))

    def test_a_dynamic_stack_is_as_large_as_with_llvm(self):
        for settings, size in (({}, 16384), ({"LIBOMPTARGET_STACK_SIZE": "40000"}, 40000)):
            ours, theirs = (machine.case("indirect_calls_reach_the_functions_on_the_device", **settings)
                            for machine in self.compared.beside_llvm())
            self.assertEqual(packets(ours), packets(theirs))
            self.assertIn(size, [packet["private_memory"] for packet in ours.events("packet")])


@needs("machine.fat")
class MixedMachine(unittest.TestCase):
    """One file with code for an NVIDIA GPU, two kinds of AMD GPU, and the CPU."""

    def run_on(self, amd, errors="", **settings):
        if b"sm_80" not in (PROGRAMS / "machine.fat").read_bytes():
            self.skipTest("needs ptxas")
        done = hsa(amd, "fat").run(
            "machine", STAND_IN_CUDA="sm_80", HSA_XNACK="1", LIGHTER_CPU_DEVICES="1", **settings)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, rf"\A{errors}\Z")
        return done

    def direct_copies(self, done):
        sides = {(copy["from"]["device"], copy["to"]["device"]) for copy in done.events("copy")
                 if copy["from"]["kind"] == copy["to"]["kind"] == "device"}
        return {(source, target) for source, target in sides if source != target}

    def test_the_apu_shares_and_the_others_copy(self):
        done = self.run_on("gfx942:apu,gfx90a")
        self.assertEqual(done.stdout.split(), ["copies", "shares", "copies", "copies"])
        self.assertEqual([load["device"] for load in done.events("load")], ["cuda0", "hsa0", "hsa1"])
        self.assertEqual(self.direct_copies(done), {("hsa0", "hsa1"), ("hsa1", "hsa0")})

    def test_gpus_without_a_link_copy_through_the_host(self):
        done = self.run_on("gfx90a:alone,gfx942:apu:recent")
        self.assertEqual(done.stdout.split(), ["copies", "copies", "shares", "copies"])
        self.assertEqual(self.direct_copies(done), set())

    def test_a_discrete_amd_gpu_shares_on_request(self):
        done = self.run_on("gfx942:apu,gfx90a", OMPX_APU_MAPS="1")
        self.assertEqual(done.stdout.split(), ["copies", "shares", "shares", "copies"])

    def test_a_driver_that_fails_to_start_leaves_the_other(self):
        done = self.run_on("gfx942:apu", "lighter: warning: NVIDIA GPUs .*\n", STAND_IN_FAIL="cuInit:1+")
        self.assertEqual(done.stdout.split(), ["shares", "copies"])
        done = self.run_on("gfx942:apu", STAND_IN_FAIL="hsa_init:1+")
        self.assertEqual(done.stdout.split(), ["copies", "copies"])


if __name__ == "__main__":
    unittest.main()
