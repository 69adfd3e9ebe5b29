"""The commands, flags, settings and JSON fields that scripts rely on, against interface.txt.

A line may be added to that file, and none may be changed or removed. RECORD=1 prints the new lines.
exports.txt has the symbols.
"""

import json
import os
import re
import shutil
import unittest

from builds import CPU, build, fresh, gpu_program
from support import BUILD, ENDLESS_STDIN, LIGHTER, RUNTIME, TESTS, Case, lighter, run

EXAMPLES = TESTS.parent / "examples"
TYPES = {str: "text", int: "number", float: "number", bool: "boolean", list: "list", dict: "object",
         type(None): "null"}


def fields(value, path):
    yield f"{path} {TYPES[type(value)]}"
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from fields(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from fields(inner, f"{path}[]")


def report(command, source, *options):
    path = fresh("report.json")
    lighter(command, *options, "--json", path, "--", build("app", "-g", CPU, source))
    return json.loads(path.read_text())


class Interface(Case):
    def assert_recorded(self, topic, found):
        lines = (TESTS / "fixtures/interface.txt").read_text().splitlines()
        recorded = {line for line in lines if re.match(rf"{topic}\b", line)}
        found = set(found)
        if os.environ.get("RECORD"):
            print("", *sorted(found - recorded), sep="\n")
        self.assertEqual(sorted(recorded - found), [], "these were released, and must stay")
        self.assertEqual(sorted(found - recorded), [], "these are new: add them to interface.txt")

    def test_commands_and_their_flags(self):
        commands = re.findall(r"^  (\w+) ", lighter("--help").stdout, re.M)
        self.assert_recorded("flag", (f"flag {command} {flag}" for command in ["", *commands]
                                      for flags in re.findall(r"^  (-[\w-]+(?:, -[\w-]+)?)", lighter(*command.split(), "--help").stdout, re.M)
                                      for flag in flags.split(", ")))

    def test_settings_and_their_defaults(self):
        rows = re.findall(r"^\| `(\w+)` \|.* \| `(\w+)` \|", run(BUILD / "tests/project/settings_page").stdout, re.M)
        self.assert_recorded("setting", (f"setting {name} {default}" for name, default in rows))

    def test_the_names_that_programs_link_by(self):
        self.assert_recorded("library", (f"library {path.name}" for path in RUNTIME.parent.glob("libomptarget*")))

    def test_the_fields_of_devices(self):
        self.assert_recorded("devices", fields(json.loads(lighter("devices", "--json").stdout), "devices"))

    def test_the_fields_of_a_clusters_devices(self):
        if not shutil.which("mpirun.mpich") or not (RUNTIME.parent / "lighter-mpi-mpich.so").exists():
            self.skipTest("MPICH is not installed")
        done = run("mpirun.mpich", "-n", "2", LIGHTER, "devices", "--cluster", "--json", stdin=ENDLESS_STDIN)
        self.assert_recorded("cluster", fields(json.loads(done.stdout), "cluster"))

    def test_the_fields_of_inspect(self):
        files = (build("app", CPU, TESTS / "fixtures/globals.cpp", "--driver-mode=g++"), gpu_program("gfx942"))
        self.assert_recorded("inspect", (field for path in files for field in fields(
            json.loads(lighter("inspect", "--json", "--machine=x86-64,gfx942", path).stdout), "inspect")))

    def test_the_fields_of_check(self):
        self.assert_recorded("check", (field for name, *options in (["out-of-bounds"], ["use-after-unmap"], ["leak"],
                                                                    ["leak", "--cpu-devices=0"])
                                       for field in fields(report("check", EXAMPLES / f"bugs/{name}.c", *options), "check")))

    def test_the_fields_of_profile(self):
        self.assert_recorded("profile", fields(report("profile", TESTS / "fixtures/interface.c"), "profile"))


if __name__ == "__main__":
    unittest.main()
