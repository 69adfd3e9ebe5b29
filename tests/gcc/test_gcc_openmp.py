"""OpenMP's constructs and routines, from gcc and gfortran."""

import os

from gcc import GccCase, built
from support import lighter

STOPS = ("stops_at_an_absent_device", "stops_at_an_extension")


def settings(**values):
    return {"env": {**os.environ, "OMP_NUM_THREADS": "2", **values}}


class OpenMp(GccCase):
    def test_c(self):
        self.play("openmp.c", ways=("in process", "isolated", "checked"), but=[*STOPS, "the_choice_of_a_device"], **settings())

    def test_fortran(self):
        for level in ("-O0", "-O2"):
            self.play("openmp.f90", level, ways=("in process", "checked"))

    def test_teams_of_several_threads_and_of_one_core(self):
        self.play("openmp.c", but=STOPS, **settings(OMP_NUM_THREADS="7"))
        self.play("openmp.c", ways=["in process"], but=[*STOPS, "teams_run_at_once"], **settings(OMP_NUM_THREADS="1"))

    def test_teams_whose_regions_leave_nothing_behind(self):
        self.play("teams.c", **settings())

    def test_mandatory_offloading(self):
        self.play("openmp.c", ways=["in process"], but=STOPS, **settings(OMP_TARGET_OFFLOAD="mandatory"))

    def test_disabled_offloading_shares_the_hosts_memory(self):
        self.each_gcc(lambda version: self.assert_result(
            lighter("run", "--", built(version, "openmp.c"), "counts_and_updates", **settings(OMP_TARGET_OFFLOAD="disabled")),
            3, "p[5] == 0 && omp_target_is_present(p + 4, device)\n"))

    def test_mistakes_stop_with_their_lines(self):
        def test(version):
            for case, cause in zip(STOPS, (r"there is no device 9", r"'part.*' .* extends the mapping of 16 bytes")):
                self.assert_refused(lighter("run", "--", built(version, "openmp.c"), case), rf"openmp.c:\d+: {cause}")
        self.each_gcc(test)
