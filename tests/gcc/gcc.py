"""Builds the programs in fixtures/gcc with each GCC, and runs their cases; fixtures/check/cases.h has the form."""

import functools
import os
import re
import unittest
from pathlib import Path

from builds import check, fresh
from support import TESTS, Case, lighter

SOURCES = TESTS / "fixtures/gcc"
TOOLCHAINS = Path(os.environ.get("TOOLCHAINS", TESTS.parent / "build/toolchains"))
VERSIONS = ("system", "15")
WAYS = {"in process": ["run"], "isolated": ["run", "--isolated"], "checked": ["check"]}
os.environ["OMP_WAIT_POLICY"] = "passive"  # other tests need the cores


def compiler(version, source):
    name = {".c": "gcc", ".cpp": "g++"}.get(Path(source).suffix, "gfortran")
    if version == "system":
        return name
    path = TOOLCHAINS / f"conda-gcc-{version}/bin/{name}"
    if not path.exists():
        raise unittest.SkipTest(f"GCC {version} is missing")
    return path


@functools.cache
def built(version, source, *flags, name=None):
    """OpenACC if the file's name says so. Later flags win."""
    output = fresh(name or Path(source).stem)
    dialect = ["-fopenacc", "-fno-builtin-acc_on_device"] if "acc" in Path(source).stem else [
        "-fopenmp", "-fno-builtin-omp_is_initial_device"]
    check(compiler(version, source), "-O1", "-g", "-w", "-foffload=disable", *dialect, f"-I{TESTS}/fixtures/check",
          SOURCES / source, *flags, "-o", output, cwd=output.parent)
    return output


def cases_of(source):
    """In Fortran, a comment `! CASE(name)` marks each, and the program runs the one that its argument names."""
    return re.findall(r"^\s*(?:! )?CASE\((\w+)\)", (SOURCES / source).read_text(), re.M)


class GccCase(Case):
    def each_gcc(self, test):
        for version in VERSIONS:
            with self.subTest(gcc=version):
                test(version)

    def play(self, source, *flags, ways=("in process", "isolated"), but=(), **options):
        """Each case must come to its end with each GCC."""
        cases = [case for case in cases_of(source) if case not in but]
        self.assertTrue(cases)

        def test(version):
            program = built(version, source, *flags)
            for way in ways:
                for case in cases:
                    with self.subTest(way=way, case=case):
                        done = lighter(*WAYS[way], "--", program, case, **options)
                        self.assertEqual((done.returncode, done.stdout.split()), (0, ["went", "on"]), done.stderr)
                        self.assertNotIn("lighter: warning", done.stderr)
        self.each_gcc(test)
