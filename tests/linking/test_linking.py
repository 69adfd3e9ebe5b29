"""Libraries that call each other on a device, and variables that several of them define."""

import os
import unittest

from builds import COMPILER, CPU, DEFAULT, SANITIZER, VERSIONS, build, check, for_each_version, fresh, linker, need
from support import ENDLESS_STDIN, LIGHTER, RUNTIME, TESTS, Case, lighter, plain_build_only, run

SOURCES = TESTS / "fixtures/linking"
STRIPPED = ("-Xoffload-linker", "-s")
# The device's linker finds what a program uses in its libraries, but not the reverse.
OPEN_ENDED = ("-Xoffload-linker", "-z", "-Xoffload-linker", "undefs")
FOR_AMD = ("--offload-arch=gfx90a", "-nogpulib")
ENVIRONMENT = {**os.environ, "LIGHTER_CPU_DEVICES": "2", "OMP_TARGET_OFFLOAD": "mandatory"}
# LeakSanitizer misreads MPI's memory, and the checker's view of malloc.
WITHOUT_LEAK_CHECK = {**ENVIRONMENT, "ASAN_OPTIONS": "detect_leaks=0", "UCX_MEM_EVENTS": "no"}


def part(name, source, *flags, target=(CPU,), version=DEFAULT):
    language = ["--driver-mode=g++", "-std=c++17"] if source.endswith(".cpp") else []
    return build(name, *SANITIZER, *language, *target, SOURCES / source, *flags, version=version)


def library(source, *flags, **options):
    open_ended = OPEN_ENDED if options.get("version", DEFAULT) > 14 else ()
    return part("libpart.so", source, "-shared", "-DLIBRARY", *open_ended, *flags, **options)


def pair(source, *flags, **options):
    return part("app", source, library(source, *flags, **options), *flags, **options)


def plugins():
    first, second = (part("plugin.so", "plugins.cpp", "-shared", f"-DLIBRARY={number}", *OPEN_ENDED)
                     for number in (1, 2))
    return part("app", "plugins.cpp", "-rdynamic", target=()), first, second


class Linking(Case):
    def assert_right(self, *command, flags=()):
        self.assert_result(lighter("run", *flags, "--", *command, env=ENVIRONMENT), 0, "")

    def assert_right_everywhere(self, *command):
        with self.subTest("in process"):
            self.assert_right(*command)
        with self.subTest("isolated"):
            self.assert_right(*command, flags=["--isolated"])
        with self.subTest("checked"):
            done = lighter("check", "--", *command, env=WITHOUT_LEAK_CHECK)
            self.assertEqual((done.returncode, done.stdout), (0, ""), done.stderr)
        with self.subTest("in a cluster"):
            done = run(need("mpirun.mpich"), "-n", "3", LIGHTER, "run", "--cluster", "--", *command,
                       env=WITHOUT_LEAK_CHECK, stdin=ENDLESS_STDIN)
            self.assert_result(done, 0, "")


class Calls(Linking):
    def test_they_reach_the_other_image_on_the_same_device(self):
        self.assert_right_everywhere(pair("calls.c"))

    def test_from_a_constructor_to_an_image_that_comes_later(self):
        self.assert_right_everywhere(pair("constructors.cpp"))

    @plain_build_only  # AddressSanitizer reserves the addresses at which the host has its tables
    def test_virtual_calls_on_a_mapped_object(self):
        self.assert_right_everywhere(pair("classes.cpp", version=22))

    def test_a_host_librarys_names_come_before_the_c_librarys(self):
        self.assert_right_everywhere(part("app", "names.c", library("names.c", "-O0", target=())))

    @plain_build_only
    def test_a_function_whose_host_version_cannot_be_patched_is_refused(self):
        self.assert_refused(lighter("run", "--", part("app", "breakpoint.c", version=22), env=ENVIRONMENT),
                            "a debugger has a breakpoint at its start")

    def test_through_dlopen_and_dlclose(self):
        self.assert_right_everywhere(*plugins())

    @plain_build_only
    def test_in_a_program_at_a_fixed_address(self):
        self.assert_right(part("app", "calls.c", library("calls.c"), "-no-pie", "-Xarch_host", "-fno-pic"))

    def test_a_library_whose_image_has_no_symbols_is_refused(self):
        program = part("app", "calls.c", library("calls.c", *STRIPPED))
        self.assert_refused(lighter("run", "--", program, env=ENVIRONMENT), "libpart.so', whose image has no symbols")


class Variables(Linking):
    def test_each_is_one_variable(self):
        self.assert_right_everywhere(pair("variables.cpp", "-DCALLS"))

    def test_however_the_images_were_built(self):
        for flags in (["-O0"], ["-O3", "-Xopenmp-target", "-march=native"], ["-Os"],
                      ["-Xoffload-linker", "--emit-relocs"], [f"-Wl,--device-compiler={linker('lld-22')}"]):
            with self.subTest(flags):
                self.assert_right(pair("variables.cpp", "-DCALLS", *flags))

    @plain_build_only
    def test_with_each_compiler(self):
        def test(version):
            # Before 19, the device's linker is not shown the libraries at all.
            flags = OPEN_ENDED if 14 < version < 19 else ()
            self.assert_right(pair("calls.c", *flags, version=version))
            self.assert_right(pair("variables.cpp", "-DCALLS", *flags, version=version))
        for_each_version(self, test, VERSIONS)

    @plain_build_only
    def test_a_common_block_has_its_block_data(self):
        need("flang-22")
        shared, program = fresh("libpart.so"), fresh("app")
        flang = [COMPILER, "flang", "-O1", "-fPIC", "-fopenmp", CPU, SOURCES / "common.F90", f"-L{RUNTIME.parent}"]
        check(*flang, "-DLIBRARY", "-shared", "-o", shared)
        check(*flang, shared, "-o", program)
        self.assert_right_everywhere(program)


class Mirrors(Linking):
    def test_an_image_that_cannot_be_rewritten_keeps_its_copies_in_step(self):
        self.assert_right_everywhere(part("app", "variables.cpp", library("variables.cpp"), *STRIPPED, "-DLISTED"))

    def test_but_may_not_call_code_that_shares_them(self):
        program = part("app", "variables.cpp", library("variables.cpp"), *STRIPPED, "-DCALLS")
        self.assert_refused(lighter("run", "--", program, env=ENVIRONMENT),
                            "its code calls .*libpart.so'.* cannot share variables .*without its symbols")


class Fallback(Linking):
    def outcome(self, used, *flags):
        program = part("app", "stale.c", library("stale.c", f"-DUSED={used}", *flags, target=FOR_AMD, version=22))
        return lighter("run", "--", program)

    def test_the_host_does_not_read_a_variable_that_the_device_has(self):
        self.assert_refused(self.outcome("table[0]"), "its library uses table, and the variables of .*app' are on")

    def test_nor_through_a_function(self):
        self.assert_refused(self.outcome("first_of_table()"), "its library uses first_of_table")

    def test_nor_its_own_variable_while_that_is_mapped(self):
        self.assert_refused(self.outcome("own", "-DMAPS_OWN"), "its library's variable own is mapped")

    def test_a_library_that_uses_none_of_these_runs_there(self):
        done = self.outcome("own")
        self.assertEqual((done.returncode, done.stdout), (0, ""))
        self.assertRegex(done.stderr, "^lighter: warning: target regions run on the host")


if __name__ == "__main__":
    unittest.main()
