"""The device side of the OpenMP tool interface, as a tool that logs everything sees it."""

import functools
import json
import os
import re
import unittest
from collections import Counter
from pathlib import Path

from builds import CPU, DEFAULT, SANITIZER, SOURCES, VERSIONS, build, clang, written
from gpu_support import Machine
from support import TESTS, Case, lighter

BEGIN, END, BOTH = 1, 2, 3
ALLOC, TO, FROM, DELETE, ASSOCIATE, DISASSOCIATE = range(1, 7)
RECORD_SIZE = 104
NEVER = 1
needs_libomp_17 = unittest.skipIf(DEFAULT < 17, "this libomp refuses all callbacks for devices")

# libomp leaks some of its own memory in the scene with dependent tasks. The tool counts its buffers itself.
LEAKS = written("leaks", b"leak:libomp.so\nleak:on_request\n")
os.environ["LSAN_OPTIONS"] = f"print_suppressions=0:suppressions={LEAKS}"


@functools.lru_cache(None)
def tool():
    return build("libtool.so", "-shared", "-O0", "-Wl,-z,nodelete", SOURCES / "ompt_tool.c")


@functools.lru_cache(None)
def scenes():
    return build("scenes", *SANITIZER, CPU, "-O0", "-fopenmp-version=51", SOURCES / "ompt_program.c", tool())


def tool_settings(**settings):
    return {"OMP_TOOL_LIBRARIES": str(tool()), **{f"TOOL_{key.upper()}": str(value) for key, value in settings.items()}}


def parse(done):
    assert done.returncode == 0, (done.returncode, done.stderr, done.stdout[-1000:])
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


@functools.lru_cache(None)
def watch(scene, *flags, **settings):
    return parse(lighter("run", *flags, "--", scenes(), scene, env={**os.environ, **tool_settings(**settings)}))


def only(log, event=None, **fields):
    wanted = {**fields, "event": event} if event else fields
    return [line for line in log if all(line.get(key) == value for key, value in wanted.items())]


def part(log, name):
    """A mark's address, and the lines from it to the next mark."""
    start = log.index(only(log, "mark", name=name)[0])
    rest = log[start + 1:]
    marks = only(rest, "mark")
    return log[start]["address"], rest[:rest.index(marks[0])] if marks else rest


def pick(lines, *keys):
    return [tuple(line.get(key) for key in keys) for line in lines]


class Declarations(unittest.TestCase):
    def test_they_agree_with_the_standard_header(self):
        header = TESTS.parent / "src/observe/ompt/interface.h"
        text = header.read_text()
        # omp-tools.h has had these since LLVM 23.
        late = () if DEFAULT >= 23 else ("_FLAG_ALWAYS", "_FLAG_PRESENT", "_FLAG_CLOSE", "_FLAG_SHARED")
        claims = [f"(long){name} == (long){name[3:].lower()}"
                  for name in re.findall(r"(LT_OMPT_\w+) =", text) if not name.endswith(late)]
        text = text.replace("    lt_ompt_native native;\n", "")
        for body, name in re.findall(r"^typedef (?:struct|union) \{\n(.*?)^\} (\w+);", text, re.M | re.S):
            if name == "lt_ompt_native":
                continue
            theirs = f"{name[3:]}_t"
            claims.append(f"sizeof({name}) == sizeof({theirs})")
            for nested, field in re.findall(r"^(    )?.*?(\w+)[,;]$", body.replace(",", ";\n"), re.M):
                field = f"record.{field}" if nested else field
                claims.append(f"offsetof({name}, {field}) == offsetof({theirs}, {field})")
                claims.append(f"sizeof((({name} *)0)->{field}) == sizeof((({theirs} *)0)->{field})")
        self.assertGreater(len(claims), 130)
        source = f'#include "{header}"\n#include <omp-tools.h>\n' + "".join(
            f'_Static_assert({claim}, "");\n' for claim in [*claims, f"sizeof(ompt_record_ompt_t) == {RECORD_SIZE}"])
        done = clang("-fsyntax-only", written("claims.c", source.encode()))
        self.assertEqual(done.returncode, 0, done.stderr)


class Answers(Case):
    def test_a_callback_is_called_unless_it_was_refused(self):
        events = {"target_data_op": "op", "target_submit": "submit", "target_map": "map"}
        for version in sorted({DEFAULT} if SANITIZER else {16, 19, DEFAULT} & set(VERSIONS)):
            program = build("app", *SANITIZER, CPU, SOURCES / "info_cases.c", "-fopenmp-version=51", version=version)
            for form in ("plain", "emi"):
                log = parse(lighter("run", "--", program, "work", env={**os.environ, **tool_settings(callbacks=form, answers=1)}))
                self.assertEqual(len(only(log, "answer")), 8)
                for name, answer in pick(only(log, "answer"), "to", "answer"):
                    event = re.sub("^device_|_emi$", "", name)
                    self.assertEqual(bool(only(log, events.get(event, event))), answer != NEVER, (version, name))


@needs_libomp_17
class Callbacks(Case):
    def setUp(self):
        self.log = watch("tour", callbacks="plain emi")
        self.host = self.log[0]["host"]

    def test_each_device_has_one_life_within_the_tools(self):
        self.assertEqual(pick(self.log[:4], "event"), [("start",), ("mark",), ("initialize",), ("load",)])
        self.assertEqual(pick(self.log[-3:], "event"), [("finalize",), ("finalize",), ("end",)])
        for event in ("initialize", "finalize"):
            self.assertCountEqual(pick(only(self.log, event), "device"), [(0,), (1,)])
        self.assertTrue(self.log[2]["type"] and self.log[2]["processors"] > 0)
        self.assertCountEqual(pick(only(self.log, "load"), "device"), [(0,)])

    def test_a_loaded_image_is_where_the_tool_is_told(self):
        load = only(self.log, "load")[0]
        self.assertEqual(Path(load["file"]), scenes().resolve())
        self.assertGreater(load["offset"], 0)
        self.assertEqual(scenes().read_bytes()[load["offset"]:][:4], b"\x7fELF")

    def test_the_events_of_a_target_construct(self):
        function, lines = part(self.log, "kernel")
        lines = only(lines, form="emi")
        self.assertEqual(pick(lines, "event", "kind", "endpoint"), [
            ("target", 1, BEGIN), ("op", ALLOC, BEGIN), ("op", ALLOC, END),
            ("op", TO, BEGIN), ("op", TO, END), ("submit", None, BEGIN), ("submit", None, END),
            ("op", FROM, BEGIN), ("op", FROM, END), ("op", DELETE, BEGIN), ("op", DELETE, END), ("target", 1, END)])
        self.assertEqual(len(set(pick(lines, "target"))), 1)
        original, copy = [lines[3]["source"][0], self.host], [lines[3]["dest"][0], 0]
        self.assertEqual(pick(only(lines, "op", endpoint=END), "source", "dest", "bytes"), [
            (original, copy, 4), (original, copy, 4), (copy, original, 4), (copy, [0, -1], 4)])
        self.assertEqual((lines[3]["first_byte"], lines[5]["teams"]), (7, 1))
        for line in only(lines, "op") + only(lines, "target"):
            self.assertIn(line["caller"] - function, range(1, 1000))

    def test_an_operation_keeps_the_tools_id(self):
        lines = only(self.log, "op") + only(self.log, "submit")
        self.assertEqual(pick(only(lines, endpoint=BEGIN), "id"), pick(only(lines, endpoint=END), "id"))

    def test_emi_callbacks_displace_plain_ones(self):
        self.assertEqual(only(self.log, form="plain"), [])

    def test_plain_callbacks_tell_the_same_once(self):
        plain = watch("tour", callbacks="plain")
        self.assertEqual(pick(only(plain, "target"), "kind", "endpoint"), pick(only(self.log, "target"), "kind", "endpoint"))
        done = [op for op in only(self.log, "op") if op["endpoint"] != BEGIN and op["bytes"] != 1 << 60]
        self.assertEqual(pick(only(plain, "op"), "kind", "bytes"), pick(done, "kind", "bytes"))
        self.assertTrue(all(op["dest"][0] for op in only(plain, "op", kind=ALLOC)))
        ids = pick(only(plain, "op") + only(plain, "submit"), "id") + pick(only(plain, endpoint=BEGIN), "target")
        self.assertEqual(len(ids), len(set(ids) - {(0,)}))
        self.assertEqual(pick(only(plain, "submit"), "teams"), [(1,), (3,), (1,)])

    def test_kinds_of_construct(self):
        self.assertEqual([line["kind"] for line in only(self.log, "target", endpoint=BEGIN)],
                         [1, 2, 1, 3, 4, 10, 9, 12, 11])

    def test_a_strided_copy_is_told_by_rows(self):
        grid, lines = part(self.log, "strided")
        self.assertEqual([(op["dest"][0] - grid, op["bytes"]) for op in only(lines, "op", endpoint=END)],
                         [(40, 16), (72, 16), (104, 16)])

    def test_routines(self):
        grid, lines = part(self.log, "routines")
        ops = [op for op in only(lines, "op") if op["endpoint"] != BEGIN]
        first, second, original = ops[0]["dest"], ops[1]["dest"], [grid, self.host]
        self.assertEqual(pick(ops, "kind", "source", "dest", "bytes"), [
            (ALLOC, [0, self.host], [first[0], 0], 128), (ALLOC, [0, self.host], [second[0], 1], 128),
            (TO, [ops[2]["source"][0], self.host], first, 128), (FROM, first, second, 16),
            (FROM, second, original, 16), (TO, original, first, 12),
            (TO, [grid + 32, self.host], [first[0] + 12, 0], 12), (ASSOCIATE, original, first, 128),
            (DISASSOCIATE, original, first, 0), (DELETE, first, [0, -1], 128), (DELETE, second, [0, -1], 128)])
        self.assertEqual(ops[2]["first_byte"], 0x5a)
        self.assertEqual(pick(only(ops, endpoint=BOTH), "kind"), [(ASSOCIATE,), (DISASSOCIATE,)])
        self.assertTrue(all(op["caller"] and not op["target"] for op in ops))
        self.assertEqual(only(lines, "target"), [])

    def test_a_failed_allocation_ends_with_no_address(self):
        self.assertEqual(pick(only(part(self.log, "refused")[1], "op"), "endpoint", "dest"),
                         [(BEGIN, [0, 0]), (END, [0, 0])])

    def test_an_isolated_device_tells_the_same(self):
        isolated = watch("tour", "--isolated", callbacks="emi")
        self.assertEqual(pick(isolated, "event", "kind", "endpoint"), pick(self.log, "event", "kind", "endpoint"))

    def test_nothing_reaches_a_tool_that_has_finalized_itself(self):
        log = watch("finalized_early", callbacks="emi", records="plain", buffer=4096)
        self.assertEqual(pick(log[-2:], "event", "endpoint"), [("target", END), ("end", None)])


class TraceCase(Case):
    def assert_records_match_callbacks(self, log, form):
        records = only(log, form=form)
        ended = [line for line in only(log, form="emi", endpoint=END) + only(log, form="emi", endpoint=BOTH)
                 if line.get("bytes") != 1 << 60]
        # The buffer that stands for a fill is gone by the time its record is read.
        fills = [line["id"] for line in only(records, "op") if line["kind"] == 2 and not line["source"][0]]
        self.assertLessEqual(len(fills), 1)
        ended = [{**line, "source": [0, line["source"][1]]} if line.get("id") in fills else line for line in ended]
        for event, told, keys in (("target", only(log, form="emi"), ("kind", "endpoint", "device", "caller")),
                                  ("op", ended, ("id", "kind", "source", "dest", "bytes", "caller")),
                                  ("submit", ended, ("id", "teams"))):
            self.assertTrue(only(records, event), event)
            self.assertEqual(Counter(map(str, pick(only(records, event), "target", *keys))),
                             Counter(map(str, pick(only(told, event), "target", *keys))))
        maps = pick(only(records, "map"), "target", "host", "copy", "bytes")
        for op in only(ended, "op", kind=ALLOC):
            if op["target"]:
                self.assertIn((op["target"], op["source"][0], op["dest"][0], op["bytes"]), maps)
        self.assertEqual(log[-1], {"event": "end", "lent": 0})


@needs_libomp_17
class Tracing(TraceCase):
    def test_records_match_callbacks_whatever_the_buffer(self):
        # The smallest has room for a record and one map item, once it is aligned.
        for records, size in (("plain", 1 << 16), ("plain emi", 1000), ("emi", RECORD_SIZE + 28 + 11)):
            with self.subTest(size=size):
                log = watch("tour", callbacks="emi", records=records, buffer=size)
                self.assert_records_match_callbacks(log, "record " + records.split()[-1])

    def test_map_flags(self):
        maps = pick(only(watch("tour", callbacks="emi", records="plain", buffer=1 << 16), "map"), "bytes", "flags")
        self.assertCountEqual(maps[1:5], [(128, 0x41), (4, 0x4), (128, 0x83), (4, 0x8)])
        self.assertCountEqual(maps[-2:], [(4, 0x10), (128, 0x10)])

    def test_times_are_in_order_within_a_region(self):
        records = only(watch("tour", callbacks="emi", records="plain", buffer=1 << 16), form="record plain")
        for begin in only(records, "target", endpoint=BEGIN):
            times = [line[key] for line in only(records, target=begin["target"]) for key in ("start", "end")
                     if key in line]
            self.assertEqual(times, sorted(times))
            self.assertLess(times[0], times[-1])

    def test_native_records(self):
        log = watch("tour", callbacks="emi", records="plain native", buffer=1000)
        native = {line["id"]: line for line in only(log, "native")}
        for record in only(log, form="record plain"):
            if record["event"] == "submit" or (record["event"] == "op" and record["kind"] in (TO, FROM)):
                twin = native.pop(record["id"])
                self.assertEqual(pick([twin], "start", "end"), pick([record], "start", "end"))
                self.assertRegex(twin["type"], "^__omp_offloading_" if record["event"] == "submit" else "^copy|fill")
        self.assertEqual(native, {})

    def test_start_pause_flush_and_stop(self):
        log = watch("controls")
        for name, events in (("before", "request"), ("after", ""), ("flush", "submit complete"), ("paused", ""),
                             ("resumed", "request"), ("stop", "submit submit complete"), ("stopped", ""),
                             ("no buffer", "request"), ("small buffer", "request complete"), ("disabled", ""),
                             ("exit", "request submit complete finalize end")):
            self.assertEqual([line["event"] for line in part(log, name)[1]], events.split(), name)
        kernel = only(log, "submit")[0]
        times = [part(log, "before")[0], kernel["start"], kernel["end"], part(log, "after")[0]]
        self.assertEqual(times, sorted(times))

    def test_threads_lose_no_record_and_keep_their_order(self):
        log = watch("threads", callbacks="emi", records="plain", buffer=1000)
        self.assert_records_match_callbacks(log, "record plain")
        regions = {}
        for record in only(log, form="record plain"):
            regions.setdefault(record["target"], []).append(record["event"])
        self.assertEqual(Counter(map(" ".join, regions.values())), {"target op map op submit op op target": 400})
        self.assertTrue(all(line["task"] for line in only(log, "target", form="emi")))

    def test_callbacks_may_use_the_device_and_flush(self):
        log = watch("threads", callbacks="emi", records="plain", buffer=300, meddles=1)
        self.assertEqual(len(only(log, "submit", form="record plain")), 400)
        self.assertEqual(log[-1], {"event": "end", "lent": 0})

    def test_a_child_delivers_only_its_own_records(self):
        log = watch("forked", records="plain", buffer=4096)
        self.assertEqual([len(only(part(log, name)[1], "submit")) for name in ("child", "parent")], [2, 1])


class Gpus(TraceCase):
    def check(self, machine):
        if DEFAULT < 17 or not machine.is_built():
            self.skipTest("needs clang 19 and its runtime for this kind of GPU")
        log = parse(machine.scenario("tour", **tool_settings(callbacks="emi", records="plain", buffer=1000)))
        self.assert_records_match_callbacks(log, "record plain")
        self.assertEqual(len(only(log, "initialize")), len(only(log, "finalize")))

    def test_nvidia(self):
        self.check(Machine("cuda", {"STAND_IN_CUDA": "sm_80"}))

    def test_amd(self):
        self.check(Machine("hsa", {"STAND_IN_HSA": "gfx942", "STAND_IN_CUDA": "", "HSA_XNACK": "0"}))


if __name__ == "__main__":
    unittest.main()
