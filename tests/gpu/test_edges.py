"""programs/edges.cpp over both stand-ins, and what its cases do to the driver."""

import itertools
import re
import sys
import tempfile
import unittest
from pathlib import Path

from gpu_support import DRIVERS, PROGRAMS, Machine
from support import RUNTIME, TESTS, plain_build_only, run

CASES = re.findall(r"^TEST\((\w+)", (TESTS / "gpu/programs/edges.cpp").read_text(), re.M)
TOO_LATE = r"^lighter: error: .*driver has already shut down at exit.*\n$"


def needs(build):
    return unittest.skipUnless((PROGRAMS / f"edges.{build}").exists(), f"needs the compiler for edges.{build}")


class Checks:
    machine: Machine
    cases = CASES

    def case(self, name, **settings):
        done = self.machine.run("edges", HARNESS_CASE=name, **settings)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done

    def reductions(self):
        done = self.case("deferred_reductions_keep_their_sums_apart", STAND_IN_OVERLAP="6")
        self.assertEqual([event["kernels"] for event in done.events("overlap")], [6])
        return done

    def in_python(self, script):
        """The plugin brings in the runtime."""
        return run(sys.executable, "-c", f"from ctypes import CDLL; {script}", f"{PROGRAMS}/edges.{self.machine.build}.so",
                   env={"LD_LIBRARY_PATH": f"{DRIVERS}:{RUNTIME.parent}", **self.machine.settings})

    def test_the_cases_pass(self):
        for name in self.cases:
            with self.subTest(name):
                done = self.machine.run("edges", name)
                self.assertEqual((done.stdout, done.stderr), ("1 passed, 0 failed, 0 skipped\n", ""))

    def test_the_driver_is_not_started_before_the_first_offload(self):
        self.assertEqual(self.machine.run("edges", "--list").calls(), {})


class CudaChecks(Checks):
    def together(self):
        """The kinds of kernel that were in flight with no order between them."""
        return {tuple(sorted(re.search("reduce|count", name)[0] for name in event["kernels"]))
                for event in self.reductions().events("unordered")}


@needs("cuda")
class Cuda(CudaChecks, unittest.TestCase):
    machine = Machine("cuda", {"STAND_IN_CUDA": "sm_80:packed:mig"})

    def test_reductions_overlap(self):
        self.assertEqual(self.together(), set(itertools.combinations_with_replacement(("count", "reduce"), 2)))

    def test_memory_is_copied_directly_while_cuda_keeps_it_pinned(self):
        done = self.case("cuda_pins_memory_for_maps")
        own = {event["address"] for event in done.events("allocate") if event["size"] == 1 << 20}
        direct = [(copy["from"]["kind"], copy["to"]["kind"]) for copy in done.events("copy")
                  if copy["size"] == 1 << 20
                  and any(copy[side]["kind"] != "device" and copy[side]["address"] in own for side in ("from", "to"))]
        self.assertEqual(direct, [("pinned", "device"), ("device", "registered"), ("pinned", "device")])

    def test_a_driver_that_cannot_count_parameters_gets_a_buffer(self):
        with tempfile.TemporaryDirectory() as folder:
            driver = (DRIVERS / "libcuda.so.1").read_bytes()
            Path(folder, "libcuda.so.1").write_bytes(driver.replace(b"cuFuncGetParamInfo", b"cuFuncGetParamNone"))
            older = {"LD_LIBRARY_PATH": f"{folder}:{DRIVERS}:{RUNTIME.parent}"}
            self.assertTrue(self.case("many_independent_regions_are_in_flight", **older).events("launch"))
            done = self.machine.run("edges", HARNESS_CASE="only_the_device_captures_a_variable", **older)
        self.assertEqual(done.returncode, 1)
        self.assertIn("in cuLaunchKernel", done.stderr)

    @plain_build_only
    def test_a_plugin_outlasts_a_driver_that_was_started_before_it(self):
        script = "import sys; CDLL('libcuda.so.1').cuInit(0); CDLL(sys.argv[1]).use_plugin({})"
        done = self.in_python(script.format(0))
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "plugin 8\n", ""))
        done = self.in_python(script.format(1))
        self.assertEqual((done.returncode, done.stdout), (1, "plugin 8\n"))
        self.assertRegex(done.stderr, TOO_LATE)


@plain_build_only
@needs("cuda16")
class CudaFromClang16(CudaChecks, unittest.TestCase):
    machine = Machine("cuda16", {"STAND_IN_CUDA": "sm_80:packed"})

    def test_only_reductions_take_turns(self):
        self.assertEqual(self.together(), {("count", "count"), ("count", "reduce")})


class HsaChecks(Checks):
    cases = [name for name in CASES if not name.startswith("cuda_")]

    def barriers(self):
        """The packets that make a kernel follow another, for these have no fills."""
        done = self.reductions()
        return done.calls()["hsa_queue_add_write_index_relaxed"] - len(done.events("launch"))


@needs("hsa")
class Hsa(HsaChecks, unittest.TestCase):
    machine = Machine("hsa", {"STAND_IN_HSA": "gfx942"})

    def test_reductions_overlap(self):
        self.assertEqual(self.barriers(), 0)

    def test_an_offload_after_the_drivers_end_is_explained(self):
        done = self.machine.run("edges", HARNESS_CASE="cuda_outlasts_destructor_functions")
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertRegex(done.stderr, TOO_LATE)


@plain_build_only
@needs("hsa16")
class HsaFromClang16(HsaChecks, unittest.TestCase):
    machine = Machine("hsa16", {"STAND_IN_HSA": "gfx90a"})

    def test_only_reductions_take_turns(self):
        """Two of the three in the first round, and at most as many in the other three rounds."""
        self.assertIn(self.barriers(), range(2, 9))


if __name__ == "__main__":
    unittest.main()
