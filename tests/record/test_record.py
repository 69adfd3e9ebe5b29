"""`lighter record` and `lighter replay`, on each kind of device and with each compiler."""

import functools
import os
import pty
import re
import shutil
import subprocess
import unittest

import gcc
from builds import COMPILER, CPU, build, check, for_each_version, fresh, need
from gpu_support import DRIVERS, PROGRAMS
from support import ENDLESS_STDIN, LIGHTER, RUNTIME, TESTS, Case, lighter, run

SOURCES = TESTS / "fixtures/record"
SOUND = ("scale", "globals", "sections", "list")
OPEN_ENDED = ("-Xoffload-linker", "-z", "-Xoffload-linker", "undefs")


@functools.cache
def kernels():
    return build("kernels", "-g", CPU, SOURCES / "kernels.c")


def outcomes(done):
    return re.findall(r"^(\w+).*; results (.*)$", done.stdout, re.M)


class Recording(Case):
    def record(self, *command, options=(), **settings):
        folder = self.scratch()
        done = lighter("record", *options, "-o", folder, "--", *command, **settings)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, r"\A(lighter: recorded .*\n)+\Z")
        return folder

    def assert_same(self, folder, *options, names=None, **settings):
        done = lighter("replay", *options, folder, **settings)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual({result for _, result in outcomes(done)}, {"same"}, done.stdout)
        if names:
            self.assertEqual([name for name, _ in outcomes(done)], list(names))

    def assert_same_once_deleted(self, program, *cases, options=()):
        copy = shutil.copy(program, self.scratch())
        folder = self.record(copy, *cases, options=options)
        os.remove(copy)
        self.assert_same(folder, names=cases)

    def assert_fails(self, done, cause):
        self.assertEqual((done.returncode, done.stderr.count("\n")), (1, 1), done.stderr)
        self.assertRegex(done.stderr, cause)


class Replays(Recording):
    def test_in_process_and_isolated(self):
        for options in [], ["--isolated"]:
            with self.subTest(options):
                self.assert_same_once_deleted(kernels(), *SOUND, "sum", options=options)

    def test_a_later_launch_has_the_globals_and_statics_of_its_time(self):
        self.assert_same(self.record(kernels(), "globals", "scale", "sum", options=["--launch", "3"]),
                         names=["globals", "scale"])

    def test_each_clang(self):
        for_each_version(self, lambda version: self.assert_same_once_deleted(
            build("kernels", CPU, SOURCES / "kernels.c", version=version), *SOUND, "sum"))

    def test_flang(self):
        program = fresh("kernels")
        if run(COMPILER, "flang", "--version").returncode:
            self.skipTest("flang is missing")
        check(COMPILER, "flang", "-O1", "-fopenmp", CPU, f"-L{RUNTIME.parent}", SOURCES / "kernels.f90", "-o", program)
        folder = self.record(program)
        self.assert_same(folder, "--teams", "3")
        self.assert_same(folder, "--check")

    def test_each_gcc(self):
        for version in gcc.VERSIONS:
            with self.subTest(gcc=version):
                self.assert_same_once_deleted(gcc.built(version, SOURCES / "kernels.c"), *SOUND)
                self.assert_same_once_deleted(gcc.built(version, SOURCES / "kernels.f90"))

    def test_a_program_with_fixed_addresses(self):
        self.assert_same_once_deleted(gcc.built("system", SOURCES / "kernels.c", "-no-pie", "-fno-pie"), *SOUND)

    def test_without_address_randomization(self):
        fixed = (need("setarch"), "-R")
        if run(*fixed, "true").returncode:
            self.skipTest("address randomization cannot be turned off")
        done = run(*fixed, LIGHTER, "replay", self.record(*fixed, kernels(), *SOUND))
        self.assertEqual(outcomes(done), [(name, "same") for name in SOUND], done.stderr)

    def test_linked_images_and_virtual_functions(self):
        # Before clang 22, a virtual call on a mapped object goes to the host's function.
        for source, choice, *language in ["calls.c", {}], ["classes.cpp", {"version": 22}, "--driver-mode=g++", "-w"]:
            with self.subTest(source):
                flags = (*language, CPU, TESTS / "fixtures/linking" / source)
                library = build("libpart.so", *flags, "-shared", "-DLIBRARY", *OPEN_ENDED, **choice)
                folder = self.record(build("app", *flags, library, **choice))
                library.unlink()
                self.assert_same(folder)
                self.assert_same(folder, "--check")

    def test_a_library_of_the_programs_and_its_own_call(self):
        library, place = fresh("libtriple.so"), self.scratch()
        check("cc", "-shared", "-fPIC", "-DLIBRARY", SOURCES / "hosted.c", "-o", library)
        done = lighter("run", "--", build("app", CPU, SOURCES / "hosted.c", library, *OPEN_ENDED), "asks", cwd=place)
        self.assertEqual(done.returncode, 0, done.stderr)
        library.unlink()
        self.assert_same(*place.iterdir())

    def test_managed_memory_of_another_device(self):
        folder = self.record(build("app", CPU, SOURCES / "managed.c"))
        self.assert_same(folder, names=["main", "main"])

    def test_other_threads_wait_for_a_recorded_launch(self):
        for ordinal in "50", "200", "350":
            self.assert_same(self.record(kernels(), "threads", options=["--launch", ordinal]))

    def test_ranks_and_clusters(self):
        if not (RUNTIME.parent / "lighter-mpi-mpich.so").exists():
            self.skipTest("MPICH is not installed")
        folder = self.scratch()
        job = (need("mpirun.mpich"), "-n", "2", LIGHTER, "record", "-o", folder)
        check(*job, "--cluster", "--", kernels(), *SOUND, stdin=ENDLESS_STDIN)
        self.assert_same(folder, names=SOUND)
        check(*job, "--", kernels(), "list", stdin=ENDLESS_STDIN)
        self.assertEqual(sorted(os.listdir(folder)), ["rank0", "rank1"])
        self.assert_refused(lighter("replay", folder), "has a recording for each rank; name one")
        self.assert_same(folder / "rank1")

    def test_gpus(self):
        for kind, device in ("cuda", "sm_80"), ("hsa", "gfx942"):
            with self.subTest(kind):
                program = PROGRAMS / f"body.{kind}"
                if not program.exists():
                    self.skipTest("needs clang 19, its runtime for GPUs, and ptxas")
                machine = {**os.environ, "LD_LIBRARY_PATH": str(DRIVERS), "STAND_IN_CODE": str(program),
                           f"STAND_IN_{kind.upper()}": device, "LIGHTER_DEVICES": kind}
                for case in ("a_section_is_reached_through_its_base", "a_mapper_copies_deeply",
                             "globals_start_with_the_values_in_the_image", "a_link_variable_follows_its_maps",
                             "pinned_and_managed_memory_need_no_map", "reductions_join_all_teams_every_time"):
                    folder = self.record(program, env={**machine, "HARNESS_CASE": case})
                    self.assert_same(folder, "--repeat", "2", env=machine)
                self.assert_same(folder, "--repeat", "1", "--teams", "2", "--threads", "64", env=machine)
                self.assertIn("only kernels for this CPU", lighter("replay", "--check", folder, env=machine).stderr)
                folder = self.record(program, env={**machine, "HARNESS_CASE": "indirect_calls_reach_the_functions_on_the_device"})
                self.assert_fails(lighter("replay", folder, env=machine), "'functions' may hold a pointer .* a GPU gives")


class Results(Recording):
    def test_a_difference_names_the_variable_and_later_kernels_still_run(self):
        done = lighter("replay", self.record(kernels(), "timed", "scale"))
        self.assertEqual(outcomes(done), [("timed", "different"), ("scale", "same")])
        self.assert_fails(done, r"timed \(kernels.c:\d+\): 'stamps' differs at byte 16: it is 0x")

    def test_other_teams_round_a_sum_differently(self):
        folder = self.record(kernels(), "sum")
        self.assert_fails(lighter("replay", "--teams", "1", folder), "'harmonic' differs .* which --tolerance can allow")
        done = lighter("replay", "--teams", "1", "--tolerance", "1e-12", folder)
        self.assertEqual((done.returncode, outcomes(done)), (0, [("sum", "within the tolerance")]))
        self.assertEqual(lighter("replay", "--teams", "1", "--tolerance", "1e-18", folder).returncode, 1)

    def test_lists_give_a_table_and_the_best_choice_with_the_same_results(self):
        done = lighter("replay", "--teams", "1,3", "--threads", "1,2", self.record(kernels(), "sum"))
        self.assertEqual(re.findall(r"^ +(\d) +(\d) .*s  (\w+)$", done.stdout, re.M),
                         [("1", "1", "different"), ("1", "2", "different"), ("3", "1", "same"), ("3", "2", "same")])
        self.assertRegex(done.stdout, "best choice: --teams 3 --threads [12], ")

    def test_only_what_can_be_reached_is_saved(self):
        sizes = [(self.record(kernels(), "scale", options=options) / "launch-1").stat().st_size
                 for options in ([], ["--all-data"])]
        self.assertEqual(sizes[1] // 100_000 - sizes[0] // 100_000, 8)
        self.assert_fails(lighter("replay", self.record(kernels(), "biased")), "not in the recording.*--all-data")
        self.assert_same(self.record(kernels(), "biased", options=["--all-data"]))

    def test_the_hosts_memory_gets_a_message(self):
        done = lighter("replay", self.record(kernels(), "unmapped", "scale"))
        self.assert_fails(done, "unmapped .* not in the recording: the host's")
        self.assertEqual(outcomes(done), [("scale", "same")])
        self.assert_refused(lighter("record", "--zero-copy", "-o", self.scratch(), "--", kernels()), "zero-copy")
        done = lighter("record", "-o", self.scratch(), "--", "env", "LIGHTER_ZERO_COPY=on", kernels(), "scale")
        self.assertEqual((done.returncode, done.stdout), (1, "7996\n"))
        self.assertRegex(done.stderr, "is not recorded: with zero-copy or unified shared memory")

    def test_a_crash_is_recorded(self):
        folder = self.scratch()
        self.assertIn("as it did not end", lighter("record", "-o", folder, "--", kernels(), "crash").stderr)
        self.assert_fails(lighter("replay", folder), "crashed with signal 11")
        self.assert_fails(lighter("replay", self.record(kernels(), "leave")), "it called exit")

    def test_the_checker(self):
        done = lighter("replay", "--check", self.record(kernels(), "scale", "sections", "globals", "overrun"))
        self.assertEqual(done.returncode, 66)
        self.assertRegex(done.stderr, r"kernels.c:\d+: error: .* past the end of 'cells\[0:8\]'(.*\n)*.* 1 error, 0 warnings")
        done = lighter("replay", "--check", self.record(kernels(), "list"))
        self.assertEqual(done.returncode, 1)
        self.assertIn("may hold a pointer that the program made itself", done.stderr)

    def test_gdb_stops_at_a_line_of_the_second_kernel(self):
        line = 1 + (SOURCES / "kernels.c").read_text().splitlines().index("  stamps[2] = omp_get_wtime();")
        done = run(need("gdb"), "-batch", "-ex", "set breakpoint pending on", "-ex", f"break kernels.c:{line}",
                   "-ex", "run", "--args", LIGHTER, "replay", self.record(kernels(), "scale", "timed"))
        self.assertRegex(done.stdout, rf"Breakpoint 1.*timed.* at .*kernels.c:{line}")


class Command(Recording):
    def test_patterns(self):
        folder = self.record(kernels(), "scale", "sum", "list", options=["--kernel", "_s*l"])
        self.assert_same(folder, names=["scale", "sum"])
        place = re.search(r"sum \((.*?)\)", lighter("replay", folder).stdout)[1]
        self.assert_same(folder, "--kernel", place, names=["sum"])
        self.assert_same(folder / "launch-1", names=["scale"])
        for command in ["replay", folder], ["record", "-o", folder, "--", kernels(), "scale", "sum"]:
            done = lighter(command[0], "--kernel", "other", *command[1:])
            self.assertEqual(done.returncode, 1)
            self.assertRegex(done.stderr, r"no kernel matches 'other'.*\n  \w+_scale_l.*kernels.c:\d+\n  \w+_sum_l.*\n$")
        self.assert_fails(lighter("record", "--launch", "4", "-o", folder, "--", kernels(), "scale"), "launched 4 times")

    def test_only_a_recording_is_replaced(self):
        folder = self.record(kernels(), "scale", "sum")
        self.assertEqual(lighter("record", "-o", folder, "--", "/nonexistent").returncode, 127)
        for name in "notes.txt", "launch-9":
            (folder / name).write_text("mine")
            self.assert_refused(lighter("record", "-o", folder, "--", kernels(), "list"), f"{name}' is no part of a recording")
            (folder / name).unlink()
        self.assert_same(folder, names=["scale", "sum"])
        check(LIGHTER, "record", "-o", folder, "--", kernels(), "list")
        self.assert_same(folder, names=["list"])

    def test_a_file_that_cannot_be_written_costs_only_the_recording(self):
        folder = self.scratch()
        done = lighter("record", "-o", folder, "--", "bash", "-c", 'ulimit -f 4096; exec "$0" large scale', kernels())
        self.assertEqual((done.returncode, done.stdout), (0, "7996\n"), done.stderr)
        self.assertRegex(done.stderr, "large.* is not recorded: .*ulimit -f")
        self.assertEqual(list(folder.glob("partial*")), [])
        self.assert_same(folder, names=["scale"])

    def test_llvms_variables(self):
        for extra, result in ({}, "same"), ({"LIBOMPTARGET_RR_SAVE_OUTPUT": "0"}, "not compared"):
            place = self.scratch()
            check(LIGHTER, "run", "--", kernels(), "scale",
                  env={**os.environ, "LIBOMPTARGET_RECORD": "1", "LIBOMPTARGET_RECORD_DIR": str(place), **extra})
            self.assertEqual(outcomes(lighter("replay", *place.iterdir())), [("scale", result)])

    def test_large_data_streams_with_progress_on_a_terminal_alone(self):
        folder = self.record(kernels(), "large")
        ours, theirs = pty.openpty()
        with subprocess.Popen([LIGHTER, "replay", "--repeat", "1", folder], stdout=subprocess.DEVNULL, stderr=theirs) as child:
            _, status, usage = os.wait4(child.pid, 0)
        os.set_blocking(ours, False)
        self.assertEqual(status, 0)
        self.assertRegex(os.read(ours, 4096).decode(), r"restoring: 6\d of 80 MiB")
        self.assertLess(usage.ru_maxrss, 120 * 1024)
        os.close(ours)
        os.close(theirs)

    def test_mistakes(self):
        for arguments, cause in ((["record", "--", "true"], "no folder"), (["record", "-o", "x"], "no program"),
                                 (["record", "--launch", "0", "-o", "x", "true"], "--launch"), (["replay"], "no recording"),
                                 (["replay", "--teams", "1,,2", "x"], "--teams"), (["replay", "--repeat", "0", "x"], "--repeat"),
                                 (["replay", "--tolerance", "nan", "x"], "--tolerance"),
                                 (["replay", "--check", "--threads", "2", "x"], "--check")):
            self.assert_refused(lighter(*arguments), cause, status=2)
        self.assert_refused(lighter("replay", self.scratch()), "holds no recorded launch")


if __name__ == "__main__":
    unittest.main()
