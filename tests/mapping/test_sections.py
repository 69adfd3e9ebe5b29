"""Sections whose meaning depends on how the program was built."""

import os
import unittest

from support import RUNTIME, TESTS, Case, lighter, run

PROGRAM = """
#include <stdio.h>
int main(void) {
  int a[8][4] = {0}, (*second)[4] = a + 1;
#pragma omp target data map(to : a)
  {
#pragma omp target
    for (int i = 0; i < 32; i++) a[i / 4][i % 4] = 1;
#pragma omp target update from(SECTION)
  }
  for (int i = 0; i < 8; i++) printf("%d", a[i][0] + a[i][1] + a[i][2] + a[i][3]);
}
"""


class Strided(Case):
    def update(self, section, *flags, **environment):
        app = self.scratch() / "app"
        app.with_suffix(".c").write_text(PROGRAM.replace("SECTION", section))
        built = run(TESTS.parent / "scripts/offload-cc", os.environ["OFFLOAD_VERSION"], "-fopenmp", *flags,
                    "-fopenmp-targets=x86_64-pc-linux-gnu", f"-L{RUNTIME.parent}", app.with_suffix(".c"), "-o", app)
        self.assertEqual(built.returncode, 0, built.stderr)
        return lighter("run", "--", app, env={**os.environ, **environment})

    @unittest.skipIf(int(os.environ["OFFLOAD_VERSION"]) > 22, "this clang gives the start in bytes")
    def test_a_start_that_could_be_several_is_refused(self):
        self.assert_refused(self.update("a[1:3:2][0:2]"), "where it starts; build with -g or -gline-tables-only")

    def test_what_the_refusal_suggests_works(self):
        self.assert_result(self.update("a[1:3:2][0:2]", "-gline-tables-only"), 0, "02020200")
        self.assert_result(self.update("second[0:3:2][0:2]"), 0, "02020200")

    def test_a_start_with_one_reading_needs_no_text(self):
        self.assert_result(self.update("a[2:3][1:2]"), 0, "00222000")

    def test_nothing_is_refused_where_nothing_moves(self):
        self.assert_result(self.update("a[1:3:2][0:2]", LIGHTER_ZERO_COPY="on"), 0, "44444444")


if __name__ == "__main__":
    unittest.main(verbosity=2)
