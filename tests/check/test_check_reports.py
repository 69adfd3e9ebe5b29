"""What `lighter check` makes of a journal. The records are made up, and their frames are real."""

import atexit
import itertools
import json
import os
import pty
import re
import shutil
import signal
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import LIGHTER, RUNTIME, TESTS, Case, instructions, lighter, plain_build_only, run

WORK = Path(tempfile.mkdtemp(prefix="lighter-")).resolve()
atexit.register(shutil.rmtree, WORK)
COMPILER = [TESTS.parent / "scripts/offload-cc", os.environ.get("OFFLOAD_VERSION") or "22"]
KINDS = re.findall(r'X\(\w+, "([a-z-]+)", (true|false)', (TESTS.parent / "src/check/record.h").read_text())
KERNEL = "__omp_offloading_fe00_ac268c_main_l12"
SH = shutil.which("sh")
CLEAN = "lighter: 0 errors, 0 warnings\n"

# Appends its input to the journal, says that it has used Lighter, and becomes its arguments.
WRITER = r"""#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
volatile int host_mark;
int main(int argc, char **argv) {
  host_mark = 0x7105;
  FILE *journal = fopen(getenv("_LIGHTER_CHECK"), "a");
  for (int byte; (byte = getchar_unlocked()) != EOF;) putc_unlocked(byte, journal);
  fclose(journal);
  struct sockaddr_un to = {AF_UNIX};
  size_t length = strlen(strcpy(to.sun_path + 1, getenv("_LIGHTER_RUN")));
  sendto(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "u", 1, 0, (struct sockaddr *)&to, 3 + length);
  return argc > 1 ? execvp(argv[1], argv + 1) : 0;
}
"""

# The constants mark instructions.
KERNELS = r"""static inline void inlined(volatile int *a) {
  a[1] = 0x7101;
}
static inline void from_system(volatile int *a), merged(volatile int *a);
void work(volatile int *a) {
#pragma omp target map(a[0:9])
  {
	a[0] = 0x7100;
    inlined(a);
    from_system(a);
    merged(a);
  }
}
static inline void merged(volatile int *a) {
  a[3] = 1;
#line 0
  a[4] = 0x7103;
#line 15
  a[5] = 1;
}
#line 70 "/usr/lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/vector"
static inline void from_system(volatile int *a) { a[2] = 0x7102; }
"""


def marks_of(path):
    listing = run("objdump", "-d", path).stdout
    return {int(mark): int(at, 16) + 1 for at, mark in re.findall(r"(?m)^ +(\w+):.*\$0x710(\d),", listing)}


def install(folder):
    """The command beside an empty module to preload."""
    for part in ("bin", "lib/lighter"):
        (folder / part).mkdir(parents=True)
    for name in (RUNTIME.name, "lighter-redirect.so"):
        (folder / "lib/lighter" / name).symlink_to(RUNTIME.parent / name)
    shutil.copy(WORK / "empty.so", folder / "lib/lighter/lighter-heap.so")
    return shutil.copy(LIGHTER, folder / "bin")


def setUpModule():
    global COMMAND, IMAGE, IMAGE_WITHOUT_G, HOST_FRAME
    (WORK / "src").mkdir()
    (WORK / "src/writer.c").write_text(WRITER)
    (WORK / "src/kernels.c").write_text(KERNELS)
    offload = ["-O2", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", "-shared", "-fPIC", "-w",
               f"-L{RUNTIME.parent}", "./src/kernels.c"]
    jobs = [subprocess.Popen([*COMPILER, *arguments], cwd=WORK) for arguments in (
        [*offload, "-g", "-o", "kernels.so"], ["-O2", "-g", "src/writer.c", "-o", "writer"],
        ["-shared", "-xc", "/dev/null", "-o", "empty.so"])]
    assert [job.wait() for job in jobs] == [0, 0, 0]
    lighter("inspect", "--machine", "x86-64", "--extract", WORK / "images", WORK / "kernels.so")
    image, = (WORK / "images").iterdir()
    subprocess.run(["strip", "-g", "-o", WORK / "stripped", image], check=True)
    MARKS.update(marks_of(image))
    IMAGE, IMAGE_WITHOUT_G = image.read_bytes(), (WORK / "stripped").read_bytes()
    HOST_FRAME = (WORK / "writer", marks_of(WORK / "writer")[5])
    COMMAND = install(WORK / "tree")


MARKS = {}
ids = itertools.count(1000)


def record(kind, body=b"", process=1, id=0):
    return struct.pack("<4Q", process, id, len(body), kind) + body


RAN = record(1)


def image(contents=None, process=1):
    return record(2, IMAGE if contents is None else contents, process, 7)


def frame(mark):
    return ("image:7", MARKS[mark])


def place(file="", line="", frames=()):
    return [file, line, len(frames), *(part for name, at in frames for part in (name, f"{at:x}"))]


def finding(file="app.c", line=3, frames=(), kind="unmapped-access", count=1, variable="a", item="",
            text="it broke", suggestion="", kernel="", notes=(), process=1, id=None):
    parts = [kind, count, variable, item, text, suggestion, kernel, *place(file, line, frames),
             *itertools.chain(*notes)]
    body = b"".join(os.fsencode(str(part)) + b"\0" for part in parts)
    return record(3, body, process, next(ids) if id is None else id)


def check(records, *options, then=(), env=None, command=None, **others):
    others = {"cwd": WORK, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **others}
    done = subprocess.run([command or COMMAND, "check", *options, "--", WORK / "writer", *then], timeout=60,
                          input=b"".join(records), env={**os.environ, **(env or {})}, check=False, **others)
    done.stdout, done.stderr = ((text or b"").decode() for text in (done.stdout, done.stderr))
    return done


def report(records, *options, **others):
    return json.loads(check(records, "--json", "/dev/stdout", *options, **others).stdout)


def columns(document, *names):
    return [tuple(each[name] for name in names) for each in document["findings"]]


def shell(script):
    return (SH, "-c", script)


class Running(Case):
    def test_the_programs_environment(self):
        given = {"LIGHTER_DEVICES": "cuda", "LIGHTER_ZERO_COPY": "on", "LD_PRELOAD": "",
                 "ASAN_OPTIONS": "verbosity=0"}
        lines = check([], "--cpu-devices=2", "--isolated", "--devices=CPU", then=["env"], env=given).stdout
        seen = dict(line.partition("=")[::2] for line in lines.splitlines())
        self.assertEqual([seen[f"LIGHTER_{name}"] for name in ("ISOLATED", "DEVICES", "ZERO_COPY", "CPU_DEVICES")],
                         ["on", "CPU", "off", "2"])
        self.assertEqual(seen["LD_PRELOAD"], f"{WORK}/tree/lib/lighter/lighter-heap.so")
        self.assertEqual(seen["ASAN_OPTIONS"], "verify_asan_link_order=0:verbosity=0")
        self.assertRegex(seen["_LIGHTER_CHECK"], r"^/proc/\d+/fd/\d+$")

    def test_the_program_inherits_no_descriptor(self):
        done = check([], "--json", "/dev/null", then=shell("ls /proc/$$/fd; true"))
        self.assertEqual(done.stdout.split(), ["0", "1", "2"])

    def test_the_module_loads_from_a_folder_with_a_space_and_is_needed(self):
        folder = self.scratch()
        command = install(folder)
        done = check([RAN], command=command, then=shell("echo $LD_PRELOAD; grep -q heap.so /proc/$$/maps"))
        self.assert_result(done, 0, "lighter-heap.so\n", CLEAN)
        (folder / "lib/lighter/lighter-heap.so").unlink()
        self.assert_refused(check([], command=command), "cannot read .*lighter-heap.so")

    def test_help_and_mistakes(self):
        text = lighter("check", "--help").stdout
        self.assertRegex(text, "(?s)--strict.*--sarif.*--cpu-devices")
        self.assertNotIn("--zero-copy", text)
        self.assert_refused(lighter("check", "--strict"), "no program", 2)
        for option, cause in (("--zero-copy", "--zero-copy=on cannot go with check"), ("--devices=all", "only CPU"),
                              ("--isolated=off", "must not see"), ("--color=blue", "'blue' is not auto"),
                              ("--json", "--json needs a file"), ("--fast", "unknown option")):
            self.assert_refused(check([], option), cause, 2)

    def test_exit_status(self):
        warning, crash = finding(kind="leak"), shell("ulimit -c 0; kill -SEGV $$")
        for records, options, then, status in (
            ([RAN], ["--strict"], shell("exit 7"), 7), ([finding()], [], (), 66), ([finding()], [], crash, 66),
            ([warning], [], (), 0), ([warning], ["--strict"], (), 66), ([warning], [], crash, -signal.SIGSEGV),
        ):
            self.assertEqual(check(records, *options, then=then).returncode, status)

    def test_says_when_nothing_was_checked(self):
        nothing = "lighter: no kernel ran on a checked device, so nothing was checked\n"
        self.assert_result(check([]), 67, "", nothing)
        self.assertRegex(run(COMMAND, "check", "true").stderr, f"^lighter: warning: 'true' never used.*\n{nothing}$")
        self.assert_refused(run(COMMAND, "check", "./absent"), "cannot run './absent'", 127)

    def test_the_last_line_keeps_what_was_found_before_a_crash(self):
        done = check([finding(kind="leak")], then=shell("kill -TERM $$"))
        self.assertEqual(done.stderr.splitlines()[-1], "lighter: 1 warning; the program was killed by signal 15 "
                         "(Terminated), so the check is incomplete")

    def test_orphans_are_reaped_but_not_waited_for_long(self):
        # The first ends while the program runs, and the second just after it.
        script = ("first=$(sh -c 'true & echo $!'); while [ -e /proc/$first ]; do sleep 0.01; done;"
                  "mkfifo end; (cat end >/dev/null 2>&1 & echo $!); exec 3>end; rm end")
        for command in (["check"], ["run", "--isolated"]):
            done = run(COMMAND, *command, "--", *shell(script), cwd=WORK)
            self.assertFalse(Path("/proc", str(int(done.stdout))).exists())
        daemon = int(check([], then=shell("sleep 50 >/dev/null 2>&1 & echo $!")).stdout)
        self.addCleanup(os.kill, daemon, signal.SIGKILL)
        self.assertRegex(Path(f"/proc/{daemon}/status").read_text(), r"State:\s[RSD]")

    def test_works_with_the_standard_descriptors_closed(self):
        (WORK / "records").write_bytes(image() + finding(frames=[frame(0)]))
        script = '"$0" check --json closed.json -- sh -c "./writer <records" <&- >&- 2>&-'
        self.assertEqual(run(*shell(script), COMMAND, cwd=WORK, env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}).returncode, 66)
        self.assertEqual(columns(json.loads((WORK / "closed.json").read_text()), "line"), [(8,)])


class Places(Case):
    def tools(self, **scripts):
        folder = self.scratch()
        for name, script in scripts.items():
            (folder / name).write_text(f"#!{SH}\n{script}\n")
            (folder / name).chmod(0o755)
        return {"PATH": str(folder)}

    def assert_finds_lines_with(self, tool, path):
        if not path:
            self.skipTest(f"{tool} is missing")
        log = self.scratch() / "log"
        env = self.tools(**{tool: f'echo "[$DEBUGINFOD_URLS$LD_PRELOAD$LD_AUDIT]" >>"{log}"; exec {path} "$@"'})
        libc = re.search(r"/\S*/libc\.so\S*", Path("/proc/self/maps").read_text())[0]
        os.mkfifo(fifo := log.with_name("fifo"))
        useless = [(libc, 0x30000), ("/absent", 1), (fifo, 1), ("image:8", 1), ("image:7", 2**64 - 1), ("image:7", 1)]
        records = [image(), image(process=2),
                   *(finding(frames=[frame(mark), HOST_FRAME], variable=mark) for mark in range(4)),
                   finding(frames=[*useless, HOST_FRAME]), finding(frames=useless),
                   finding(frames=[frame(1)], process=2), finding(frames=[frame(1)], process=3, line=4)]
        self.assertEqual(columns(report(records, env={**env, "DEBUGINFOD_URLS": "file:///absent"}), "file", "line"),
                         [*(("src/kernels.c", line) for line in (8, 2, 10, 15)), ("src/writer.c", 9), ("app.c", 3),
                          ("src/kernels.c", 2), ("app.c", 4)])
        self.assertEqual(log.read_text(), "[]\n[]\n")

    def test_with_llvm_symbolizer(self):
        names = ["llvm-symbolizer", *(f"llvm-symbolizer-{number}" for number in range(30, 13, -1))]
        self.assert_finds_lines_with("llvm-symbolizer", next(filter(None, map(shutil.which, names)), None))

    def test_with_addr2line(self):
        self.assert_finds_lines_with("addr2line", shutil.which("addr2line"))

    def test_the_newest_tool_that_works_is_taken(self):
        answer = 'while read at; do printf "%s\\nf\\n/x.c:{} (discriminator 2)\\n" $at; done'.format
        env = self.tools(**{"llvm-symbolizer": "exit 1", "llvm-symbolizer-21": "while echo junk; do :; done",
                            "llvm-symbolizer-19": answer(19), "llvm-symbolizer-14": answer(14), "addr2line": answer(1)})
        self.assertEqual(columns(report([finding(frames=[HOST_FRAME])], env=env), "file", "line"), [("/x.c", 19)])

    def test_without_a_tool_it_says_so_once(self):
        records = [image(), finding(frames=[frame(0)]), finding(frames=[HOST_FRAME], line=4)]
        for env, note in ((self.tools(), "install llvm-symbolizer"), (self.tools(addr2line="exit 1"), "no symbolizer")):
            self.assertRegex(check(records, env=env).stderr,
                             f"^app.c:3: .*\napp.c:4: .*\nlighter: note: {note}.*\nlighter: 2 errors, 0 warnings\n$")

    def test_a_file_has_one_name(self):
        (WORK / "link").symlink_to("src")
        spellings = ["src/kernels.c", "./src//../src/kernels.c", WORK / "link/kernels.c", "../../elsewhere/../kernels.c"]
        records = [image(), *(finding(file, 8) for file in spellings), finding(frames=[frame(0)])]
        self.assertEqual(columns(report(records), "file", "count"), [("src/kernels.c", 5)])
        records = [image(), finding("src/kernels.c", 8), finding(frames=[frame(0)])]
        self.assertEqual(columns(report(records, cwd=WORK / "tree"), "file", "count"), [(f"{WORK}/src/kernels.c", 2)])
        records.append(finding("../src/kernels.c", 8))
        self.assertEqual(columns(report(records, cwd=WORK / "tree"), "file", "count"), [("../src/kernels.c", 3)])

    def test_without_g_it_names_the_kernel(self):
        records = [image(IMAGE_WITHOUT_G), *(finding("", "", [frame(mark)], kernel=KERNEL) for mark in (0, 1)),
                   finding("", "", kernel=KERNEL + "0")]
        error = "lighter: error: it broke [unmapped-access]\nnote: in the kernel of main, line "
        self.assert_result(check(records), 66, "", f"{error}12\n{error}120\nlighter: note: build with -g to get "
                           "source lines and the names of variables\nlighter: 2 errors, 0 warnings\n")

    def test_a_program_that_was_built_with_g_is_not_told_to(self):
        self.assertNotIn("-g", check([image(), finding("", "", [("image:7", 1)])]).stderr)

    def test_kernel_names(self):
        names = {"f_l2_l7": "f_l2", "f_l7_debug__": "f", "f_l7_2": "f", "_ZN2ns4workEPd_l7": "ns::work(double*)",
                 "_Zbad_l7": "_Zbad", "_QQmain_l7": "the main program", "_QPheat_l7": "heat", "_QMgridPstep_l7": "grid::step"}
        others = ["my_kernel", "__omp_offloading_", "__omp_offloading_1_2_f"]
        symbols = [*(f"__omp_offloading_fe00_1a_{name}" for name in names), *others]
        found = report([finding(line=line, kernel=symbol) for line, symbol in enumerate(symbols, 1)])
        self.assertEqual([each["kernel"] for each in found["findings"]],
                         [*(f"{name}, line 7" for name in names.values()), *others])


class Merging(Case):
    def test_counts_and_order(self):
        def hit(count, kernel="k", process=1):
            return finding(frames=[frame(0)], count=count, kernel=kernel, process=process)
        records = [image(), image(process=2), finding(line=9, count=1, id=1), hit(5), hit(7), hit(2), hit(10, "other"),
                   hit(100, process=2), finding("src/kernels.c", 8, count=1000), finding("src/kernels.c", 8, count=1000),
                   finding(line=9, variable="b"), finding(line=9, kind="leak"), finding(line=9, count=4, id=1),
                   finding(line=9, count=20, id=1, process=2), *(finding(count=2**64 - 1) for _ in range(2))]
        self.assertEqual(columns(report(records), "line", "count"), [(9, 24), (8, 2117), (9, 1), (9, 1), (3, 2**63 - 1)])

    def test_ranks(self):
        records = [each for rank in (6, 1, 0, 2) for each in (record(7, process=rank, id=rank), finding(process=rank))]
        self.assertIn("[unmapped-access] (4 times) (ranks 0-2, 6)\n", check(records).stderr)
        self.assertEqual(columns(report(records), "ranks"), [([0, 1, 2, 6],)])
        result, = json.loads(check(records, "--sarif", "-").stdout)["runs"][0]["results"]
        self.assertEqual((result["message"]["text"], result["properties"]["ranks"]), ("it broke (ranks 0-2, 6)", [0, 1, 2, 6]))

    def test_ranks_that_meet_a_mistakes_lines_in_opposite_orders(self):
        records = [each for process, lines in ((1, (3, 4)), (2, (4, 3))) for each in (
            finding(line=lines[0], process=process, id=1), record(8, struct.pack("<2Q", 1, 0), process, 2),
            finding(line=lines[1], process=process, id=2))]
        found, = report(records)["findings"]
        self.assertEqual((found["line"], [note["line"] for note in found["notes"]]), (3, [4]))

    def test_a_leaking_directive_lists_what_is_not_suppressed(self):
        (WORK / "one").write_text("leak * b")
        document = report([finding(kind="leak", variable=name) for name in "abc"], "--suppressions", "one")
        self.assertEqual((columns(document, "variable", "variables"), document["suppressed"]), ([("a", ["a", "c"])], 1))

    def many_records(self, count):
        (WORK / "long.c").write_text("code\n" * 2 * count)
        bodies = [finding("long.c", line)[32:] for line in range(1, count + 1)] + [finding(frames=[frame(0)])[32:]] * count
        return [image(), *(record(3, body, id=id) for id, body in enumerate(bodies * 5))]

    @plain_build_only
    def test_work_grows_with_the_number_of_records(self):
        self.assert_linear(lambda count: instructions(COMMAND, "check", "--", WORK / "writer", cwd=WORK,
                                                      input=b"".join(self.many_records(count))), 1000)

    def test_many_records(self):
        text = check(self.many_records(10000)).stderr
        self.assertEqual((text.count("(5 times)\n"), text.count(" | code\n")), (10000, 10000))
        self.assertTrue(text.endswith("lighter: 10001 errors, 0 warnings\n"))

    def test_damage_costs_one_warning_and_no_good_record(self):
        good, body = finding(), finding(notes=[["note", *place("b.c", 1, [("x", 1)])]])[32:]
        cuts = [record(3, body[:length] + b"x", id=length) for length in range(len(body))]
        for tail in ([good[:20]], [good[:-1]], [b"\xff" * 99], [bytes(64)], [record(9, b"x"), record(3)], cuts,
                     [record(6), record(6, bytes(9)), record(6, bytes(8) + b"a\0b"), record(6, b"\x63" + bytes(9))],
                     [finding(kind="other"), finding(count="many"), finding(line=-1)],
                     [record(3, good[32:-2] + b"9" * 19 + b"\0")]):
            self.assertRegex(check([good, *tail]).stderr,
                             "^lighter: warning: .*damaged.*\napp.c:3: .*access]\nlighter: 1 error, 0 warnings\n$")

    def test_a_run_whose_only_finding_is_cut_off_does_not_pass(self):
        done = check([RAN, finding()[:-1]])
        self.assertEqual((done.returncode, done.stderr.splitlines()[-1]),
                         (67, "lighter: some of the program's records were lost, so the check is incomplete"))


def full_finding():
    return finding(frames=[frame(0)], count=3, item="a[0:9]", suggestion="add map(a[0:n])", kernel=KERNEL,
                   notes=[["mapped here", *place("src/kernels.c", 6)], ["made here", *place(frames=[HOST_FRAME])],
                          ["somewhere", *place()]])


AWKWARD = 'a "b"\\\x1b[2J\n\udcff é'


class Text(Case):
    def test_a_whole_report(self):
        self.assert_result(check([image(), full_finding(), finding(kind="leak")]), 66, "", """\
src/kernels.c:8: error: it broke [unmapped-access] (3 times)
    8 |         a[0] = 0x7100;
src/kernels.c:6: note: mapped here
src/writer.c:9: note: made here
note: somewhere
note: in the kernel of main, line 12
note: add map(a[0:n])
app.c:3: warning: it broke [leak]
lighter: 1 error, 1 warning
""")

    def test_text_from_the_program_cannot_steer_the_terminal(self):
        record = finding(AWKWARD, text=AWKWARD, suggestion=AWKWARD, kernel=AWKWARD, notes=[[AWKWARD, *place(AWKWARD, 1)]])
        self.assertEqual(check([record]).stderr.count(r'a "b"\\x1b[2J\x0a\xff é'), 6)

    def test_source_lines(self):
        (WORK / "odd.c").write_bytes(b"one\x1b\r\n\n" + "xé".encode() * 999 + b"\nlast")
        os.mkfifo(WORK / "pipe.c")
        text = check([*(finding("odd.c", line) for line in (4, 1, 2, 3, 5)), finding("pipe.c"), finding("src")]).stderr
        self.assertEqual(re.findall(r"(\d) \| (.*)", text), [("4", "last"), ("1", r"one\x1b"), ("3", "xé" * 80 + "...")])

    def test_colors(self):
        def on_terminal(*options, **env):
            reader, terminal = pty.openpty()
            check([finding()], *options, stderr=terminal, env={"TERM": "xterm", "NO_COLOR": "", **env})
            os.close(terminal)
            with open(reader, "rb", buffering=0) as screen:
                return screen.readline().decode()
        colored = "\x1b[1mapp.c:3: \x1b[0;1;31merror: \x1b[0m\x1b[1mit broke [unmapped-access]\x1b[0m"
        self.assertEqual(on_terminal(), colored + "\r\n")
        self.assertIn(colored, check([finding()], "--color=always").stderr)
        for text in (on_terminal(NO_COLOR="1"), on_terminal(TERM="dumb"), on_terminal("--color", "never")):
            self.assertEqual(text, "app.c:3: error: it broke [unmapped-access]\r\n")


class Files(Case):
    def test_json(self):
        self.assertEqual(report([RAN, image(), full_finding()], then=shell("exit 3")), {
            "version": 1, "errors": 1, "warnings": 0, "suppressed": 0, "kernel_ran": True, "exit_status": 3, "signal": None,
            "checked": "all", "unchecked": [], "finished": True,
            "findings": [{
                "severity": "error", "kind": "unmapped-access", "variable": "a", "item": "a[0:9]", "count": 3,
                "message": "it broke", "file": "src/kernels.c", "line": 8, "suggestion": "add map(a[0:n])",
                "variables": ["a"], "ranks": [],
                "kernel": "main, line 12", "notes": [{"message": "mapped here", "file": "src/kernels.c", "line": 6},
                                                     {"message": "made here", "file": "src/writer.c", "line": 9},
                                                     {"message": "somewhere", "file": "", "line": 0}]}]})
        self.assertEqual(columns(report([finding("", "", variable="", text=AWKWARD)]), "file", "line", "variable", "message"),
                         [("", 0, "", AWKWARD.replace("\udcff", "\ufffd"))])

    def test_sarif(self):
        records = [image(), full_finding(), finding("/a b/é#%\udcff.c", "", kind="leak", text="{0} f[i](x)"),
                   finding("", "", notes=[["twin", *place("c:d.c", 1)]] * 2)]
        log = json.loads(check(records, "--sarif", "-").stdout)
        self.assertEqual((log["version"], len(log["runs"])), ("2.1.0", 1))
        rules, results = log["runs"][0]["tool"]["driver"]["rules"], log["runs"][0]["results"]
        self.assertEqual([(rule["id"], rule["defaultConfiguration"]["level"]) for rule in rules],
                         [(name, "error" if is_error == "true" else "warning") for name, is_error in KINDS])
        self.assertEqual([(each["ruleId"], each["level"], each["occurrenceCount"], each["message"]["text"]) for each in results],
                         [("unmapped-access", "error", 3, "it broke; add map(a[0:n])"),
                          ("leak", "warning", 1, r"{{0}} f\[i\](x)"), ("unmapped-access", "error", 1, "it broke")])
        self.assertEqual([rules[each["ruleIndex"]]["id"] for each in results], [each["ruleId"] for each in results])
        self.assertEqual([each["locations"][0]["physicalLocation"] for each in results[:2]],
                         [{"artifactLocation": {"uri": "src/kernels.c"}, "region": {"startLine": 8}},
                          {"artifactLocation": {"uri": "file:///a%20b/%C3%A9%23%25%FF.c"}}])
        self.assertNotIn("locations", results[2])
        self.assertEqual([(note["id"], note["physicalLocation"]["artifactLocation"]["uri"])
                          for note in results[2]["relatedLocations"]], [(1, "c%3Ad.c"), (2, "c%3Ad.c")])

    def test_they_are_written_after_ctrl_c(self):
        folder = self.scratch()
        done = check([], "--json", "j", "--sarif", "s", then=shell("kill -INT 0; sleep 9"), cwd=folder,
                     start_new_session=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        document = json.loads((folder / "j").read_text())
        self.assertEqual((done.returncode, document["findings"], document["signal"], document["kernel_ran"]),
                         (-signal.SIGINT, [], signal.SIGINT, False))
        self.assertEqual(json.loads((folder / "s").read_text())["runs"][0]["results"], [])

    def test_a_fifo_and_a_redirected_stdout(self):
        folder = self.scratch()
        os.mkfifo(folder / "fifo")
        with subprocess.Popen(["timeout", "60", "cat", folder / "fifo"], stdout=subprocess.PIPE) as reader, open(folder / "out", "w") as out:
            check([], "--sarif", folder / "fifo", "--json", "/dev/stdout", then=["echo", "first"], stdout=out)
            self.assertEqual(json.load(reader.stdout)["version"], "2.1.0")
        first, rest = (folder / "out").read_text().split("\n", 1)
        self.assertEqual((first, json.loads(rest)["version"]), ("first", 1))

    def test_bad_paths_are_refused_before_the_run(self):
        (WORK / "rules").write_text("leak *")
        for options, cause in ((["--json", "absent/x"], "cannot write 'absent/x'"), (["--sarif", "src"], "Is a directory"),
                               (["--json", "x", "--sarif", "./x"], "both name"), (["--json", "empty.so"], "is a program"),
                               (["--json", "rules", "--suppressions", "rules"], "holds suppressions"),
                               (["--suppressions", "absent"], "cannot read 'absent'"), (["--suppressions", "src"], "directory"),
                               (["--suppressions", "/dev/zero"], "larger than")):
            self.assert_refused(check([], *options, then=["echo", "ran"]), cause)
        self.assertEqual((WORK / "rules").read_text(), "leak *")

    def test_a_failed_write_fails_a_clean_run(self):
        self.assert_result(check([RAN], "--json", "/dev/full"), 1, "",
                           "lighter: error: cannot write '/dev/full': No space left on device\n" + CLEAN)


class Suppressions(Case):
    RECORDS = [finding("src/app.c", 3, variable="a", item="a[0:n]"), finding("src/app.c", 4, variable="b", kind="leak"),
               finding("my app.c", 3, variable="c", kind="leak"), finding("", "", variable="d", kind="stale-read")]

    def check(self, rules, *options):
        (WORK / "known").write_bytes(rules if isinstance(rules, bytes) else rules.encode())
        return check(self.RECORDS, "--suppressions", "known", *options)

    def assert_silences(self, rules, expected):
        document = json.loads(self.check(rules, "--json", "-").stdout)
        left = {each["variable"] for each in document["findings"]}
        self.assertEqual(("".join(sorted(set("abcd") - left)), document["suppressed"]), (expected, len(expected)), rules)

    def test_forms(self):
        for rule, expected in {
            "leak": "bc", "* *": "abcd", "LEAK app.c": "b", "Unmapped_Access ./src/app.c:3 a": "a", "*-read *": "d",
            "* *.c:3": "ac", "* * a[0:n]": "a", "* app.c:* 'b'": "b", f"* {WORK}/src/*": "ab", "app.c:3": "a",
            "app.c:4:17: leak": "b", "leak:app.c:4:b": "b", "leak: app.c": "b", 'leak "my app.c":3': "c",
            "* pp.c\n* rc/app.c\nleak app.c:3\n* app.c c": "", "lighter: warning: it broke [stale-read]": "d",
            "my app.c:3: warning: 'c' isn't [0:n] #1 [leak] (2 times) # old": "c", "leak app.c # x: error: y": "b",
        }.items():
            self.assert_silences(rule, expected)

    def test_files_as_editors_save_them(self):
        text = "\ufeffleak\tapp.c:4  \n\n# café\n  stale-read\u00a0* # known"
        for end, encoding in (("\r\n", "utf-8"), ("\r", "utf-8"), ("\r\n", "utf-16-le"), ("\n", "utf-16-be")):
            self.assert_silences(text.replace("\n", end).encode(encoding), "bd")

    def test_status_summary_and_rules_that_match_nothing(self):
        (WORK / "more").write_text("leak\nleak app.c\n")
        self.assert_result(self.check("app.c:3\r\n\r\nother.c\r\nstale-read", "--suppressions=more", "--strict"), 0, "",
                           "known:3: note: this rule matched nothing\nlighter: 0 errors, 0 warnings, 4 suppressed\n")

    def test_a_baseline_follows_its_lines_and_hides_no_others(self):
        folder, name = self.scratch(), "my 'a':1.c"
        def found(*lines):
            return [*(finding(name, line) for line in lines), finding("", "", variable="", kind="leak")]
        (folder / name).write_text('a[0] = 1; // x: error: "#\n')
        for _ in range(2):
            self.assertEqual(check(found(1), "--write-suppressions", "base", cwd=folder).returncode, 66)
        (folder / name).write_text('a[1] = 1;\n\ta[0]=1; // x: error: "#\n')
        document = report(found(1, 2), "--suppressions", "base", cwd=folder)
        self.assertEqual((columns(document, "line"), document["suppressed"]), ([(1,)], 2))
        with open(folder / "base", "a") as base:
            base.write("leak mine.c\n")
        self.assert_refused(check([], "--write-suppressions", "base", cwd=folder), "not an earlier report")
        self.assert_refused(self.check("# Suppressions for lighter check, version 3\n"), "a later Lighter")

    def test_mistakes(self):
        for rules, cause in {
            "#\r\nleek app.c": "known:2: 'leek' is not a kind; the nearest is 'leak'", "uninit:app.c": "'uninitialized-read'",
            "leak app.c:3x": "'3x' is not a line", "leak app.c 3": "'3' is not a variable", "leak 'app.c": "not closed",
            "leak app.c a b c d": "unexpected 'b'", "app.c:3: error: cut": "lacks its .KIND.", "leak\0": "not text",
            b"\xff\xfel": "UTF-16", "\x1b[2J": r"'\\x1b\[2J' is not a kind",
        }.items():
            self.assert_refused(self.check(rules), cause)


if __name__ == "__main__":
    unittest.main()
