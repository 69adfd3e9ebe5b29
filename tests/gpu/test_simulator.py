"""tests/gpu/simulate, and the simulator under it: LLVM's device runtime works, and bad code is named."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from gpu_support import DRIVERS, Machine
from support import BUILD, LIGHTER, TESTS, Case, plain_build_only, run

SOURCES = TESTS / "gpu/programs"
PARTS = ["generic_kernel", "teams_reduction", "dynamic_schedules", "barriers", "critical_sections", "locks",
         "team_variables", "heap"]


def simulate(*arguments, build=BUILD):
    return subprocess.run([TESTS / "gpu/simulate", "--build", build, *arguments], capture_output=True, text=True,
                          timeout=300, check=False)


def needs(build):
    return unittest.skipUnless(Machine(build).is_built(), f"needs the compiler for body.{build}")


@plain_build_only
class DeviceRuntime(Case):
    def assert_parts(self, arch, flags, *more):
        done = simulate(arch, SOURCES / "device_runtime.c", f"--flags=-w {flags}")
        self.assertEqual((done.returncode, done.stdout.splitlines()), (0, [*PARTS, *more]), done.stderr)

    @needs("cuda")
    def test_nvidia(self):
        self.assert_parts("sm_80", "", "vendors_mathematics", "text -3%  0.50 10000000000 z")

    @needs("hsa16")  # for ROCm's libraries
    def test_amd_with_waves_of_64(self):
        self.assert_parts("gfx90a", "", "vendors_mathematics")

    @needs("hsa")
    def test_amd_with_waves_of_32(self):
        self.assert_parts("gfx1100", "-DWITHOUT_MATHEMATICS")


class BadKernels:
    arch: str
    settings: dict
    lacking: tuple  # an intrinsic and an instruction

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.program = Path(folder.name, "bad_kernels")
        flags = f"--flags=-fopenmp-extensions {os.environ['SANITIZE_LINKING']}"
        cls.first = simulate(cls.arch, SOURCES / "bad_kernels.c", "shared_end", flags, "--keep", folder.name)

    def play(self, name, program=None, **settings):
        return run(LIGHTER, "run", "--", program or self.program, name, env={
            **os.environ, "LD_LIBRARY_PATH": DRIVERS, "ASAN_OPTIONS": "detect_leaks=0", **self.settings, **settings})

    def assert_stopped(self, done, reason):
        self.assertEqual((done.returncode, done.stdout), (1, ""), done.stderr)
        self.assertRegex(done.stderr, rf"^stand-in: \w+: __omp_offloading_\w+: {reason}.*\nlighter: error: .*\n$")

    def test_the_command_exits_as_the_program_did(self):
        self.assertEqual((self.first.returncode, self.first.stdout), (42, "0\n"), self.first.stderr)

    @plain_build_only
    def test_the_control_is_llvms_runtime(self):
        done = simulate(self.arch, SOURCES / "bad_kernels.c", "trap", "--flags=-fopenmp-extensions", "--control")
        self.assertNotIn(done.returncode, (0, 42))
        self.assertRegex(done.stderr, "stand-in: .*a trap")
        self.assertNotIn("lighter:", done.stderr)

    def test_endless_spinning_is_a_deadlock(self):
        self.assert_stopped(self.play("spin", STAND_IN_PATIENCE="0.1"), "a deadlock in team 0")

    def test_a_kernel_may_wait_for_a_thread_that_uses_the_driver(self):
        self.assert_result(self.play("wait_for_host"), 42, "0\n")

    def test_what_is_not_modelled_is_named(self):
        for name, text in zip(("intrinsic", "assembly"), self.lacking):
            self.assert_stopped(self.play(name), f"the simulator does not model {text},")

    def test_a_trap_names_its_team(self):
        self.assert_stopped(self.play("trap"), r"a trap, in thread \d+ of team 2")

    def test_the_hosts_memory_is_out_of_reach(self):
        self.assert_refused(self.play("host_memory"), "kernel .*_touch_")

    def test_dynamic_shared_memory_has_the_size_of_the_launch(self):
        self.assert_stopped(self.play("shared_overrun"), "a write past the dynamic shared memory")

    def test_an_image_without_code_is_explained(self):
        self.assert_stopped(self.play("trap", shutil.copy(self.program, self.scratch())), "there is no code for it")


@needs("cuda")
class OnNvidia(BadKernels, Case):
    arch = "sm_80"
    settings = {"STAND_IN_CUDA": "sm_80", "STAND_IN_HSA": ""}
    lacking = ("nvvm.read.ptx.sreg.pm0", "asm pmevent 1;")

    def test_warps_at_different_barriers_are_a_deadlock(self):
        self.assert_stopped(self.play("crossed_barriers"), "a deadlock in team 0: of its threads, 128 wait at a barrier")

    def test_the_heap_has_the_size_that_the_runtime_asks_for(self):
        self.assert_result(self.play("heap"), 42, "0\n")
        self.assert_result(self.play("heap", LIBOMPTARGET_HEAP_SIZE=str(32 << 20)), 42, "1\n")

    def test_a_gpu_with_hmm_reaches_the_hosts_memory(self):
        self.assert_result(self.play("host_memory", STAND_IN_CUDA="sm_80:hmm"), 42, "1\n")

    def turns_of_reductions(self, build):
        done = Machine(build, self.settings).case("host_threads_share_a_table_and_reduce_apart", STAND_IN_INTERLEAVE="1")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.events("turn")

    def test_reductions_that_take_turns_keep_their_sums(self):
        self.assertTrue(self.turns_of_reductions("cuda"))

    @plain_build_only
    @needs("cuda16")
    def test_reductions_whose_counters_are_globals_never_take_turns(self):
        self.assertEqual(self.turns_of_reductions("cuda16"), [])


@needs("hsa")
class OnAmd(BadKernels, Case):
    arch = "gfx942"
    settings = {"STAND_IN_HSA": "gfx942", "STAND_IN_CUDA": "", "HSA_XNACK": "0"}
    lacking = ("amdgcn.s.getpc", "asm s_nop 1")


@plain_build_only
class Command(Case):
    def test_what_is_missing_is_said(self):
        source = SOURCES / "hsa_counter.c"
        for done, text in ((simulate("sm_80", "absent.c"), "there is no file absent.c"),
                           (simulate("sm_80", source, build="/nonexistent"), "Lighter is not built in /nonexistent")):
            self.assertEqual(done.returncode, 127)
            self.assertRegex(done.stderr, f"^simulate: {text}.*\n$")

    @needs("cuda")
    def test_a_build_without_tests_gets_its_own_stand_ins(self):
        build = self.scratch()
        for folder in "bin", "lib":
            (build / folder).symlink_to(BUILD / folder)
        self.assert_result(simulate("sm_80", SOURCES / "hsa_counter.c", build=build), 0, "")
        self.assertTrue((build / "stand-ins/libcuda.so.1").exists())


if __name__ == "__main__":
    unittest.main()
