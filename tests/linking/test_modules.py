"""The parts of Lighter that are loaded on first need, and that take their services from the runtime."""

import functools
import os
import re
import shutil
import unittest

from builds import CPU, SOURCES, build, check, fresh
from support import RUNTIME, Case, lighter, plain_build_only, run

BACK_ENDS = ("gpu", "remote", "cluster")
SUM = "level 1, sum 12\n"


@functools.lru_cache(None)
def forks():
    return build("forks", "-g", "-rdynamic", CPU, SOURCES / "module_forks.c")


@functools.lru_cache(None)
def program():
    return build("sum", CPU, SOURCES / "sum.c")


def module(name):
    return RUNTIME.with_name(f"lighter-{name}.so")


def symbols(path, *options):
    return {name.partition("@")[0] for name in check("nm", *options, "--format=just-symbols", path).split()}


class Loading(Case):
    def loaded(self, *options, **settings):
        log = fresh("log")
        done = lighter("run", *options, "--", "env", "LD_DEBUG=files", f"LD_DEBUG_OUTPUT={log}", program(),
                       env=os.environ | settings)
        self.assert_result(done, 0, SUM)
        return {name for path in log.parent.iterdir()
                for name in re.findall(r"calling init: .*/lighter-(?!redirect)(\w+)\.so", path.read_text())}

    def copy_of_lighter(self):
        return shutil.copytree(RUNTIME.parent, self.scratch() / "lighter", symlinks=True)

    def run_on(self, folder, **settings):
        return run(program(), env=os.environ | {"LD_PRELOAD": "", "LD_LIBRARY_PATH": str(folder)} | settings)

    def test_a_program_for_the_cpu_loads_none(self):
        self.assertEqual(self.loaded(LIGHTER_DEVICES="cpu,cuda,hsa"), set())

    def test_an_isolated_device_loads_its_own_alone(self):
        self.assertEqual(self.loaded("--isolated"), {"remote"})

    def test_a_missing_one_is_named_when_it_is_needed(self):
        folder = self.copy_of_lighter()
        for name in BACK_ENDS:
            (folder / module(name).name).unlink()
        self.assert_result(self.run_on(folder), 0, SUM)
        self.assert_refused(self.run_on(folder, LIGHTER_ISOLATED="on"),
                            "cannot load a part of Lighter: .*/lighter-remote.so: cannot open")

    def test_one_of_another_release_is_refused(self):
        folder = self.copy_of_lighter()
        other = folder / module("remote").name
        release = lighter("--version").stdout.split()[-1]
        other.write_bytes(other.read_bytes().replace(f"{release}\0".encode(), f"X{release[1:]}\0".encode()))
        self.assert_refused(self.run_on(folder, LIGHTER_ISOLATED="on"),
                            f"lighter-remote.so is of Lighter X.*, not {release}")

    @plain_build_only
    def test_a_plugins_constructor_may_be_the_first_to_need_one(self):
        source, host = SOURCES / "module_plugin.c", fresh("host")
        check("cc", "-DHOST", "-rdynamic", source, "-ldl", "-o", host)
        plugin = build("plugin.so", "-shared", "-fPIC", CPU, source)
        self.assert_result(lighter("run", "--isolated", "--", host, plugin), 0, "on host 0, threads 2\n")
        self.assert_result(lighter("check", "--", host, plugin), 0, "on host 0, threads 2\n",
                           "lighter: 0 errors, 0 warnings\n")


class State(Case):
    def test_no_module_has_a_copy_of_the_runtimes_services(self):
        services = {name for name in symbols(RUNTIME, "--dynamic", "--defined-only") if name.startswith("__lighter_")}
        for name in (*BACK_ENDS, "check", "observe"):
            self.assertIn("__lighter_lt_fail", symbols(module(name), "--dynamic", "--undefined-only"), name)
            self.assertEqual(symbols(module(name), "--defined-only") & services, set(), name)

    def test_none_lists_the_runtime_which_would_then_end_after_mpi_and_the_drivers(self):
        for name in (*BACK_ENDS, "check", "observe"):
            self.assertNotIn("libomptarget", check("readelf", "-d", module(name)), name)

    def test_no_back_end_calls_libomp_which_a_plugin_may_keep_to_itself(self):
        for name in BACK_ENDS:
            imports = symbols(module(name), "--dynamic", "--undefined-only")
            self.assertEqual({each for each in imports if re.match(r"_*(kmp|omp)", each)}, set(), name)

    def test_a_fork_waits_for_the_checkers_walk_of_the_loaders_list(self):
        self.assert_result(lighter("check", "--", forks(), "walk"), 0, "", "lighter: 0 errors, 0 warnings\n")

    def test_a_childs_own_device_is_not_taken_for_its_parents(self):
        self.assert_result(lighter("check", "--", forks(), "fill"), 0, "", "lighter: 0 errors, 0 warnings\n")


if __name__ == "__main__":
    unittest.main()
