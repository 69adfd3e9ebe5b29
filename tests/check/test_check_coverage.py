"""`lighter check` says so when it has not seen the whole run: in its status, its last line and its files."""

import functools
import json
import resource
import signal
import unittest
from pathlib import Path

from builds import CPU, SOURCES, build, check, fresh, need
from gpu_support import DRIVERS, PROGRAMS
from support import Case, lighter

SOURCE = SOURCES / "coverage.c"
REGION = 1 + SOURCE.read_text().splitlines().index("#pragma omp target map(x) device(device) if (offloads)")
AMD = ("--offload-arch=gfx90a", "-nogpulib", "-Xoffload-linker", "--unresolved-symbols=ignore-all")
LIBRARY = ("-DLIBRARY", "-shared", "-fPIC")
CLEAN = "lighter: 0 errors, 0 warnings"
NOTHING = "lighter: no kernel ran on a checked device, so nothing was checked"
PART = "lighter: some target regions ran unchecked, so the check is incomplete"
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@functools.lru_cache(None)
def app():
    return build("app", "-g", CPU, SOURCE)


@functools.lru_cache(None)
def for_amd(*flags):
    return build("amd", "-g", *AMD, *flags, SOURCE, version=22)


@functools.lru_cache(None)
def by_gcc(*flags):
    check(need("gcc"), "-fopenmp", "-foffload=disable", *flags, SOURCE, "-o", built := fresh("gcc"))
    return built


class Coverage(Case):
    def verdict(self, *command, options=()):
        folder = self.scratch()
        done = lighter("check", "--json", folder / "json", "--sarif", folder / "sarif", *options, "--", *command)
        self.text, self.report = done.stderr, json.loads((folder / "json").read_text())
        self.invocation, = json.loads((folder / "sarif").read_text())["runs"][0]["invocations"]
        is_whole = self.report["checked"] == "all" and self.report["finished"]
        levels = [each["level"] for each in self.invocation["toolExecutionNotifications"]]
        self.assertEqual((self.invocation["executionSuccessful"], "error" not in levels), (is_whole, is_whole))
        self.assertEqual("0 errors" in done.stderr, is_whole, done.stderr)
        return (done.returncode, done.stderr.splitlines()[-1], self.report["checked"],
                [each["cause"] for each in self.report["unchecked"]])

    def test_a_whole_run(self):
        self.assertEqual(self.verdict(app(), "device", "fork", "if", options=["--strict"]), (0, CLEAN, "all", []))
        self.assertEqual(self.verdict(app(), "device", "exit", "3"), (3, CLEAN, "all", []))

    def test_nothing_was_checked(self):
        for command, options, causes in (
                ([app()], [], []), ([app(), "if"], [], []), ([app(), "host"], [], ["host-device"]),
                ([app(), "device"], ["--cpu-devices=0"], ["no-device"]), ([for_amd(), "device"], [], ["no-device"]),
                ([by_gcc(), "device"], ["--cpu-devices=0"], ["no-device"]), (["env", "-i", by_gcc(), "device"], [], [])):
            with self.subTest(command):
                self.assertEqual(self.verdict(*command, options=options), (67, NOTHING, "nothing", causes))

    def test_the_programs_own_failure_comes_first(self):
        self.assertEqual(self.verdict(app(), "exit", "3"), (3, NOTHING, "nothing", []))

    def test_a_library_with_no_image_for_the_device(self):
        self.assertEqual(self.verdict(app(), "device", "library", for_amd(*LIBRARY)), (67, PART, "part", ["no-image"]))
        region, = self.report["unchecked"]
        self.assertEqual((Path(region["file"]).name, region["line"]), (SOURCE.name, REGION))
        self.assertIn(f"coverage.c:{REGION}: note: {region['message']}\n", self.text)
        notification, = self.invocation["toolExecutionNotifications"]
        self.assertEqual(notification["locations"][0]["physicalLocation"]["region"], {"startLine": REGION})

    def test_a_program_from_gcc(self):
        self.assertEqual(self.verdict(by_gcc(), "device"), (0, CLEAN, "all", []))

    def test_a_library_from_gcc(self):
        # The library's is the only kernel.
        self.assertEqual(self.verdict(app(), "library", by_gcc(*LIBRARY)), (0, CLEAN, "all", []))
        self.assertEqual(self.verdict(app(), "device", "library-if", by_gcc(*LIBRARY)), (0, CLEAN, "all", []))

    def test_one_process_of_several(self):
        script = '"$0" device && for i in 1 2; do OMP_TARGET_OFFLOAD=disabled "$0" device; done'
        self.assertEqual(self.verdict("sh", "-c", script, app()), (67, PART, "part", ["no-device"]))

    def test_a_script_that_brings_in_a_gpu(self):
        if not (PROGRAMS / "scenarios.hsa").exists():
            self.skipTest("needs clang 19 and its runtime for AMD GPUs")
        script = ('"$0" device && LIGHTER_DEVICES=all STAND_IN_HSA=gfx942 STAND_IN_CUDA= HSA_XNACK=0 '
                  'LD_LIBRARY_PATH="$1:$LD_LIBRARY_PATH" "$2.hsa" transient 1')
        self.assertEqual(self.verdict("sh", "-c", script, app(), DRIVERS, PROGRAMS / "scenarios"),
                         (67, PART, "part", ["other-device"]))

    def test_naming_the_host_counts_only_when_strict(self):
        self.assertEqual(self.verdict(app(), "device", "host"), (0, CLEAN, "all", ["host-device"]))
        self.assertIn(f"coverage.c:{REGION}: note: ", self.text)
        self.assertEqual(self.verdict(app(), "device", "host", options=["--strict"]), (67, PART, "part", ["host-device"]))

    def test_a_crash_or_a_kill(self):
        for number, words in ((signal.SIGSEGV, "crashed"), (signal.SIGABRT, "crashed"), (signal.SIGKILL, "was killed")):
            for steps in (["device"], []):
                status, last, _, _ = self.verdict(app(), *steps, "signal", str(number.value))
                self.assertEqual((status, self.report["finished"]), (-number, False))
                self.assertRegex(last, f"^lighter: the program {words}.* by signal {number.value} ")

    def test_a_crash_that_a_script_hides(self):
        for rest, status in (("exit $?", 139), ("true", 0)):
            found = self.verdict("sh", "-c", f'"$0" device signal 11; {rest}', app())
            self.assertEqual((found[0], self.report["finished"]), (status, False))
            self.assertRegex(found[1], "^lighter: a process crashed, was killed ")


if __name__ == "__main__":
    unittest.main()
