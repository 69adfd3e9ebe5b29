"""However GCC's program was built and linked, it gets a faithful device, or is told what is wrong."""

import os
import subprocess
import sys

from builds import CPU, build, check, fresh, need, report
from gcc import SOURCES, WAYS, GccCase, built, cases_of, compiler
from support import ENDLESS_STDIN, LIGHTER, lighter, run

APART = ("overrun", "doubtful_map", "child_of_a_fork")
SHARED = ("-shared", "-fPIC")
NO_TABLE = "15"  # configured without offloading


class Binaries(GccCase):
    def assert_prints(self, output, *command, ways=tuple(WAYS), status=0):
        for way in ways:
            with self.subTest(way=way):
                done = lighter(*WAYS[way], "--", *command)
                self.assertEqual((done.returncode, done.stdout.split()), (status, output.split()), done.stderr)
                self.assertNotIn("lighter: warning", done.stderr)

    def assert_warns(self, done, output, warning):
        self.assertEqual((done.returncode, done.stdout.split()), (0, output.split()), done.stderr)
        self.assertRegex(done.stderr, f"^lighter: warning: .*{warning}.*\n$")


class Statics(Binaries):
    def test_with_and_without_a_table(self):
        self.play("statics.c", ways=tuple(WAYS), but=APART)
        self.play("statics.f90", "-O2", ways=tuple(WAYS))

    def test_ways_of_linking(self):
        for flags in (["-O0"], ["-O3", "-flto"], ["-fno-pie", "-no-pie"], ["-mcmodel=medium"],
                      ["-fno-plt", "-Wl,-z,now"], ["-fdata-sections", "-Wl,--gc-sections"], ["-fsanitize=address"]):
            with self.subTest(flags=flags):
                self.play("statics.c", *flags, ways=["in process"], but=APART)

    def test_code_that_cannot_be_followed(self):
        self.play("statics.c", "-mcmodel=large", ways=["in process", "checked"], but=(*APART, "presence"))

    def test_link_variables_under_zero_copy(self):
        self.each_gcc(lambda version: self.assert_result(
            lighter("run", "--zero-copy", "--", built(version, "statics.c"), "link_is_copied"), 0, "went on\n"))

    def test_fork(self):
        self.each_gcc(lambda version: self.assert_prints(
            "went on", built(version, "statics.c"), "child_of_a_fork", ways=["in process"]))

    def test_other_statics_have_guards(self):
        done = lighter("check", "--", built(NO_TABLE, "statics.c"), "overrun")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("out-of-bounds", done.stderr)

    def test_map_that_depends_on_the_missing_table(self):
        self.assert_warns(lighter("run", "--", built(NO_TABLE, "statics.c"), "doubtful_map"), "went on",
                          "'table'.*write 'always'")

    def test_sanitized_program_cannot_be_isolated(self):
        program = built("system", "statics.c", "-fsanitize=address")
        self.assert_refused(lighter("run", "--isolated", "--", program, "update_fetches"), "without -fsanitize")

    def test_stripped(self):
        program = built("system", "statics.c", "-s")
        for case in set(cases_of("statics.c")) - set(APART):
            self.assert_prints("went on", program, case, ways=["in process"])
        program = built(NO_TABLE, "statics.c", "-s")
        self.assert_prints("went on", program, "link_is_copied")
        self.assert_refused(lighter("run", "--", program, "update_fetches"), "without -s")


class Libraries(Binaries):
    def user(self, version, *flags):
        base = built(version, "library_base.c", *SHARED, name="libbase.so")
        return built(version, "library_user.c", *flags, base)

    def test_program_shares_a_variable_with_its_library(self):
        for flags in ([], ["-fno-pie", "-no-pie"]):
            self.each_gcc(lambda version, flags=flags: self.assert_prints("112", self.user(version, *flags)))

    def test_python(self):
        script = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).use())"
        self.each_gcc(lambda version: self.assert_prints(
            "112", sys.executable, "-c", script, self.user(version, *SHARED)))

    def opener(self):
        return built("system", "opener.c", "-fno-openmp")

    def test_reopened_after_a_failure(self):
        def test(version):
            good = built(version, "library_alone.c", *SHARED)
            broken = built(version, "library_alone.c", *SHARED, "-DBROKEN")
            self.assert_prints("-1 1 1", self.opener(), broken, good, good)
        self.each_gcc(test)

    def test_beside_one_from_clang(self):
        of_clang = build("libclang.so", CPU, "-shared", SOURCES / "library_alone.c")
        of_gcc = built("system", "library_alone.c", *SHARED)
        for order in ((of_clang, of_gcc, of_clang), (of_gcc, of_clang, of_gcc)):
            self.assert_prints("1 1 1", self.opener(), *order)

    def test_ranks_of_mpi(self):
        mpirun, program = (need("mpirun.mpich"), "-n", "2"), self.user("system")
        for command in ([*mpirun, LIGHTER, "run", "--"], [LIGHTER, "run", "--isolated", "--", *mpirun]):
            self.assert_result(run(*command, program, stdin=ENDLESS_STDIN), 0, "112\n112\n")

    def test_host_threads_do_not_load_the_runtime(self):
        done = lighter("run", "--", built("system", "host_only.c"))
        self.assertEqual(done.stdout, "2 0\n")


class Code(Binaries):
    def test_output_keeps_its_order(self):
        for source in ("printing.cpp", "printing.f90"):
            def test(version, source=source):
                self.assert_prints("one two three four five", built(version, source))
                for way in ("in process", "isolated"):
                    done = lighter(*WAYS[way], "--", built(version, source), "stop")
                    self.assertEqual((done.returncode, done.stdout.split()), (7, "one two three four".split()), way)
            with self.subTest(source=source):
                self.each_gcc(test)

    def test_fortran_output_to_a_file(self):
        log = self.scratch() / "log"
        for flags, way in (([], ["--isolated"]), (["-fno-pie", "-no-pie"], [])):
            with log.open("w") as file:
                subprocess.run([LIGHTER, "run", *way, "--", built("system", "printing.f90", *flags)], stdout=file,
                               timeout=60, check=True)
            self.assertEqual(log.read_text().split(), "one two three four five".split())

    def test_pointers_to_the_hosts_code(self):
        def test(version):
            program = built(version, "pointers.cpp")
            self.assert_prints("222", program, ways=["isolated", "checked"])
            self.assertRegex(lighter("run", "--", program).stderr, "^lighter: warning: .*'value'.*--isolated")
        self.each_gcc(test)

    def test_dynamic_initializer(self):
        self.each_gcc(lambda version: self.assert_warns(
            lighter("run", "--", built(version, "constructed.cpp")), "", "'seed' starts as zeros"))

    def test_folded_call(self):
        self.each_gcc(lambda version: self.assert_prints("0", built(version, "folded.c")))
        program = fresh("folded")
        check(compiler("15", "folded.c"), "-g", "-fopenmp", SOURCES / "folded.c", "-o", program)
        self.assert_warns(lighter("run", "--", program), "1", r"folded.c:8 .*-fno-builtin-omp_is_initial_device")

    def test_required_shared_memory(self):
        program = built(NO_TABLE, "shared_memory.c")
        self.assert_warns(lighter("run", "--", program), "2", "--zero-copy")
        self.assert_result(lighter("run", "--zero-copy", "--", program), 0, "2\n")

    def test_breakpoint_in_a_kernel(self):
        done = run(LIGHTER, "run", "--", need("gdb"), "-batch", "-nx", "-ex", "break statics.c:scaled", "-ex", "run",
                   "-ex", "finish", "--args", built("system", "statics.c", "-O0"), "update_reaches_a_function")
        self.assertRegex(done.stdout, r"Breakpoint 1.*scaled \(i=1\)(.|\n)*\$1 = 4\n")

    def test_static_link(self):
        program = built("system", "folded.c", "-static", "-s")
        for command in ("run", "check"):
            self.assertRegex(lighter(command, "--", program).stderr, "libgomp is linked into it statically")


class Images(Binaries):
    """With a stand-in for libgomp's plugin, and not run on hardware."""

    def program(self, *flags):
        return built("system", "gpu_image.c", *flags)

    def test_inspect(self):
        for flags in ([], ["-O0", "-s"], ["-O2", "-fno-plt"], ["-fno-pie", "-no-pie"]):
            self.assertEqual(report(self.program(*flags))["files"][0]["gcc_images"], [{"triple": "nvptx-none"}])
        self.assertRegex(lighter("inspect", self.program()).stdout,
                         "executable: .*host's version.*\n  GCC image 0: nvptx-none, not run\n$")
        self.assertRegex(lighter("inspect", built("system", "folded.c")).stdout, "executable: GCC .*host's version")
        self.assertIn("requires unified_shared_memory",
                      lighter("inspect", self.program("-DVERSION=0x30001", "-DREQUIRES=0x20")).stdout)

    def test_left_to_libgomp_if_it_has_the_gpu(self):
        if not check("gcc", "-dumpversion").startswith("12"):
            self.skipTest("the stand-in is for libgomp 12")
        plugin = built("system", "gpu_plugin.c", *SHARED, name="libgomp-plugin-nvptx.so.1")
        env = {**os.environ, "LD_LIBRARY_PATH": str(plugin.parent), "LIGHTER_DEVICES": "all"}
        self.assert_warns(lighter("run", "--", self.program(), env=env), "2", "left to libgomp")
        for way in (["run", "--isolated"], ["run", "--devices", "cpu"], ["check"]):
            self.assertEqual(lighter(*way, "--", self.program(), env=env).stdout, "1\n")
        self.assert_result(lighter("run", "--", built("system", "folded.c"), env=env), 0, "0\n")
