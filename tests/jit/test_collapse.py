"""Collapsed loops become nests again when bitcode is compiled, and still give the same results."""
import functools
import os
import re
from concurrent.futures import ThreadPoolExecutor

from builds import DEFAULT, fresh
from support import TESTS, Case, lighter
from test_jit import bitcode

FORMS = 38
ROUNDS = 40
SEED = os.environ.get("TEST_SEED", "1")


@functools.lru_cache(None)
def outcome(*flags, version=DEFAULT):
    """The fixture's run, and the code that it was compiled to."""
    program = bitcode(TESTS / "jit/collapse.c", "-w", *flags, version=version)
    code = fresh("after.ll")
    done = lighter("run", "--", program, SEED, str(ROUNDS),
                   env={**os.environ, "XDG_CACHE_HOME": str(code.parent), "OMP_WAIT_POLICY": "passive",
                        "LIBOMPTARGET_JIT_POST_OPT_IR_MODULE": str(code)})
    return done, code.read_text() if code.exists() else ""


def loops_without_division(code, form):
    """The loops of one block in a form's functions that use its doubles and divide no integer."""
    functions = re.findall(rf"^define [^\n]*@__omp_offloading_[0-9a-f]+_[0-9a-f]+_{form}_l\d.*?^}}", code, re.M | re.S)
    blocks = [block for function in functions for block in function.split("\n\n")]
    return [block for block in blocks
            if (label := re.match(r"([\w.]+):", block)) and re.search(rf"label %{re.escape(label[1])}(,|$)", block, re.M)
            and "double" in block and not re.search(r"= [su](div|rem) ", block)]


class Collapse(Case):
    @classmethod
    def setUpClass(cls):
        """Compiling takes most of the time. Whatever fails or is skipped here does so again in its test."""
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for flags in (["-O3"], ["-O1", "-g"], ["-O0"]):
                pool.submit(outcome, *flags)
            pool.submit(outcome, "-O2", version=19)

    def assert_agrees(self, *flags, **options):
        done, code = outcome(*flags, **options)
        self.assert_result(done, 0, f"{FORMS * ROUNDS} agree\n")
        return code

    def assert_vectorized(self, code, *forms):
        for form in forms:
            with self.subTest(form):
                self.assertRegex("".join(loops_without_division(code, form)), r"= load <\d+ x double>")

    def test_rows_are_read_as_whole_vectors(self):
        self.assert_vectorized(self.assert_agrees("-O3"), "plain", "plain_unsigned", "plain_three", "four", "simd",
                               "simd_long", "simd_size", "simd_three", "simd_sum", "simd_constant", "simd_powers",
                               "simd_alone", "simd_pairs", "dynamic", "guided", "cyclic", "distributed", "periodic")

    def test_a_sum_without_simd_keeps_its_order_and_loses_its_division(self):
        loops = loops_without_division(self.assert_agrees("-O3"), "rounding")
        self.assertTrue(loops)
        self.assertNotRegex("".join(loops), r"phi <\d+ x double>")

    def test_with_debug_information(self):
        self.assert_vectorized(self.assert_agrees("-O1", "-g"), "plain", "simd_three", "simd_sum")

    def test_unoptimized(self):
        self.assert_agrees("-O0")

    def test_bitcode_of_clang_19(self):
        self.assert_vectorized(self.assert_agrees("-O2", version=19), "plain", "simd_three", "simd_sum")
