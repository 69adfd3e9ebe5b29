"""The lines, variables and advice in reports on GCC's programs."""

import json
import os
import re
import shutil
import subprocess

from builds import fresh
from gcc import SOURCES, GccCase, built
from support import lighter

OF_OPENMP = r"map\(|target|omp_|taskwait|always|tofrom"


def marks_of(source):
    cases = {}
    for number, line in enumerate((SOURCES / source).read_text().splitlines(), 1):
        if start := re.search(r"CASE\((\w+)\)", line):
            marks = cases[start[1]] = []
        if mark := re.search(r" finds: (\S+) (\S+)$", line):
            marks.append((number, mark[1], mark[2]))
    return cases


def line_of(source, text):
    line, = [number for number, line in enumerate((SOURCES / source).read_text().splitlines(), 1) if text in line]
    return line


def report_of(command, *program):
    report = fresh("report.json")
    lighter(command, "--json", report, "--", *program)
    return json.loads(report.read_text())


def findings_of(*program):
    return report_of("check", *program)["findings"]


class Reports(GccCase):
    def expect_marks(self, source, *flags):
        """Returns each case's findings with the first GCC."""
        first = {}

        def test(version):
            program = built(version, source, *flags)
            for case, marks in marks_of(source).items():
                with self.subTest(case=case, flags=flags):
                    found = findings_of(program, case)
                    first.setdefault(case, found)
                    self.assertEqual(sorted((each["line"], each["kind"], each["variable"]) for each in found), marks)
        self.each_gcc(test)
        return first

    def test_c(self):
        self.expect_marks("reports.c", "-O0", "-gdwarf-4")
        found = self.expect_marks("reports.c", "-O2")
        overrun, = found["a_directive_of_several_lines"]
        self.assertIn("'b[1:half - 1]'", overrun["message"])
        self.assertEqual(overrun["kernel"], f"a_directive_of_several_lines, line {line_of('reports.c', '/* map(b)')}")

    def test_fortran(self):
        self.expect_marks("reports.f90", "-O0")
        found = self.expect_marks("reports.f90", "-O2")
        overrun, = found["a_section"]
        self.assertIn("'u(1:n / 2)'", overrun["message"])
        self.assertNotIn("[", overrun["suggestion"])
        self.assertRegex(overrun["kernel"], r"^the main program, line \d+$")

    def test_fixed_form(self):
        dropped, = self.expect_marks("reports_acc.f", "-O2")["fixed_form"]
        self.assertEqual(dropped["suggestion"], "if the host needs it, use copy(b(1:1000))")

    def test_openacc_has_its_own_words(self):
        found = self.expect_marks("reports_acc.c", "-O2")
        for case, advice in (("a_missing_update_of_the_host", "'update self(a[0 : N])'"),
                             ("a_missing_copy_in", "copyin(a[0 : N]) or copy(a[0 : N])"),
                             ("a_routines_leak", "'exit data delete(a)'"), ("memory_that_is_not_freed", "acc_free"),
                             ("a_pointer_that_no_clause_names", "present(a[0:LENGTH])")):
            finding, = found[case]
            self.assertIn(advice, finding["suggestion"])
            self.assertNotRegex(finding["message"] + finding["suggestion"], OF_OPENMP)
        self.assertIn("a fault of GCC", found["a_pointer_that_no_clause_names"][0]["message"])

    def test_profile(self):
        report = report_of("profile", built("system", "reports_acc.c", "-O2"), "correct_but_wasteful")
        self.assertEqual({(each["variable"], each["line"]) for each in report["findings"]},
                         {(name, line_of("reports_acc.c", "copy(b[")) for name in "ab"})
        for finding in report["findings"]:
            self.assertIn("`data` region", finding["fix"])
            self.assertNotRegex(finding["fix"], OF_OPENMP)
        self.assertEqual([each["function"] for each in report["kernels"]], ["correct_but_wasteful"])

    def test_the_runtimes_own_messages(self):
        def test(version):
            done = lighter("run", "--", built(version, "reports.c", "-O2"), "stops_at_an_extension")
            self.assertRegex(done.stderr, rf"warning: \S*reports.c:{line_of('reports.c', 'update to(grown')}: .* extends")
            self.assertRegex(done.stderr,
                             rf"error: \S*reports.c:{line_of('reports.c', 'grown[1')}: 'grown\[1 : N - 1\]' .* extends")
        self.each_gcc(test)

    def test_a_plain_run_reads_no_debugging_information(self):
        program = built("system", "reports.c", "-O2")
        for command, is_loaded in (("run", False), ("profile", True)):
            done = lighter(command, "--", "env", "LD_DEBUG=files", program, "correct_with_a_constant_in_an_index")
            self.assertEqual((done.returncode, "libdw" in done.stderr), (0, is_loaded))

    def test_a_shared_library(self):
        library = built("system", "reports.c", "-O2", "-shared", "-fPIC", name="libreports.so")
        program = fresh("user")
        subprocess.run(["gcc", library, "-o", program], check=True)
        dropped, = findings_of(program, "pointers_of_one_size_in_one_clause")
        self.assertEqual((dropped["line"], dropped["variable"]), (line_of("reports.c", "dropped-result b"), "b"))

    def test_a_source_that_has_changed_gives_no_wrong_name(self):
        source = shutil.copy(SOURCES / "reports.c", fresh("reports.c"))
        program = built("system", source, "-O2")
        changed, count = re.subn(r"a(\[ ?: ?n\]), b\1, c\1", r"b\1, c\1, a\1", source.read_text())
        self.assertEqual(count, 1)
        source.write_text(changed)
        os.utime(source, (0, program.stat().st_mtime + 10))
        dropped, = findings_of(program, "pointers_of_one_size_in_one_clause")
        self.assertRegex(dropped["message"], r"'b(\[.*\])?'|the 8000 bytes mapped at reports.c:\d+")

    def test_without_debugging_information(self):
        overrun, = findings_of(built("system", "reports.c", "-O2", "-g0"), "a_directive_of_several_lines")
        self.assertEqual((overrun["kind"], overrun["kernel"]), ("out-of-bounds", "a_directive_of_several_lines"))


class CompilerFaults(GccCase):
    def test_a_pointer_that_no_clause_names_is_attached(self):
        def test(version):
            program = built(version, "reports_acc.c", "-O2")
            done = lighter("run", "--", program, "a_pointer_that_no_clause_names")
            self.assertEqual(done.stdout, "went on\n")
            self.assertRegex(done.stderr, rf"\Alighter: warning: \S*:{line_of('reports_acc.c', 'is mended')}: "
                                          r"a fault of GCC .* add present\(a\[0:LENGTH\]\)\n\Z")
            done = lighter("run", "--", program, "correct_with_an_address_as_a_number")
            self.assertEqual((done.stdout, done.stderr), ("went on\n", ""))
        self.each_gcc(test)

    def test_room_for_a_structs_pointer(self):
        major = subprocess.run(["gcc", "-dumpversion"], capture_output=True, text=True, check=True).stdout

        def test(version):
            is_faulty = version == "system" and int(major.split(".")[0]) == 12
            for flag in ("-g", "-g0"):
                done = lighter("run", "--", built(version, "reports_room.c", flag), "a_pointer_that_is_used")
                self.assertEqual((done.stdout, done.stderr.count("a fault of GCC 12")), ("went on\n", is_faulty))
            program = built(version, "reports_room.c", "-g")
            self.assertEqual([(each["variable"], "a fault of GCC 12" in each["message"])
                              for each in findings_of(program, "a_pointer_that_is_used")],
                             [("items.values", True)] * is_faulty)
            self.assertEqual(findings_of(program, "a_pointer_that_is_not_followed"), [])
        self.each_gcc(test)
