"""What Lighter writes takes the place only of an empty file or of its own like, and in one step."""

import json
import os
import resource
import signal
import subprocess
import unittest

from builds import SOURCES, compiled, images_of, linked
from support import LIGHTER, Case, lighter, run

FORMS = (("check", "--json"), ("check", "--sarif"), ("profile", "--json"), ("profile", "--trace"), ("profile", "--html"))
os.environ["ASAN_OPTIONS"] = "detect_leaks=0"  # behind the checker's malloc, it blames the loader


def app():
    return linked(compiled("info_cases.c", "-g", "-fopenmp-version=51"))


class Folder(Case):
    def setUp(self):
        self.folder = self.scratch()
        self.file = self.folder / "file"

    def lighter(self, *arguments, **options):
        return lighter(*arguments, cwd=self.folder, **options)

    def contents(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}

    def report(self, form=FORMS[0], name="file"):
        done = self.lighter(*form, name, "--", app(), "work")
        self.assertEqual(done.returncode, 0, done.stderr)
        return (self.folder / name).read_bytes()


class Reports(Folder):
    def test_other_files_are_refused_before_the_run(self):
        (self.folder / "soft").symlink_to("file")
        others = [b"41\n", b"\0", (SOURCES / "sum.c").read_bytes(), b'{"version": 1, "findings": []}\n',
                  b'{"traceEvents": [], "otherData": {}}\n', b"<!DOCTYPE html>\n<script></script>\n",
                  *(self.report(form, "earlier") + b"and the rest of a log\n" for form in FORMS)]
        for other in others:
            self.file.write_bytes(other)
            before = self.contents()
            for form in FORMS:
                for name in ("file", "soft"):
                    self.assert_refused(self.lighter(*form, name, "--", "echo", "ran"), "not an earlier report")
            self.assertEqual(self.contents(), before)

    def test_earlier_reports_and_empty_files_are_replaced(self):
        self.file.touch(0o600)
        for form in (*FORMS, FORMS[0]):
            before = self.file.read_bytes()
            self.assertNotEqual(self.report(form), before)
        self.assertEqual((list(self.contents()), self.file.stat().st_mode & 0o777), (["file"], 0o600))

    def test_a_report_of_release_0_1_is_known(self):
        self.file.write_text('{\n  "version": 1,\n  "findings": [\n  ],\n  "errors": 0,\n  "warnings": 0,\n  "suppressed": 0,\n'
                             '  "kernel_ran": false,\n  "exit_status": 0,\n  "signal": null\n}\n')
        self.assertTrue(json.loads(self.report())["kernel_ran"])

    def test_a_link_is_followed_even_to_nothing(self):
        (self.folder / "inner").mkdir()
        (self.folder / "inner/link").symlink_to("../file")
        for form in FORMS[:2]:
            self.assertEqual(self.report(form, "inner/link"), self.file.read_bytes())
        self.assertTrue((self.folder / "inner/link").is_symlink())

    def test_a_refused_command_changes_nothing(self):
        self.report()
        (self.folder / "link").symlink_to("new")
        before = self.contents()
        for command, other in (("check", "--sarif"), ("profile", "--html")):
            for first, second, cause in (("file", "no/folder", "No such file"), ("new", "no/folder", "No such file"),
                                         ("new", "./new", "both name"), ("link", self.folder / "new", "both name")):
                self.assert_refused(self.lighter(command, "--json", first, other, second, "--", "echo", "ran"), cause)
        self.assertEqual(self.contents(), before)

    def test_the_earlier_report_lasts_while_the_program_runs(self):
        for form in FORMS:
            earlier = self.report(form).decode()
            self.assertEqual(self.lighter(*form, "file", "--", "sh", "-c", "ls -A; cat file").stdout, "file\n" + earlier)

    def test_what_the_program_wrote_there_stays(self):
        for form in FORMS:
            done = self.lighter(*form, "file", "--", "sh", "-c", '"$0" work; echo result >file', app())
            self.assertEqual((done.returncode, self.contents()), (1, {"file": b"result\n"}))
            self.assertIn("not an earlier report", done.stderr)
            self.file.unlink()

    def test_a_report_that_is_cut_short_replaces_nothing(self):
        earlier = self.report()
        done = self.lighter("check", "--sarif", "file", "--", "true",
                            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
        self.assertIn("cannot write 'file': File too large", done.stderr)
        self.assertEqual(self.contents(), {"file": earlier})

    def test_a_ranks_name_is_vetted_too(self):
        (self.folder / "out.rank0").write_text("data")
        done = self.lighter("profile", "--json", "out", "--trace", "out.rank1", "--", "sh", "-c",
                            'for rank in 0 1 2; do PMI_RANK=$rank "$0" work; done', app())
        self.assertRegex(done.stderr, "'out.rank0': it is not an earlier.*\n.*'out.rank1': --trace names it too")
        found = self.contents()
        self.assertEqual((done.returncode, found["out.rank0"], json.loads(found["out.rank2"])["rank"]), (1, b"data", 2))

    def test_an_open_descriptor_is_written_to_where_it_stands(self):
        self.file.write_text("first\n")
        script = '"$0" check --json /dev/fd/5 -- "$1" work 5{}file'.format
        self.assert_refused(run("sh", "-c", script("<"), LIGHTER, app(), cwd=self.folder), "not open for writing")
        run("sh", "-c", script(">>"), LIGHTER, app(), cwd=self.folder)
        first, rest = self.file.read_text().split("\n", 1)
        self.assertEqual((first, json.loads(rest)["checked"]), ("first", "all"))

    def test_ctrl_c_while_lines_are_looked_up(self):
        tools = self.scratch()
        os.mkfifo(tools / "started")
        (tools / "llvm-symbolizer").write_text(f'#!/bin/sh\necho >"{tools}/started"\nexec cat 3>&1 >/dev/null\n')
        (tools / "llvm-symbolizer").chmod(0o755)
        buggy = linked(compiled(SOURCES.parents[1] / "examples/bugs/out-of-bounds.c", "-g"))
        earlier = self.report()
        for command, program in (("check", [buggy]), ("profile", [app(), "copies"])):
            with subprocess.Popen([LIGHTER, command, "--json", "file", "--", *program], cwd=self.folder,
                                  env={**os.environ, "PATH": f"{tools}:{os.environ['PATH']}"}, stdout=subprocess.DEVNULL,
                                  preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as started:
                self.addCleanup(started.kill)
                self.assertEqual(run("cat", tools / "started").stdout, "\n")
                started.send_signal(signal.SIGINT)
            self.assertEqual((started.returncode, self.contents()), (-signal.SIGINT, {"file": earlier}))


class Traces(Folder):
    def trace(self, path, *command):
        return self.lighter("run", "--", *(command or (app(), "work")), env={**os.environ, "LIBOMPTARGET_PROFILE": path})

    def test_another_file_stays_and_the_program_goes_on(self):
        self.file.write_text("data")
        done = self.trace("file")
        self.assertEqual((done.returncode, self.contents()), (0, {"file": b"data"}))
        self.assertRegex(done.stderr, r"\Alighter: warning: LIBOMPTARGET_PROFILE: .* not an earlier report.*\n\Z")
        self.assertRegex(self.trace("file", app(), "fail").stderr, r"\Alighter: warning: LIBOMPTARGET_PROFILE")

    def test_an_earlier_trace_is_replaced(self):
        seen = []
        for _ in range(2):
            self.assert_result(self.trace("file"), 0, "")
            seen.append(json.loads(self.file.read_text()))
        self.assertNotEqual(*seen)
        self.assertEqual(list(self.contents()), ["file"])

    def test_a_redirected_stream_keeps_what_it_has(self):
        for path in ("/dev/stderr", "file"):
            self.trace(path, "sh", "-c", '{ echo first >&2; "$0" work; } 2>file', app())
            first, rest = self.file.read_text().split("\n", 1)
            self.assertEqual((first, "traceEvents" in json.loads(rest)), ("first", True))


class Images(Folder):
    def test_wrap_replaces_only_its_own(self):
        image, = images_of(app())
        for other in (b"int main;\n", compiled().read_bytes(), app().read_bytes()):
            self.file.write_bytes(other)
            self.assert_refused(self.lighter("wrap", image, "-o", "file"), "not an earlier output of lighter wrap")
            self.assertEqual(self.contents(), {"file": other})
        self.file.write_bytes(b"")
        for each in (image, *images_of(linked(compiled()))):
            self.assert_result(self.lighter("wrap", each, "-o", "file"), 0, "")
            self.assertIn(each.read_bytes(), self.file.read_bytes())

    def test_extraction_replaces_only_images(self):
        image, = images_of(app())
        target = self.folder / image.name
        target.write_text("notes")
        self.assert_refused(self.lighter("inspect", "--extract", ".", app()), "not an earlier image")
        self.assertEqual(self.contents(), {image.name: b"notes"})
        for earlier in (b"", images_of(linked(compiled()))[0].read_bytes()):
            target.write_bytes(earlier)
            self.assertEqual(self.lighter("inspect", "--extract", ".", app()).returncode, 0)
            self.assertEqual(self.contents(), {image.name: image.read_bytes()})


if __name__ == "__main__":
    unittest.main()
