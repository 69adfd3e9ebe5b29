"""What `lighter profile` reports of real programs; fixtures/profile_waste.c says how they are marked."""

import functools
import json
import os
import re
import resource
import signal
import subprocess
import unittest

from builds import COMPILER, CPU, DEFAULT, SANITIZER, SOURCES, build, fresh, need
from gpu_support import DRIVERS, PROGRAMS
from support import LIGHTER, RUNTIME, Case, lighter, plain_build_only, run

ODD_ITEM = 'v<int>["</script><!--"[0]:10]'
ODD_FILE = "</script><b id=injected>\ufffd\x1b[31m.cpp"
os.environ["ASAN_OPTIONS"] = "detect_leaks=0"
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@functools.lru_cache(None)
def program(name, debug="-g"):
    language = ["--driver-mode=g++"] if name.endswith(".cpp") else []
    return build("app", *language, *SANITIZER, CPU, "-fopenmp-version=51", "-O0", "-w", debug,
                 SOURCES / f"profile_{name}")


def fortran_program(name, *flags):
    built = fresh("app")
    need("flang-22")
    done = run(COMPILER, "flang", *flags, "-fopenmp", "-fopenmp-version=52", CPU, SOURCES / f"profile_{name}",
               f"-L{RUNTIME.parent}", "-o", built, cwd=built.parent)
    assert done.returncode == 0, done.stderr
    return built


def profile(*command, options=(), **more):
    report = fresh("report.json")
    done = lighter("profile", "--json", report, *options, "--", *command, **more)
    return done, json.loads(report.read_text())


def marks_in(source):
    marks, pending = {}, []
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if mark := re.search(r"[/!] finds: (\S+) (\S+) (\d+) (\d+) ?(.*)", line):
            pending.append(mark)
        else:
            marks |= {(number, each[1], each[2], int(each[3]), int(each[4])): each[5] for each in pending}
            pending = []
    return marks


def counts(report, kind):
    return {each["variable"]: each["count"] for each in report["findings"] if each["kind"] == kind}


def duplicates(report):
    return counts(report, "duplicate-transfer").get("a")


class Waste(Case):
    def play(self, name, built, *options):
        marks = marks_in(SOURCES / f"profile_{name}")
        done, report = profile(built, options=["--top", "5", *options])
        self.assertEqual((done.returncode, done.stdout, report["version"]), (0, "", 1), done.stderr)
        findings = [each for each in report["findings"] if each["file"] != ODD_FILE]
        found = [tuple(each[key] for key in ("line", "kind", "variable", "count", "bytes")) for each in findings]
        self.assertEqual(sorted(found), sorted(marks))
        for mark, each in zip(found, findings):
            self.assertIn(marks[mark], each["fix"], mark)
            self.assertTrue(each["file"].endswith(name), each)
        saved = [each["saved_ns"] for each in findings]
        self.assertEqual(saved, sorted(saved, reverse=True))
        lines = done.stderr.splitlines()[:-1]
        self.assertLessEqual(len(lines), 45)
        self.assertLessEqual(max(map(len, lines)), 100)
        self.assertIn(f"    fix: {report['groups'][0]['fix']}", lines)
        self.assertEqual(sorted(index for group in report["groups"] for index in group["findings"]),
                         list(range(len(report["findings"]))))
        return report

    def test_c(self):
        self.play("waste.c", program("waste.c"))

    def test_c_isolated(self):
        self.play("waste.c", program("waste.c"), "--isolated")

    def test_cpp(self):
        report = self.play("waste.cpp", program("waste.cpp"))
        self.assertEqual([(each["variable"], each["item"]) for each in report["findings"] if each["file"] == ODD_FILE],
                         [("v<int>", ODD_ITEM)])

    @plain_build_only
    def test_fortran(self):
        self.play("waste.f90", fortran_program("waste.f90", "-g"))

    def test_large_copies_differ_by_one_byte(self):
        for options in ([], ["--isolated"]):
            with self.subTest(options):
                _, report = profile(program("runs.c"), "large", options=options)
                self.assertEqual((counts(report, "duplicate-transfer")["large"], counts(report, "round-trip")["large"]), (1, 5))

    def test_a_copy_that_is_hashed_on_its_way_equals_one_that_is_hashed_later(self):
        _, report = profile(program("runs.c"), "joined")
        self.assertEqual(counts(report, "duplicate-transfer"), {"a": 9, "halves.first": 1})

    def test_zero_copy_has_none(self):
        done, report = profile(program("runs.c"), "exit", options=["--zero-copy"])
        self.assertEqual((report["findings"], report["totals"]["kernels"]["count"]), ([], 10))
        self.assertIn("No waste was found.", done.stderr)

    def test_without_debugging_information(self):
        done, report = profile(program("runs.c", "-g0"), "exit")
        self.assertEqual(counts(report, "duplicate-transfer"), {"": 9})
        self.assertRegex(done.stderr, r"(?s)send_again:\d+ .*Build with -g")

    def test_stand_in_gpus(self):
        for kind, machine in (("cuda", {"STAND_IN_CUDA": "sm_80"}), ("hsa", {"STAND_IN_HSA": "gfx942"})):
            with self.subTest(kind):
                if not (PROGRAMS / f"scenarios.{kind}").exists():
                    self.skipTest(f"there is no compiler for {kind}")
                done, report = profile(PROGRAMS / f"scenarios.{kind}", "transient", "10", env={
                    **os.environ, **machine, "LIGHTER_DEVICES": kind, "LD_LIBRARY_PATH": str(DRIVERS)})
                self.assertEqual((done.returncode, report["devices"][0]["kind"]), (0, kind), done.stderr)
                self.assertEqual(counts(report, "duplicate-transfer"), {"b": 9, "c": 9, "d": 9})
                self.assertEqual(counts(report, "round-trip"), {"a": 9})
                self.assertEqual((report["gpu_link"], report["totals"]["estimated_gpu_ns"]), (None, None))
                self.assertNotIn("estimate", done.stderr)


class Lines(Case):
    def test_through_templates(self):
        sources = [SOURCES / f"profile_wrapped.{ending}" for ending in ("cpp", "hpp")]
        launches = sorted((source.name, number + 1, int(mark[1]), bool(mark[2])) for source in sources
                          for number, line in enumerate(source.read_text().splitlines(), 1)
                          if (mark := re.search(r"// launches: (\d+)( wrapped)?", line)))
        for flags in (["-O0", "-g"], ["-O2", "-gline-tables-only"]):
            with self.subTest(flags):
                built = build("app", "--driver-mode=g++", "-std=c++17", *SANITIZER, CPU, "-w", *flags, sources[0])
                done, report = profile(built, options=["--top", "9"])
                self.assertEqual(done.returncode, 0, done.stderr)
                if "-O2" in flags and 17 <= DEFAULT <= 21:  # they give the launch's call no line
                    self.assertEqual({os.path.basename(each["file"]) for each in report["kernels"]},
                                     {"target.hpp", sources[1].name})
                    continue
                self.assertEqual(sorted((os.path.basename(each["file"]), each["line"], each["count"], bool(each["through"]))
                                        for each in report["kernels"]), launches)
                findings = [each for each in report["findings"] if each["variable"] in ("data", "values")]
                self.assertEqual(sorted(tuple(each[key] for key in ("line", "kind", "variable", "count", "bytes"))
                                        for each in findings), sorted(marks_in(sources[0])))
                self.assertEqual({os.path.basename(each["through"]["file"]) for each in findings}, {"target.hpp"})
                self.assertEqual(sum(each["variable"] == "data" for each in report["groups"]), 2)
                self.assertNotIn("target.hpp", done.stderr)

    @plain_build_only
    def test_what_fortran_maps_implicitly(self):
        sizes = {"table": 400, "fixed": 800, "named": 1200, "heap": 1600, "pointed": 2000, "explicit": 2400,
                 "shaped": 2800, "total": 0}
        for flags in (["-g"], ["-g", "-O2"], []):
            with self.subTest(flags):
                done, report = profile(fortran_program("implicit.f90", *flags))
                self.assertEqual(done.returncode, 0, done.stderr)
                # Descriptors add less than 400 bytes.
                found = [(each["variable"], each["to_device"]["bytes"] // 400 * 400) for each in report["variables"]]
                # Where the dummy arguments have left no names, the actual ones or none stand for them.
                others = {} if flags == ["-g"] else {"first": "explicit", "second": "shaped", "": "shaped"}
                self.assertEqual(sorted((others.get(name, name), size) for name, size in found), sorted(sizes.items()))


class Groups(Case):
    def test_one_change_mends_several_findings(self):
        done, report = profile(program("runs.c"), "exit", options=["--top", "1"])
        group, = report["groups"]
        self.assertEqual((group["variable"], sorted(group["findings"])), ("a", [0, 1]))
        self.assertEqual(group["saved_ns"], sum(each["saved_ns"] for each in report["findings"]))
        self.assertIn("    duplicate-transfer 9 (360 B), repeated-allocation 10\n    fix: hoist this mapping out of "
                      "the loop, so that the data stays", done.stderr)

    def test_a_total_counts_no_saving_twice(self):
        _, report = profile(program("runs.c"), "idle", options=["--gpu-latency", "1000", "--gpu-bandwidth", "0.5"])
        self.assertEqual(report["gpu_link"], {"latency_ns": 1_000_000, "bytes_per_second": 500_000_000})
        found = {each["kind"]: each for each in report["findings"] if each["variable"] == "idle"}
        self.assertEqual({kind: each["count"] for kind, each in found.items()},
                         {"duplicate-transfer": 9, "unused-transfer": 10, "repeated-allocation": 10, "unused-allocation": 10})
        groups = [each for each in report["groups"] if each["variable"] == "idle"]
        allocating = found["unused-allocation"]["saved_ns"]
        self.assertEqual(sum(each["saved_ns"] for each in groups), found["unused-transfer"]["saved_ns"] + allocating)
        self.assertEqual(sum(each["estimated_gpu_ns"] for each in groups), 10 * (1_000_000 + 2 * 4000) + allocating)
        self.assertIn("drop this mapping", groups[0]["fix"])
        for key in ("saved_ns", "estimated_gpu_ns"):
            self.assertEqual(report["totals"][key], sum(each[key] for each in report["groups"]))

    def test_small_waste_in_a_long_run(self):
        done, report = profile("sh", "-c", 'sleep 1; exec "$0" repeat 2', program("runs.c"))
        self.assertEqual([each["matters"] for each in report["groups"]], [False])
        self.assertRegex(done.stderr, "(?s)Nothing is worth mending.*estimated.*1 fix is too small to matter")
        self.assertNotIn("fix:", done.stderr)

    def test_what_would_matter_on_a_slow_link(self):
        done, report = profile(program("runs.c"), "exit", options=["--gpu-latency", "1e6"])
        self.assertEqual([each["matters"] for each in report["groups"]], [True])
        self.assertRegex(done.stderr, r"(?s)an estimated 9.00 s.*Worth mending .* GPU estimate\n.* 9.00 s\n.*fix:")

    def test_top(self):
        for top in (1, 8):
            done, _ = profile(program("waste.c"), options=["--top", str(top)])
            self.assertEqual(done.stderr.count("    fix: "), top)
            self.assertIn(f"Variables (top {top} of", done.stderr)


class Runs(Case):
    def test_totals_and_exit_status(self):
        trace = fresh("trace.json")
        done, report = profile(program("runs.c"), "exit", "7", options=["--trace", trace])
        self.assertEqual((done.returncode, done.stdout, report["finished"]), (7, "done\n", True))
        totals = report["totals"]
        self.assertEqual([(totals[work]["count"], totals[work]["bytes"]) for work in
                          ("constructs", "kernels", "to_device", "from_device", "allocations", "frees")],
                         [(30, 0), (10, 0), (10, 400), (0, 0), (10, 400), (10, 400)])
        self.assertEqual(totals["peak_bytes"], 40)
        self.assertEqual([(each["function"], each["count"]) for each in report["kernels"]], [("send_again", 10)])
        self.assertEqual(sum(event["ph"] == "X" for event in json.loads(trace.read_text())["traceEvents"]), 70)
        self.assertIn("400 B to the device, 0 B back", done.stderr)
        self.assertIn(str(trace), done.stderr)
        self.assertNotRegex(done.stderr, "did not finish|dropped|Build with")

    def test_a_kernel_keeps_its_time_in_a_batch_with_copies(self):
        for options in ([], ["--isolated"]):
            with self.subTest(options):
                _, report = profile(program("runs.c"), "nap", options=options)
                self.assertGreaterEqual(report["totals"]["kernels"]["time_ns"], 300_000_000)

    def test_a_killed_program_leaves_its_reports(self):
        done, report = profile(program("runs.c"), "signal", str(signal.SIGKILL.value))
        self.assertEqual((done.returncode, report["finished"], duplicates(report)), (-signal.SIGKILL, False, 9))
        self.assertIn("did not finish", done.stderr)

    def test_an_interrupted_one_too(self):
        with subprocess.Popen([LIGHTER, "profile", "--top=1", "--", program("runs.c"), "wait"], text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True,
                              preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as started:
            started.stdout.readline()
            os.killpg(started.pid, signal.SIGINT)
            self.assertRegex(started.stderr.read(), "(?s)duplicate-transfer +9 .*did not finish")
        self.assertEqual(started.returncode, -signal.SIGINT)

    def test_detail_is_dropped_but_counts_are_exact(self):
        done, report = profile(program("runs.c"), "repeat", "22000")
        self.assertGreater(report["dropped"]["events"], 0)
        self.assertEqual((duplicates(report), report["totals"]["constructs"]["count"]), (21999, 66000))
        self.assertIn("Detail was dropped", done.stderr)

    def test_a_profile_that_was_written_over(self):
        done, report = profile(program("runs.c"), "scribble", options=["--html", fresh("page.html")])
        self.assertEqual((done.returncode, report["finished"]), (0, False))
        self.assertNotEqual(report["totals"]["constructs"]["count"], 30)

    def test_names_do_not_steer_the_terminal(self):
        done = lighter("profile", "--", "bash", "-c", f"exec -a $'\\e[31m\\xff' '{program('runs.c')}' exit")
        self.assertIn("lighter profile: \\x1b[31m\\xff (process", done.stderr)

    def test_a_program_that_does_not_offload(self):
        done, report = profile("true")
        self.assertEqual((done.returncode, report["findings"], report["process"]), (0, [], None))
        self.assertIn("nothing was offloaded", done.stderr)

    def test_a_report_on_stdout(self):
        done = lighter("profile", "--json", "-", "--", program("waste.cpp"), env={**os.environ, "PMI_RANK": "1"})
        self.assertEqual(json.loads(done.stdout)["rank"], 1)

    def test_refusals_come_before_the_run(self):
        path = fresh("report")
        for options, cause, status in (
                (["--json", path / "none"], "cannot write", 1), (["--html", path.parent], "cannot write", 1),
                (["--json", path, "--trace", path], "both name", 1), (["--html", program("runs.c")], "is a program", 1),
                (["--json", "--isolated"], "needs a file", 2), (["--sarif", path], "unknown option", 2),
                (["--top", "0"], "whole number", 2), (["--top", "few"], "whole number", 2),
                (["--gpu-latency", "-1"], "microseconds", 2), (["--gpu-latency", "nan"], "microseconds", 2),
                (["--gpu-bandwidth", "0"], "GB/s", 2), (["--gpu-bandwidth", "25G"], "GB/s", 2)):
            self.assert_refused(lighter("profile", *options, "--", "echo", "ran"), cause, status)
        self.assert_refused(lighter("profile"), "no program", 2)

    def test_a_limit_on_the_size_of_files(self):
        def under(mib):
            return lighter("profile", "--top=1", "--", program("runs.c"), "exit",
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (mib << 20,) * 2))
        self.assertRegex(under(64).stderr, "duplicate-transfer +9 ")
        self.assert_refused(under(1), "ulimit -f")


class Processes(Case):
    def reports(self, *command, **settings):
        folder = self.scratch()
        done = lighter("profile", "--json", "out.json", "--", *command, cwd=folder, env={**os.environ, **settings})
        self.assertEqual(done.returncode, 0, done.stderr)
        found = {}
        for path in folder.iterdir():
            report = json.loads(path.read_text())
            self.assertIn(path.name, done.stderr)
            found.setdefault(path.name.replace(f".{report['process']}.", ".PID."), []).append(duplicates(report))
        return done.stderr, {name: sorted(each) for name, each in found.items()}

    def test_children(self):
        text, found = self.reports(program("runs.c"), "fork", "2")
        self.assertEqual((found, text.count("lighter profile:")), ({"out.json": [9], "out.PID.json": [2, 3]}, 3))

    def test_a_child_starts_with_no_history(self):
        self.assertEqual(self.reports(program("runs.c"), "fork-later")[1], {"out.json": [14], "out.PID.json": [2]})

    def test_many_share_a_screen(self):
        text, found = self.reports(program("runs.c"), "fork", "5")
        self.assertEqual((found["out.PID.json"], text.count("lighter profile:")), ([2, 3, 4, 5, 6], 1))
        self.assertIn("busiest of 6 processes", text)

    def test_the_command_as_a_rank(self):
        self.assertEqual(self.reports(program("runs.c"), "fork", "1", OMPI_COMM_WORLD_RANK="3")[1],
                         {"out.rank3.json": [9], "out.rank3.PID.json": [2]})

    def test_ranks_under_the_command(self):
        launcher = 'PMI_RANK=0 "$0" repeat 4 & PMI_RANK=1 "$0" repeat 6; wait'
        self.assertEqual(self.reports("sh", "-c", launcher, program("runs.c"))[1],
                         {"out.rank0.json": [3], "out.rank1.json": [5]})


if __name__ == "__main__":
    unittest.main()
