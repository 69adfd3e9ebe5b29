"""What `lighter check` finds in real programs; tests/fixtures/check/cases.h says how they are marked."""

import functools
import json
import os
import re
import shutil
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

from builds import COMPILER, CPU, DEFAULT, SANITIZER, build, fresh, need
from support import BUILD, ENDLESS_STDIN, LIGHTER, RUNTIME, TESTS, Case, lighter, plain_build_only, run

CASES = TESTS / "fixtures/check"
EXAMPLES = TESTS.parent / "examples/bugs"
WARNINGS = {"uninitialized-read", "stale-read", "stale-host-read", "undefined-host-read", "unordered-access",
            "dropped-result", "leak"}
os.environ["ASAN_OPTIONS"] = "detect_leaks=0"  # the cases free little


def program(source, *flags):
    language = ["--driver-mode=g++", "-Wno-openmp-mapping"] if source.suffix == ".cpp" else []
    standard = f"-fopenmp-version={52 if DEFAULT >= 15 else 51}"
    return build(source.stem, *language, *SANITIZER, CPU, standard, "-w", *flags, source)


def check(*command, options=(), **others):
    report = fresh("report.json")
    done = lighter("check", "--json", report, *options, "--", *command, **others)
    return done, json.loads(report.read_text())["findings"]


def marked_cases(source):
    cases = {}
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if start := re.search(r"CASE\((\w+)\)", line):
            marks = cases[start[1]] = []
        if mark := re.search(r" finds: (\S+) (\S+) ?(\d*)$", line):
            marks.append((number, mark[1], mark[2].strip("-"), int(mark[3] or 0)))
    return cases


class Marked(Case):
    def play(self, source, built):
        cases = marked_cases(source)
        self.assertGreater(len(cases), 3)
        for name, marks in cases.items():
            # A sanitizer has its own malloc, at the same addresses in the worker.
            if SANITIZER and (name.startswith("heap_") or any(mark[1] not in WARNINGS for mark in marks)):
                continue
            with self.subTest(name):
                done, findings = check(built, name)
                counted = {mark[:3] for mark in marks if mark[3]}
                found = [(each["line"], each["kind"], each["variable"], each["count"]) for each in findings]
                found = [mark if mark[:3] in counted else (*mark[:3], 0) for mark in found]
                self.assertEqual(sorted(found), marks, done.stderr)
                for each in findings:
                    self.assertTrue(each["file"].endswith(source.name), each)
                    self.assertEqual(each["severity"], "warning" if each["kind"] in WARNINGS else "error")
                passed = 67 if name == "correct_when_freed_before_its_release" else 0  # it has no kernel
                self.assertEqual(done.returncode, passed if all(mark[1] in WARNINGS for mark in marks) else 66)
                self.assertEqual(done.stdout, "" if name.startswith("stops_") else "went on\n")

    @plain_build_only
    def test_errors(self):
        self.play(CASES / "errors.c", program(CASES / "errors.c", "-O2", "-g"))

    def test_warnings_and_correct_programs(self):
        self.play(CASES / "warnings.c", program(CASES / "warnings.c", "-O2", "-g"))

    @plain_build_only
    def test_the_hosts_side(self):
        for level in ("-O2", "-O0"):
            self.play(CASES / "host.c", program(CASES / "host.c", level, "-g"))

    @plain_build_only
    def test_a_library_keeps_names_that_the_c_library_has_too(self):
        names = "access link pipe poll recv remove rename select send signal stat system times truncate wait".split()
        source = fresh("names.c")
        source.write_text(f"volatile int {', '.join(names)};"
                          f"__attribute__((constructor)) void set(void) {{ {' = '.join(names)} = 1; }}")
        library = build("libnames.so", "-shared", "-fPIC", "-fno-builtin", source)
        built = program(CASES / "host.c", "-O1", "-Wl,--no-as-needed", library)
        done, findings = check(built, "correct_with_padding")
        self.assertEqual((done.returncode, done.stdout, findings), (0, "went on\n", []), done.stderr)

    @plain_build_only
    @unittest.skipIf(DEFAULT < 17, "the asynchronous routines need clang 17")
    def test_work_that_is_not_ordered(self):
        self.play(CASES / "unordered.c", program(CASES / "unordered.c", "-O2", "-g"))

    @plain_build_only
    def test_variables_that_share_their_pages(self):
        built = program(CASES / "small.c", "-O2", "-g")
        if run(built, "probe", env={**os.environ, "LD_LIBRARY_PATH": str(RUNTIME.parent)}).returncode:
            self.skipTest("Linux gives this user no watchpoints")
        self.play(CASES / "small.c", built)

    @plain_build_only
    def test_cpp_with_and_without_inlining(self):
        for level in ("-O2", "-O0"):
            self.play(CASES / "objects.cpp", program(CASES / "objects.cpp", level, "-g"))

    @plain_build_only
    @unittest.skipUnless(shutil.which("flang-22"), "flang-22 is not installed")
    def test_fortran(self):
        for source in (CASES / "arrays.f90", CASES / "globals.f90"):
            built = fresh(source.stem)
            done = run(COMPILER, "flang", "-O2", "-g", "-fopenmp", "-fopenmp-version=52", CPU, source,
                       f"-L{RUNTIME.parent}", "-o", built, cwd=built.parent)
            self.assertEqual(done.returncode, 0, done.stderr)
            self.play(source, built)

    @plain_build_only
    def test_globals(self):
        for level in ("-O2", "-O0"):
            with self.subTest(level):
                self.play(CASES / "globals.c", program(CASES / "globals.c", level, "-g"))

    @plain_build_only
    def test_one_finding_for_each_mistake(self):
        built = program(CASES / "mistakes.c", "-O1", "-g")
        self.play(CASES / "mistakes.c", built)
        for name, advice in (("alloc_where_tofrom_was_meant", "map(always, to: a)"),
                             ("from_on_present_data", "map(always, from: a)"),
                             ("a_leaking_directive", "map(release: a, b, c)")):
            self.assertIn(advice, check(built, name)[1][0]["suggestion"])


@plain_build_only
class Processes(Case):
    def test_ranks_around_mpirun_and_inside_it(self):
        mpirun, built = need("mpirun.mpich"), program(EXAMPLES / "stale-read.c", "-O2", "-g")
        done, findings = check(mpirun, "-n", "2", built, stdin=ENDLESS_STDIN)
        self.assertEqual([each["ranks"] for each in findings], [[0, 1]])
        self.assertIn("(ranks 0-1)\n", done.stderr)
        inside = [mpirun, "-n", "2", LIGHTER, "check", "--strict"]
        baseline = fresh("known.txt")
        done = run(*inside[:-1], "--write-suppressions", baseline, "--", built, stdin=ENDLESS_STDIN)
        self.assertEqual(sorted(re.findall(r"\(rank (\d)\)", done.stderr)), ["0", "1"])
        done = run(*inside, "--suppressions", baseline, "--", built, stdin=ENDLESS_STDIN)
        self.assertEqual((done.returncode, done.stderr.count("1 suppressed")), (0, 2))

    def test_a_pool_of_forked_children_does_not_hang(self):
        library = program(EXAMPLES / "dropped-result.c", "-g", "-shared", "-Dmain=work")
        script = (f"import ctypes, multiprocessing\ndef work(_): return ctypes.CDLL('{library}').work()\n"
                  "work(0)\nmultiprocessing.get_context('fork').Pool(1).map(work, [0])")
        done = lighter("check", "--", sys.executable, "-c", script)
        self.assertEqual(done.returncode, 67, done.stderr)
        self.assertRegex(done.stderr, "a forked child of .* cannot be checked")


@plain_build_only
class Mpi(Case):
    """Both sizes matter: MPI copies a short message itself, and has the other rank fetch a long one."""

    def play(self, name, *options):
        source = CASES / "mpi.c"
        for flavour, launch in (("openmpi", ["--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]),
                                ("mpich", [])):
            if not shutil.which(f"mpicc.{flavour}"):
                self.skipTest(f"{flavour} is not installed")
            for count in (50, 100000):
                with self.subTest(flavour=flavour, count=count):
                    report = fresh("report.json")
                    done = run(f"mpirun.{flavour}", *launch, "-n", "2", LIGHTER, "check", "--json", report, *options, "--",
                               self.built(flavour), name, env={**os.environ, "COUNT": str(count)})
                    findings = json.loads(report.with_suffix(".rank0.json").read_text())["findings"]
                    self.assertEqual(sorted((each["line"], each["kind"], each["variable"], 0) for each in findings),
                                     marked_cases(source)[name], done.stderr)
                    self.assertIn("went on", done.stdout)
        return findings

    @staticmethod
    @functools.cache
    def built(flavour):
        flags = [word for word in run(f"mpicc.{flavour}", "-show").stdout.split() if word[:2] in ("-I", "-L", "-l")]
        return build("mpi", CPU, "-w", "-O2", "-g", CASES / "mpi.c", *flags)

    def test_a_stale_buffer_is_found_at_its_call(self):
        self.play("a_send_without_update")
        self.play("a_send_of_what_nothing_wrote")

    def test_halos_beside_stale_data_arrive(self):
        self.play("correct_halos")
        self.play("correct_with_a_buffer_that_is_packed_in_part")

    def test_device_pointers_with_the_flag(self):
        self.play("correct_device_pointers", "--device-aware-mpi")
        self.play("a_count_past_the_end", "--device-aware-mpi")

    def test_device_pointers_without_it(self):
        self.assertIn("--device-aware-mpi", self.play("a_device_pointer")[0]["suggestion"])


@plain_build_only
class Examples(Case):
    def test_each_kind_has_one_that_shows_it(self):
        kinds = re.findall(r'X\(\w+, "([a-z-]+)"', (TESTS.parent / "src/check/record.h").read_text())
        self.assertEqual(sorted(kinds), sorted(source.stem for source in EXAMPLES.iterdir()))
        built = ThreadPoolExecutor(2).map(lambda kind: program(EXAMPLES / f"{kind}.c", "-O2", "-g"), kinds)
        for kind, example in zip(kinds, built):
            with self.subTest(kind):
                done, findings = check(example, options=["--strict"])
                self.assertEqual([each["kind"] for each in findings], [kind], done.stderr)
                self.assertEqual(done.returncode, 66)
                self.assertGreater(findings[0]["line"], 0)
                self.assertTrue(findings[0]["suggestion"] or kind == "kernel-crash")

    def test_without_g_the_kernel_is_named(self):
        done, findings = check(program(EXAMPLES / "out-of-bounds.c", "-O2"))
        self.assertEqual([(each["kind"], each["kernel"]) for each in findings], [("out-of-bounds", "main, line 8")])
        self.assertIn("build with -g", done.stderr)


@plain_build_only  # a case sets ASAN_OPTIONS
class BackEnd(Case):
    @unittest.skipUnless((BUILD / "tests/gpu/body.cpu").exists(), "needs clang 19")
    def test_the_test_body_passes_with_no_error(self):
        done, findings = check(BUILD / "tests/gpu/body.cpu")
        self.assertEqual([each for each in findings if each["severity"] == "error"], [])
        self.assertRegex(done.stdout, r"^\d\d+ passed, 0 failed")


if __name__ == "__main__":
    unittest.main()
