"""What a program leaves in files and on its streams: in process, isolated, checked and in a cluster."""

import functools
import os
import resource
import shutil
import signal
import unittest

from builds import COMPILER, CPU, build, check, fresh, need
from support import BUILD, ENDLESS_STDIN, LIGHTER, RUNTIME, TESTS, Case, run

SOURCES = TESTS / "fixtures/effects"
WAYS = {"in process": [LIGHTER, "run"], "isolated": [LIGHTER, "run", "--isolated"], "checked": [LIGHTER, "check"],
        "cluster": ["mpirun.mpich", "-n", "2", LIGHTER, "run", "--cluster"]}
WITH_WORKERS = ("isolated", "checked", "cluster")
BROKEN_PRESENT = "'present' modifier is broken|not-present"


@functools.cache
def program(source, *flags):
    return build("app", CPU, "-g", "-w", "-fopenmp-version=51", SOURCES / source, *flags,
                 *["-lstdc++"] * source.endswith(".cpp"))


@functools.cache
def fortran(name, *arguments):
    need("flang-22")
    output = fresh(name)
    check(COMPILER, "flang", "-w", "-fopenmp", "-fopenmp-version=52", f"-L{RUNTIME.parent}", *arguments, "-o", output,
          cwd=output.parent)
    return output


@functools.cache
def logger():
    output = fresh("liblogger.so")
    check("cc", "-w", "-shared", "-fPIC", "-pthread", SOURCES / "logger.c", "-o", output)
    return output


class Effects(Case):
    def in_each_way(self, command, judge, ways=WAYS, **options):
        for way in ways:
            with self.subTest(way):
                if way == "cluster" and not (shutil.which("mpirun.mpich") and
                                             (BUILD / "lib/lighter/lighter-mpi-mpich.so").exists()):
                    self.skipTest("mpich is not installed")
                self.folder = self.scratch()
                judge(run(*WAYS[way], "--", *command, cwd=self.folder, stdin=ENDLESS_STDIN, **options))

    def assert_files(self, **contents):
        self.assertEqual({path.stem: path.read_text() for path in self.folder.glob("*.txt")}, contents)

    def assert_ends(self, done, output, error=None):
        self.assertEqual((done.returncode != 0, done.stdout), (bool(error), output), done.stderr)
        self.assertRegex(done.stderr, error or "\\A(lighter: 0 errors.*\n)?\\Z")


class FatalErrors(Effects):
    def judge(self, done):
        self.assert_ends(done, "printed\n", BROKEN_PRESENT)
        self.assert_files(c="from C", cpp="from C++", kernel="from a kernel")

    def test_no_output_is_lost(self):
        self.in_each_way([program("fatal.cpp"), "plain"], self.judge)

    def test_nor_if_other_threads_hold_a_stream_and_the_list_of_streams(self):
        self.in_each_way([program("fatal.cpp"), "held"], self.judge, ["in process", "cluster"])

    def test_a_pipe_that_nobody_reads_does_not_keep_the_rest_back(self):
        self.in_each_way([program("fatal.cpp"), "stuck"], self.judge, ["in process"])


class Fortran(Effects):
    PRINTED = "start\nhost 1\nkernel 1\nhost 2\nkernel 2\none line\nend\n"
    FILES = {"main": "from main\n", "host": "from the host\n", "kernel": "from a kernel\n"}

    def try_both_endings(self, app, printed, files, ways=WAYS):
        def judge(output, error, done):
            self.assert_ends(done, output, error)
            self.assert_files(**files)

        self.in_each_way([app], functools.partial(judge, printed + "done\n", None), ways)
        self.in_each_way([app, "fail"], functools.partial(judge, printed, BROKEN_PRESENT), ways)

    def test_a_stripped_program(self):
        app = fortran("app", CPU, "-Wl,-s", SOURCES / "main.f90", SOURCES / "printing.f90")
        self.try_both_endings(app, self.PRINTED, self.FILES)

    def test_kernels_in_a_library(self):
        library = fortran("libwork.so", CPU, "-shared", "-fPIC", SOURCES / "printing.f90")
        app = fortran("app", SOURCES / "main.f90", library, f"-Wl,-rpath-link,{RUNTIME.parent}")
        self.try_both_endings(app, self.PRINTED, self.FILES, ["in process", "isolated"])

    def test_kernels_in_c(self):
        library = program("printing.c", "-shared")
        app = fortran("app", SOURCES / "main.f90", library, f"-Wl,-rpath-link,{RUNTIME.parent}")
        self.try_both_endings(app, "start\nkernel\n", {"main": "from main\n"})


class Libraries(Effects):
    def run_logging(self, flags, argument, judge, **settings):
        command = ["sh", "-c", 'printf abc | "$@"', "sh", program("logging.c", logger(), *flags), argument]
        self.in_each_way(command, judge, WITH_WORKERS, env={**os.environ, **settings})

    def assert_all_happened_once(self, journal, done):
        self.assertEqual((done.returncode, done.stdout), (0, "banner\nkernel\n49 b\n"), done.stderr)
        self.assertRegex(done.stderr, "\\Anotice\n(lighter: 0 errors.*\n)?\\Z")
        self.assert_files(log="opened before after closed", journal=journal, result="", once="thread child signal ")

    def test_one_that_kernels_do_not_call_leaves_no_trace(self):
        self.run_logging([], "1", functools.partial(self.assert_all_happened_once, "opened before goodbye"))

    def test_one_that_they_call_is_set_up_with_no_effect_outside(self):
        self.run_logging(["-DCALLS"], "1",
                         functools.partial(self.assert_all_happened_once, "opened before kernel goodbye"))

    def test_without_seccomp_it_is_refused_before_it_has_any(self):
        wrapper, self.folder = fresh("without_seccomp"), self.scratch()
        check("cc", SOURCES / "without_seccomp.c", "-o", wrapper)
        done = run(wrapper, *WAYS["isolated"], "--", program("logging.c", logger(), "-DCALLS"), cwd=self.folder, input="abc")
        self.assertEqual((done.returncode, done.stdout), (1, "banner\n"), done.stderr)
        self.assertRegex(done.stderr, r"\Anotice\nlighter: error: .*seccomp cannot confine them.*\n\Z")
        self.assertEqual((self.folder / "log.txt").read_text(), "opened before ")

    def test_it_may_redirect_the_output(self):
        def judge(done):
            self.assertEqual((done.returncode, done.stdout), (0, ""), done.stderr)
            self.assertEqual((self.folder / "printed.txt").read_text(), "banner\nkernel\n49 b\n")

        self.run_logging(["-DCALLS"], "1", judge, REDIRECTS="1")

    def test_a_write_to_the_hosts_open_file_is_refused(self):
        def judge(done):
            self.assertNotEqual(done.returncode, 0)
            self.assertRegex(done.stderr, r"logging.c:\d+: .*a kernel wrote to 'log.txt' through a library")
            self.assertEqual((self.folder / "log.txt").read_text(), "opened before ")

        self.run_logging(["-DCALLS"], "0", judge)

    def test_a_constructor_that_dlopen_runs_may_defer(self):
        command = [program("constructor.c", "-DMAIN"), program("constructor.c", "-shared")]
        for settings in ({}, {"OMP_CANCELLATION": "true"}):
            self.in_each_way(command, lambda done: self.assert_ends(done, ""), env={**os.environ, **settings})


class Cluster(Effects):
    def test_a_constructor_starts_mpi_while_another_thread_waits_for_the_module(self):
        command = [program("racing.c", "-DMAIN"), program("racing.c", "-shared")]
        self.in_each_way(command, lambda done: self.assert_result(done, 0, ""), ["cluster"])

    def test_a_constructor_that_keeps_mpi_from_starting_is_told(self):
        command = [program("racing.c", "-DMAIN", "-DJOINING"), program("racing.c", "-shared")]
        self.in_each_way(command, lambda done: self.assert_ends(done, "", "constructor waits for another thread"),
                         ["cluster"], env={**os.environ, "LIGHTER_CLUSTER_TIMEOUT": "2"})


class Kernels(Effects):
    def judge_files(self, done):
        text = "".join(chr(ord("a") + i % 23) for i in range(300000))
        self.assertEqual((done.returncode, done.stdout), (0, text[:20000]), done.stderr)
        self.assertEqual((self.folder / "data.bin").read_text(), text)

    def test_system_calls_take_mapped_data(self):
        self.in_each_way([program("files.cpp")], self.judge_files)

    def test_and_so_they_do_under_limits(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (1 << 30,) * 2)
            resource.setrlimit(resource.RLIMIT_FSIZE, (256 << 20,) * 2)

        self.in_each_way([program("files.cpp")], self.judge_files, ["isolated", "checked"], preexec_fn=limit)

    def test_a_worker_outlives_a_signal_that_the_program_handles(self):
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGALRM, signal.SIGXCPU):
            self.in_each_way([program("checkpoint.c"), str(int(number))], lambda done: self.assert_ends(done, "42\n"),
                             WITH_WORKERS)

    def test_the_program_hears_of_a_workers_limit_on_time(self):
        self.in_each_way([program("checkpoint.c"), str(int(signal.SIGXCPU)), "own"],
                         lambda done: self.assert_ends(done, "42\n"), ["isolated", "cluster"])


if __name__ == "__main__":
    unittest.main()
