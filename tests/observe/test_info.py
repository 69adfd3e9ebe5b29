"""LIBOMPTARGET_INFO, LIBOMPTARGET_PROFILE and LLVM's other switches."""

import json
import os
import re
import unittest
from collections import Counter, defaultdict

from builds import CPU, DEFAULT, SANITIZER, SOURCES, build, compiled, linked, need_llvm_22s_runtime, written
from gpu_support import Machine
from support import BUILD, Case, lighter, plain_build_only, run

PREFIX = "omptarget device 0 info: "
BITS = {0x2: "Mapping exists", 0x4: "OpenMP Host-Device|Host Ptr|@", 0x8: "Creating|Removing",
        0x10: "Launching", 0x20: "Copying", 0x40: "variable",
        0x1: r"Entering|Exiting|Updating|\w+\("}


def masked(text):
    return re.sub("__omp_offloading_[0-9a-f]+_[0-9a-f]+", "", re.sub("0x[0-9a-f]{16}", "@", text))


def lines_of(text):
    return [line.rstrip() for line in masked(text).replace(PREFIX, "").splitlines()]


def settings(**variables):
    return {**os.environ, **{f"LIBOMPTARGET_{name}": str(value) for name, value in variables.items()}}


def tour(*flags):
    return linked(compiled("info_lines.c", *flags))


def case(name, *options, flags=(), cwd=None, extra=None, **variables):
    program = linked(compiled("info_cases.c", "-g", "-fopenmp-version=51", *flags))
    return lighter("run", *options, "--", program, name, cwd=cwd, env={**settings(**variables), **(extra or {})})


class Lines(Case):
    expected = (SOURCES / "info_lines.txt").read_text().splitlines()

    def lines(self, flags, *options):
        done = lighter("run", *options, "--", tour("-g"), env=settings(INFO=flags))
        self.assertEqual((done.returncode, done.stdout), (0, ""), done.stderr)
        return lines_of(done.stderr)

    @unittest.skipUnless(DEFAULT == 22, "the items differ between compilers")
    def test_all_lines_are_as_expected(self):
        self.assertEqual(self.lines(-1), self.expected)

    def test_an_isolated_device_gives_the_same_lines(self):
        self.assertEqual(self.lines(" 0X7f ", "--isolated"), self.lines(-1))

    @plain_build_only
    def test_llvm_prints_the_same(self):
        done = run(tour("-g"), env={**settings(INFO=-1), "LD_LIBRARY_PATH": need_llvm_22s_runtime()})
        of_first_device = [line for line in lines_of(done.stderr) if not re.match("omptarget device [1-9]", line)]
        self.assertEqual(of_first_device, self.expected)

    def test_each_bit_selects_its_lines(self):
        everything = self.lines(-1)
        for bit, start in BITS.items():
            wanted = [line for line in everything if re.match(f'(".*info: )?({start})', line)]
            self.assertTrue(wanted)
            self.assertEqual(self.lines(bit), wanted)

    def test_without_debug_information_only_globals_have_names(self):
        lines = lines_of(lighter("run", "--", tour(), env=settings(INFO=0x21)).stderr)
        self.assertEqual(lines[:2], ["Entering OpenMP data region with being_mapper at unknown:0:0 with 1 arguments:",
                                     "to(unknown)[40]"])
        self.assertEqual(set(re.findall(r"Name=(\w+)", "\n".join(lines))), {"unknown", "table"})

    def test_a_copy_into_a_global_has_its_name(self):
        program = build("globals", *SANITIZER, CPU, "-g", written("globals.c", b"""
            char *cursor;
            struct { long size; char *data; } buffer;
            #pragma omp declare target(cursor, buffer)
            int main(void) {
              static char text[100], more[100];
              cursor = text, buffer.data = more;
            #pragma omp target enter data map(to : cursor[0:100])
            #pragma omp target enter data map(to : buffer.data[0:100])
            }"""))
        for options in ([], ["--isolated"]):
            text = lighter("run", *options, "--", program, env=settings(INFO=32)).stderr
            self.assertEqual(re.findall(r"Size=8, Name=(.*)", text), ["cursor", "buffer"], text)

    def test_a_bad_value_gets_one_warning(self):
        for value in ("all", "1 2", "0x", "4294967296"):
            done = case("work", INFO=value)
            self.assertEqual(done.returncode, 0)
            self.assertRegex(done.stderr, f"^lighter: warning: LIBOMPTARGET_INFO: '{value}' is not[^\n]*\n$")

    def test_the_program_can_switch_them(self):
        for variables in ({}, {"INFO": 0}, {"INFO": -1}):
            self.assertEqual(lines_of(case("switch", **variables).stderr), [
                "Copying data from host to device, HstPtr=@, TgtPtr=@, Size=16, Name=first",
                "Removing map entry with HstPtrBegin=@, TgtPtrBegin=@, Size=16, Name=first"])
        self.assertEqual(lines_of(case("late").stderr),
                         ["Removing map entry with HstPtrBegin=@, TgtPtrBegin=@, Size=32, Name=second"])

    def test_a_dump_needs_no_bit_and_stays_off_stdout(self):
        done = case("dump", "--cpu-devices", "2", flags=("-DDUMPS",))
        self.assertEqual((lines_of(done.stderr), done.stdout), ([
            "OpenMP Host-Device pointer mappings after block at libomptarget:0:0:",
            "Host Ptr           Target Ptr         Size (B) DynRefCount HoldRefCount Declaration",
            "@ @ 32       1           0            second at info_cases.c:12:22",
            "omptarget device 1 info: OpenMP Host-Device pointer mappings table empty"], "before\nafter\n"))

    def test_a_failed_construct_shows_the_table(self):
        lines = lines_of(case("fail", INFO=4).stderr)
        self.assertEqual((len(lines), lines[4:6]), (7, lines[1:3]))
        self.assertRegex(lines[6], "^lighter: error: .*'second'")

    @unittest.skipIf(DEFAULT < 22, "this clang drops the stride")
    def test_routines_and_strides_list_their_copies(self):
        text = case("copies", INFO=0x20).stderr
        self.assertEqual(re.findall(r"device (\d) info: Copying data from (\w+).*Size=(\d+)", text),
                         [("0", "host", "16"), ("1", "device", "12")] + [("0", "host", "4")] * 3)
        rows = [int(address, 16) for address in re.findall(r"HstPtr=(\w+)", text)[1:]]
        self.assertEqual([row - rows[0] for row in rows], [0, 8, 16])

    def test_zero_copy_says_so(self):
        self.assertEqual(lines_of(case("work", "--zero-copy", INFO=0x28).stderr),
                         ["Return HstPtrBegin @ Size=16 for unified shared memory"])

    def test_threads_write_whole_lines(self):
        lines = case("overlap", INFO=-1).stderr.splitlines()
        self.assertEqual({line.count(" info: ") for line in lines}, {1})
        self.assertEqual(sum("Launching" in line for line in lines), 60)
        self.assertEqual(sum("Creating" in line for line in lines), sum("Removing" in line for line in lines))

    def test_a_file_s_name_cannot_steer_the_terminal(self):
        self.assertIn('kernel at <"?\\>.c:7:1 with', case("odd", INFO=1).stderr)


class Traces(Case):
    def slices(self, trace):
        """By the names of their tracks, on which they must not overlap."""
        names = {event["tid"]: event["args"]["name"] for event in trace["traceEvents"]
                 if event["name"] == "thread_name"}
        tracks, ends = defaultdict(list), Counter()
        for event in trace["traceEvents"]:
            if event["ph"] == "X":
                self.assertGreaterEqual(round(event["ts"] * 1000), ends[event["tid"]])
                ends[event["tid"]] = round((event["ts"] + event["dur"]) * 1000)
                tracks[names[event["tid"]]].append(event)
        return tracks

    def trace(self, name, **variables):
        path = self.scratch() / "t.json"
        case(name, PROFILE=path, **variables)
        return json.loads(path.read_text())

    def test_a_construct_and_its_work_are_on_their_tracks(self):
        trace = self.trace("odd")
        tracks = self.slices(trace)
        work = tracks.pop("device 0 (cpu)")
        self.assertEqual([event["cat"] for event in work], ["allocate", "copy in", "kernel", "copy out", "free"])
        self.assertEqual([work[1]["args"][key] for key in ("file", "line", "bytes")], ['dir/<"\t\\>.c', 7, 8])
        self.assertRegex(work[1]["args"]["variable"], r'^first\[0:sizeof ?\("\\\\"\)\]$')
        self.assertEqual([event["cat"] for event in tracks[f"host thread {work[0]['pid']}"]], ["target"])
        self.assertEqual([event["args"]["bytes"] for event in trace["traceEvents"] if event["ph"] == "C"], [8, 0])

    def test_threads_get_tracks_and_no_work_overlaps_on_one(self):
        tracks = self.slices(self.trace("overlap"))
        self.assertEqual([len(events) for name, events in tracks.items() if name.startswith("host")], [20] * 3)
        self.assertEqual(sum(event["cat"] == "kernel" for events in tracks.values() for event in events), 60)

    def test_granularity_leaves_out_short_events(self):
        kept = [event for events in self.slices(self.trace("wait", PROFILE_GRANULARITY=50000)).values()
                for event in events]
        self.assertLessEqual({"target", "kernel"}, {event["cat"] for event in kept})
        self.assertGreaterEqual(min(event["dur"] for event in kept), 50000)

    def test_a_failed_construct_leaves_a_trace(self):
        self.assertEqual(len(self.slices(self.trace("fail"))["device 0 (cpu)"]), 2)

    def test_children_and_ranks_get_files_in_the_first_folder(self):
        for extra, stem in (({}, "t"), ({"PMI_RANK": "3"}, "t.rank3")):
            folder = self.scratch()
            child = case("fork", cwd=folder, extra=extra, PROFILE="t.json").stdout
            self.assertEqual({path.name for path in folder.iterdir()}, {f"{stem}.json", f"{stem}.{child}.json"})

    def test_a_file_that_cannot_be_written_gets_one_warning(self):
        for path in (self.scratch() / "missing/t.json", "/dev/full"):
            done = case("work", PROFILE=path)
            self.assertEqual(done.returncode, 0)
            self.assertRegex(done.stderr, "^lighter: warning: LIBOMPTARGET_PROFILE: cannot write [^\n]*\n$")

    def test_a_damaged_profile_gives_a_sound_trace(self):
        trace = json.loads(run(BUILD / "tests/observe/scribbled_trace").stdout)
        tracks = self.slices(trace)
        self.assertEqual({name: [event["name"] for event in events] for name, events in tracks.items()}, {
            "host thread 3": ["routine"], "device 0 ()": ['copy in v<int>["a"]\ufffd\n'],
            "device 0 (), lane 2": ["kernel"]})
        self.assertEqual(tracks["device 0 ()"][0]["args"]["waste"], "round-trip")
        self.assertEqual(trace["otherData"]["dropped_events"], 9)
        self.assertIn("9 events are missing", trace["traceEvents"][-1]["name"])


@unittest.skipUnless(Machine("hsa").is_built(), "needs clang 19 and its runtime for GPUs")
class Gpus(Case):
    """What these test is in the layer that all GPUs share."""

    machine = Machine("hsa", {"STAND_IN_HSA": "gfx942", "STAND_IN_CUDA": "", "HSA_XNACK": "0"})

    def test_a_launch_s_line_has_the_grid_that_the_variables_shape(self):
        done = self.machine.case("loops_of_every_length_are_covered", LIBOMPTARGET_INFO="16",
                                 LIBOMPTARGET_MIN_THREADS_FOR_LOW_TRIP_COUNT="128",
                                 LIBOMPTARGET_REUSE_BLOCKS_FOR_HIGH_TRIP_COUNT="false")
        said = re.findall(r"with \[(\d+),1,1\] blocks and \[(\d+),1,1\] threads in SPMD mode", done.stderr)
        grids = [(launch["teams"][0], launch["threads"][0]) for launch in done.events("launch")
                 if "every_length" in launch["kernel"]]
        self.assertEqual([(int(teams), int(threads)) for teams, threads in said], grids)
        self.assertEqual((grids[3], grids[-1]), ((8, 128), (1954, 256)))

    def test_a_threshold_of_zero_turns_pooling_off(self):
        def allocations(**variables):
            return self.machine.scenario("transient", 50, **variables).calls()["hsa_amd_memory_pool_allocate"]

        off = {"LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD": "0"}
        self.assertGreaterEqual(allocations(**off), 50)
        self.assertLess(allocations(**off, LIGHTER_POOL_LIMIT="64M"), 50)


if __name__ == "__main__":
    unittest.main()
