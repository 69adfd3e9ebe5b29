"""The lighter command, and the library as a file."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import unittest

from support import BUILD, LIGHTER, RUNTIME, TESTS, Case, lighter, plain_build_only, run

os.environ["LIGHTER_DEVICES"] = "cpu"  # whatever GPUs the machine has
PROBE = BUILD / "tests/fixtures/probe"
ON_LIGHTER = "device 1 of 4\n"


class Run(Case):
    def test_runs_a_program_and_passes_on_settings(self):
        self.assert_result(lighter("run", "--", PROBE), 0, ON_LIGHTER)
        self.assert_result(lighter("run", "--cpu-devices=2", PROBE), 0, "device 1 of 2\n")

    def test_works_through_a_script_that_resets_the_search_path(self):
        done = lighter("run", "--", "sh", "-c", 'LD_LIBRARY_PATH=/none "$0"; exit 7', PROBE)
        self.assert_result(done, 7, ON_LIGHTER)

    def test_works_through_python(self):
        code = "import subprocess, sys; subprocess.run(sys.argv[1:], close_fds=True)"
        self.assert_result(lighter("run", "--", sys.executable, "-c", code, PROBE), 0, ON_LIGHTER)

    @plain_build_only
    def test_serves_a_library_that_python_loads(self):
        code = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).plugin_add(2, 5))"
        done = lighter("run", "--", sys.executable, "-c", code, BUILD / "tests/linking/plugin.so")
        self.assert_result(done, 0, "105\n")

    @plain_build_only
    def test_wins_over_an_rpath(self):
        folder = self.scratch()
        decoy = "void _exit(int); __attribute__((constructor)) void stop(void) { _exit(42); }"
        (folder / "versions").write_text("VERS1.0 { global: *; };")
        compiler = [TESTS.parent / "scripts/offload-cc", os.environ["OFFLOAD_VERSION"]]
        subprocess.run(
            [*compiler, "-xc", "-", "-shared", "-fPIC", "-Wl,--version-script=versions", "-o", RUNTIME.name],
            input=decoy + "void __tgt_register_lib() {} void __tgt_unregister_lib() {} void __tgt_target_kernel() {}",
            text=True, check=True, cwd=folder)
        subprocess.run(
            [*compiler, "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", TESTS / "fixtures/probe.c", "-o", "app",
             f"-L{RUNTIME.parent}", f"-Wl,--disable-new-dtags,-rpath,{folder}"], check=True, cwd=folder)
        searching = {**os.environ, "LD_LIBRARY_PATH": str(RUNTIME.parent)}
        self.assertEqual(run(folder / "app", env=searching).returncode, 42)
        self.assert_result(lighter("run", "--", folder / "app"), 0, ON_LIGHTER)

    def with_thread_local_library(self, model, use, size):
        """A program that prints its tunables, and exits with its library's variable."""
        folder = self.scratch()
        library = f"_Thread_local char own[{size}] = {{7}}; int first(void) {{ return own[0]; }}"
        program = ("int puts(const char *), first(void); char *getenv(const char *); extern _Thread_local char own[];"
                   f'int main(void) {{ puts(getenv("GLIBC_TUNABLES")); return {use}; }}')
        for source, flags in ((library, ["-shared", "-fPIC", f"-ftls-model={model}", "-o", "libown.so"]),
                              (program, ["-L.", "-lown", "-Wl,-rpath,$ORIGIN", "-o", "app"])):
            subprocess.run(["cc", "-xc", "-", *flags], input=source, text=True, check=True, cwd=folder)
        return folder / "app"

    def test_libraries_get_the_static_tls_that_they_need(self):
        for model, use in (("initial-exec", "first()"), ("global-dynamic", "own[0]")):
            program = self.with_thread_local_library(model, use, 800000)
            for wrapper in ([], ["env", "A=1"], [LIGHTER, "run", "--"]):
                with self.subTest(model=model, wrapper=wrapper):
                    done = lighter("run", "--", *wrapper, program)
                    self.assertEqual(done.returncode, 7, done.stderr)

    @plain_build_only
    def test_a_worker_starts_with_more_static_tls_than_stack(self):
        environment = {**os.environ, "GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=20000000", "OMP_STACKSIZE": "64M"}
        done = run("sh", "-c", 'ulimit -s 8192; exec "$@"', "sh", LIGHTER, "run", "--isolated", "--", PROBE, env=environment)
        self.assert_result(done, 0, ON_LIGHTER)

    def test_dynamic_tls_takes_nothing_from_stacks(self):
        done = lighter("run", "--", self.with_thread_local_library("global-dynamic", "first()", 800000))
        self.assertEqual((done.returncode, done.stdout), (7, "glibc.rtld.optional_static_tls=4096\n"))

    def test_works_from_a_moved_tree_and_leaves_no_file(self):
        folder = self.scratch()
        shutil.copytree(BUILD / "bin", folder / "bin")
        shutil.copytree(BUILD / "lib", folder / "lib", symlinks=True)
        (folder / "work").mkdir()
        done = run(folder / "bin/lighter", "run", "--", PROBE, cwd=folder / "work",
                   env={**os.environ, "TMPDIR": str(folder / "work")})
        self.assert_result(done, 0, ON_LIGHTER)
        self.assertEqual(list((folder / "work").iterdir()), [])

    def test_warns_when_lighter_was_never_used(self):
        done = lighter("run", "--", "sh", "-c", "cat; exit 3", input="passed through")
        self.assertEqual((done.returncode, done.stdout), (3, "passed through"))
        self.assertRegex(done.stderr, r"^lighter: warning: 'sh' never used Lighter.*\n$")

    def test_ends_by_the_programs_signal(self):
        self.assertEqual(lighter("run", "--", "sh", "-c", "kill -SEGV $$").returncode, -signal.SIGSEGV)

    def test_passes_signals_on(self):
        code = ("import signal, sys, time; signal.signal(int(sys.argv[1]), lambda *_: sys.exit(9));"
                "print(flush=True); [time.sleep(0.05) for _ in range(1000)]")
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
            with subprocess.Popen([LIGHTER, "run", "--", sys.executable, "-c", code, str(int(number))],
                                  stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
                process.stdout.readline()
                process.send_signal(number)
                self.assertEqual(process.wait(20), 9)

    def test_killing_it_kills_the_program(self):
        with subprocess.Popen([LIGHTER, "run", "--", "sh", "-c", "echo; exec sleep 50"], stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            process.kill()
            self.assertEqual(process.communicate(timeout=20)[0], b"")

    def test_a_program_that_cannot_start_has_a_shells_status(self):
        message = "lighter: error: cannot run './absent': No such file or directory\n"
        self.assert_result(lighter("run", "--", "./absent"), 127, "", message)
        self.assertEqual(lighter("run", "--", "/").returncode, 126)

    @plain_build_only
    def test_gdb_breaks_inside_a_kernel(self):
        lines = (TESTS / "fixtures/probe.c").read_text().splitlines()
        line = next(number for number, text in enumerate(lines, 1) if "debugger stops" in text)
        done = lighter("run", "--", "gdb", "-nx", "-batch", "-ex", f"break probe.c:{line}", "-ex", "run",
                       "-ex", "info symbol $pc", "-ex", "next", "-ex", "print number", PROBE)
        if "ptrace" in done.stderr:
            self.skipTest("debugging is not permitted here")
        self.assertRegex(done.stdout, r"(?s)the debugger stops here\n__omp_offloading.* of /proc/\d+/fd/.*: 1\n")


class Devices(Case):
    def test_the_table_and_the_json_agree(self):
        rows = lighter("devices", "--cpu-devices", " 3 ").stdout.splitlines()
        listing = json.loads(lighter("devices", "--json", "--cpu-devices", "3").stdout)
        self.assertEqual(listing["version"], 1)
        self.assertEqual([row.split()[:3] for row in rows[1:]], [[str(n), "cpu", f"CPU-{n}"] for n in range(3)])
        self.assertEqual([(device["number"], device["kind"], device["uid"]) for device in listing["devices"]],
                         [(n, "cpu", f"CPU-{n}") for n in range(3)])
        self.assertEqual(listing["devices"][0]["compute_units"], len(os.sched_getaffinity(0)))

    def test_says_why_there_are_none(self):
        disabled = {**os.environ, "OMP_TARGET_OFFLOAD": "Disabled"}
        self.assert_result(lighter("devices", env=disabled), 0, "No devices: OMP_TARGET_OFFLOAD is disabled.\n")
        self.assertEqual(json.loads(lighter("devices", "--json", env=disabled).stdout)["devices"], [])


class Usage(Case):
    def test_help_and_version(self):
        self.assertRegex(lighter("--version").stdout, r"^lighter \d+\.\d+\.\d+\n$")
        self.assertIn("devices", lighter("--help").stdout)
        for command in ("run", "devices"):
            self.assertIn("LIGHTER_POOL_LIMIT", lighter(command, "--help").stdout)

    def test_mistakes_are_named(self):
        for arguments, cause in (
            ([], "no command"),
            (["jog"], "unknown command 'jog'"),
            (["run"], "no program"),
            (["run", "--fast", "true"], "unknown option '--fast'"),
            (["run", "--pool-limit"], "needs a value"),
            (["devices", "--cpu-devices=-1"], "--cpu-devices: '-1' is not a whole number"),
        ):
            done = lighter(*arguments)
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn(cause, done.stderr)


@plain_build_only
class Library(Case):
    def test_exports_exactly_the_listed_names(self):
        lines = run("nm", "-D", "--defined-only", RUNTIME).stdout.splitlines()
        exported = sorted(line.split()[2] for line in lines if line.split()[1] != "A"
                          and not re.fullmatch(r"(__lighter_lt|lighter_gcc)_\w+@@LIGHTER_PRIVATE", line.split()[2]))
        listed = (TESTS / "fixtures/exports.txt").read_text().split()
        self.assertEqual(exported, sorted(f"{name}@@VERS1.0" for name in listed))

    def test_the_check_of_layers_finds_an_upward_include(self):
        folder = self.scratch()
        (folder / "src/map").mkdir(parents=True)
        (folder / "src/map/table.c").write_text('#include "base/btree.h"\n#include "runtime/device.h"\n')
        self.assert_result(run(TESTS.parent / "scripts/check-layers", folder), 1, "",
                           "src/map/table.c:2: map may not include runtime/device.h\n")

    def test_needs_only_libc(self):
        needed = set(re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", RUNTIME).stdout))
        self.assertIn("libc.so.6", needed)
        # Before glibc 2.34, the last two were separate parts of it.
        self.assertLessEqual(needed, {"libc.so.6", "ld-linux-x86-64.so.2", "libdl.so.2", "libpthread.so.0"})


if __name__ == "__main__":
    unittest.main()
