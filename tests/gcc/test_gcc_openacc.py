"""OpenACC's constructs and routines, and the checker's view of queues and of nowait."""

import json
import os
import re

from builds import fresh
from gcc import SOURCES, GccCase, built, cases_of
from support import lighter

STOPS = {
    "stops_at_absent_data": "is not present on the device; put it in a 'copyin'",
    "stops_at_host_data": "'use_device' names .* or add 'if_present'",
    "stops_at_an_absent_device": "there is no device 4: the devices are 0 to 3",
    "stops_at_a_bad_queue": "the async argument is -7",
    "stops_at_unmapping_a_copy": "acc_unmap_data: .* was not given to acc_map_data",
}
ALL_WAYS = ("in process", "isolated", "checked")


def run(version, case, **variables):
    return lighter("run", "--", built(version, "openacc.c"), case, env={**os.environ, **variables})


class OpenAcc(GccCase):
    def test_c(self):
        self.play("openacc.c", ways=ALL_WAYS, but=[*STOPS, "other_prints_its_device", "other_forgets_a_local"])

    def test_fortran(self):
        self.play("openacc.f90", ways=ALL_WAYS)

    def test_mistakes_stop_in_openaccs_words(self):
        for case, cause in STOPS.items():
            with self.subTest(case):
                self.assert_refused(run("system", case), cause)

    def test_the_environment_chooses_the_device(self):
        for variables, answer in (({}, "4 0 1"), ({"ACC_DEVICE_TYPE": "HOST"}, "2 0 0"),
                                  ({"ACC_DEVICE_TYPE": "nvidia", "ACC_DEVICE_NUM": "3"}, "5 3 1"),
                                  ({"OMP_TARGET_OFFLOAD": "disabled"}, "2 0 0")):
            self.assert_result(run("system", "other_prints_its_device", **variables), 0, f"{answer} went on\n")
        for name, value, cause in (("TYPE", "fpga", "use host, not_host"), ("NUM", "4", "there is no device 4")):
            self.assert_refused(run("system", "other_prints_its_device", **{f"ACC_DEVICE_{name}": value}), cause)

    def test_a_forgotten_local_gives_way_with_a_warning(self):
        def test(version):
            done = run(version, "other_forgets_a_local")
            self.assertEqual((done.returncode, done.stdout), (0, "went on\n"), done.stderr)
            self.assertIn("32 bytes was still on the device when its procedure returned", done.stderr)
        self.each_gcc(test)

    def test_missing_waits_are_found_and_nothing_else(self):
        marked = {}
        for number, line in enumerate((SOURCES / "openacc_order.c").read_text().splitlines(), 1):
            if start := re.match(r"CASE\((\w+)\)", line):
                marks = marked[start[1]] = []
            if mark := re.search(r"finds: (\S+)", line):
                marks.append((number, mark[1]))
        self.assertEqual(list(marked), cases_of("openacc_order.c"))

        def test(version):
            program = built(version, "openacc_order.c", "-fopenmp")
            for case, marks in marked.items():
                with self.subTest(case):
                    report = fresh("report.json")
                    done = lighter("check", "--json", report, "--", program, case)
                    found = [(each["line"], each["kind"]) for each in json.loads(report.read_text())["findings"]]
                    self.assertEqual((found, done.stdout), (marks, "went on\n"), done.stderr)
        self.each_gcc(test)
