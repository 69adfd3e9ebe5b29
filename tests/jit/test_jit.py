"""Bitcode images on CPU devices: compiling, choosing, the cache, and specialized kernels."""

import functools
import os
import re
import resource
import shutil
import subprocess
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

from builds import (CPU, DEFAULT, SANITIZER, SOURCES, build, check, for_each_version, fresh, images_of, need, program,
                    written)
from support import ENDLESS_STDIN, LIGHTER, TESTS, Case, lighter, plain_build_only, run

SUM = "level 1, sum 12\n"
OPEN_ENDED = ("-Xoffload-linker", "-z", "-Xoffload-linker", "undefs")
COMPILED, FOUND = r"lighter: jit: compiled an image for \S+ in \d+ ms\n", r"lighter: jit: found an image for \S+ in the cache\n"


@functools.lru_cache(None)
def bitcode(source, *flags, version=DEFAULT, name="app"):
    if version < 16:
        raise unittest.SkipTest(f"clang {version} cannot embed bitcode")
    linker = ["-Wl,--device-compiler=-fuse-ld=lld"] if version >= 20 else []
    language = ["--driver-mode=g++", "-std=c++17"] if str(source).endswith(".cpp") else []
    return build(name, *SANITIZER, *language, CPU, "-O2", "-fopenmp-target-jit", *linker, source, *flags, "-lm", version=version)


def summing(*flags, **options):
    return bitcode(SOURCES / "sum.c", *flags, **options)


def hot(*flags, **options):
    return bitcode(TESTS / "jit/hot.c", *flags, **options)


def stand_in_for_llvm(name, body):
    library = fresh(name)
    check("cc", "-shared", "-fPIC", "-xc", "-", "-o", library,
          input=f"#include <stdio.h>\n#include <stdlib.h>\n__attribute__((constructor)) void start(void) {{ {body} }}")
    return str(library)


class Jit(Case):
    def setUp(self):
        self.cache = self.scratch() / "lighter"
        # LeakSanitizer misreads MPI's memory, and the checker's view of malloc.
        self.environment = {**os.environ, "XDG_CACHE_HOME": str(self.cache.parent), "OMP_TARGET_OFFLOAD": "mandatory",
                            "LIGHTER_CPU_DEVICES": "2", "UCX_MEM_EVENTS": "no"}
        self.unchecked = {"ASAN_OPTIONS": "detect_leaks=0"}

    def start(self, *command, flags=(), limit=None, **settings):
        return lighter("run", *flags, "--", *command, env={**self.environment, **settings}, stdin=subprocess.DEVNULL,
                       preexec_fn=limit)

    def assert_sums(self, says, *flags, app=None, **options):
        done = self.start(app or summing(), flags=["--jit-verbose", *flags], **options)
        self.assertEqual((done.returncode, done.stdout), (0, SUM), done.stderr)
        self.assertRegex(done.stderr, f"^{says}$")

    def assert_right_everywhere(self, app, output=""):
        environment = {**self.environment, **self.unchecked}
        for flags in ([], ["--isolated"]):
            with self.subTest(flags):
                self.assert_result(self.start(app, flags=flags), 0, output)
        with self.subTest("checked"):
            done = lighter("check", "--", app, env=environment)
            self.assertEqual((done.returncode, done.stdout), (0, output), done.stderr)
        with self.subTest("in a cluster"):
            self.assert_result(run(need("mpirun.mpich"), "-n", "3", LIGHTER, "run", "--cluster", "--", app, env=environment,
                                   stdin=ENDLESS_STDIN), 0, output)


class Compiling(Jit):
    def test_it_runs_on_every_kind_of_cpu_device(self):
        self.assert_right_everywhere(summing(), SUM)

    def test_older_clangs(self):
        for_each_version(self, lambda version: self.assert_result(self.start(summing(version=version)), 0, SUM), (16, 19))

    def test_libraries_share_variables_and_run_their_constructors(self):
        source = SOURCES / "linking/variables.cpp"
        self.assert_right_everywhere(bitcode(source, bitcode(source, "-shared", "-DLIBRARY", name="libpart.so")))

    def test_a_library_calls_the_program_which_is_compiled_later_but_never_its_host_code(self):
        source = SOURCES / "linking/constructors.cpp"
        library = bitcode(source, "-shared", "-DLIBRARY", *OPEN_ENDED, name="libpart.so")
        self.assert_refused(self.start(bitcode(source, library)), "where_program_runs.* whose bitcode lacks that.*used")
        keeping = written("keep.h", b"__attribute__((used)) int where_program_runs() noexcept;")
        app = bitcode(source, library, "-include", keeping)
        for flags in ([], ["--isolated"]):
            self.assert_result(self.start(app, flags=flags), 0, "")

    def test_a_kernel_calls_an_ordinary_library_that_the_program_finds_by_its_run_path(self):
        library = fresh("libplain.so")
        check("cc", "-shared", "-fPIC", "-Wl,-soname,libplain.so", "-xc", "-", "-o", library, input="int twice(int x) { return 2 * x; }")
        source = written("plain.c", b"int twice(int);\nint main(void) {\nint x = 4;\n#pragma omp target map(x)\nx = twice(x);\nreturn x - 8; }")
        self.assert_right_everywhere(bitcode(source, library, f"-Wl,-rpath,{library.parent}"))

    def test_vectorized_loops_are_widened_and_stay_right(self):
        before, after = fresh("before.ll"), fresh("after.ll")
        self.assert_result(self.start(bitcode(TESTS / "jit/loops.c"), LIBOMPTARGET_JIT_PRE_OPT_IR_MODULE=str(before),
                                      LIBOMPTARGET_JIT_POST_OPT_IR_MODULE=str(after)), 0, "device\n")
        if not re.search("x86-64-v[34]", before.read_text()):
            self.skipTest("the processor has no AVX2")
        self.assertNotRegex(before.read_text(), "<[48] x double>")
        self.assertRegex(after.read_text(), "<[48] x double>")

    @plain_build_only
    def test_the_instructions_are_those_of_the_device_not_of_the_compilers_process(self):
        done = self.start(need("valgrind"), "-q", "--tool=none", bitcode(TESTS / "jit/loops.c"))
        self.assert_result(done, 0, "device\n")

    def test_a_checked_kernel_has_its_source_lines(self):
        source = TESTS.parent / "examples/bugs/out-of-bounds.c"
        line = next(n for n, text in enumerate(source.read_text().splitlines(), 1) if "omp target" in text)
        done = lighter("check", "--", bitcode(source, "-g"), env={**self.environment, **self.unchecked})
        self.assertRegex(done.stderr, rf"out-of-bounds.c:({line + 1}|{line + 2})\b")

    def test_a_loops_body_is_inlined_with_its_debug_information(self):
        source = written("body.c", b"""
            #pragma omp begin declare target
            void __kmpc_for_static_loop_4(void *, void (*)(int, void *), void *, int, int, int, char);
            static void body(int i, void *sum) { *(int *)sum += i; }
            #pragma omp end declare target
            int main(void) {
              int sum = 0;
            #pragma omp target map(sum)
              __kmpc_for_static_loop_4(0, body, &sum, 5, 1, 0, 0);
              return sum - 10;
            }""")
        self.assert_result(self.start(bitcode(source, "-g")), 0, "")

    def test_the_program_sees_no_child(self):
        self.assert_result(self.start(hot(), "divide", "children"), 0, "")

    def test_closed_standard_descriptors(self):
        self.assert_result(self.start("sh", "-c", '"$0" <&- 2>&-', summing()), 0, SUM)

    @plain_build_only
    def test_a_native_program_loads_nothing_of_it(self):
        loaded = lambda app: "lighter-jit" in self.start(app, LD_DEBUG="files").stderr
        self.assertEqual((loaded(program()), loaded(summing())), (False, True))

    def test_a_crash_of_the_compiler_is_a_message(self):
        crashing = stand_in_for_llvm("libLLVM.so.99.1", 'fputs("last\\nwords\\n", stderr); abort();')
        self.assert_refused(self.start(summing(), LIGHTER_JIT_LLVM=crashing),
                            r"cannot be compiled for x86-64\S*: the compiler crashed \(Aborted\): last words")

    def test_damaged_bitcode_is_a_message(self):
        whole, image = summing().read_bytes(), images_of(summing())[0].read_bytes()
        damaged = written("app", whole.replace(image, image[:100] + bytes(200) + image[300:]))
        damaged.chmod(0o700)
        self.assert_refused(self.start(damaged), "cannot be compiled")

    def test_without_llvm_the_message_names_the_package_and_the_host_serves(self):
        advice = f"takes LLVM {DEFAULT} or newer.*install the package libllvm{DEFAULT}"
        for llvm in (str(self.scratch()), stand_in_for_llvm("libLLVM-15.so.1", "abort();")):
            self.assert_refused(self.start(summing(), LIGHTER_JIT_LLVM=llvm), advice)
            self.assertRegex(lighter("inspect", "--jit-llvm", llvm, summing()).stdout, f"no image: .*{advice}")
        app = bitcode(TESTS / "jit/loops.c")
        done = self.start(app, LIGHTER_JIT_LLVM=llvm, OMP_TARGET_OFFLOAD="default")
        self.assertEqual((done.returncode, done.stdout), (0, "host\n"))
        self.assertRegex(done.stderr, f"^lighter: warning: target regions run on the host: .*{advice}.*\n$")

    def test_llvms_variables(self):
        module, skipped = fresh("module.ll"), fresh("skipped.ll")
        self.assert_sums(COMPILED, LIBOMPTARGET_JIT_OPT_LEVEL="0")
        self.assert_sums(COMPILED, LIBOMPTARGET_JIT_PRE_OPT_IR_MODULE=str(module), LIBOMPTARGET_JIT_SKIP_OPT="true",
                         LIBOMPTARGET_JIT_POST_OPT_IR_MODULE=str(skipped))
        self.assertEqual(module.read_text(), skipped.read_text())
        module.write_text(module.read_text().replace("store i32 1,", "store i32 7,"))
        self.assert_result(self.start(summing(), LIBOMPTARGET_JIT_REPLACEMENT_MODULE=str(module)), 0, "level 7, sum 12\n")
        for flag in ("-c", "-shared"):
            replacement = build("replacement", flag, "-Wno-override-module", module)
            self.assert_result(self.start(summing(), LIBOMPTARGET_JIT_REPLACEMENT_OBJECT=str(replacement)), 0, "level 7, sum 12\n")
        self.assert_refused(self.start(summing(), LIBOMPTARGET_JIT_REPLACEMENT_MODULE="/absent.ll"), "cannot read /absent.ll")
        self.assert_refused(self.start(summing(), LIBOMPTARGET_JIT_REPLACEMENT_OBJECT=str(module)), "the result cannot be used")


class Choosing(Jit):
    def test_a_native_image_wins_unless_bitcode_is_preferred(self):
        unit = build("unit.o", "-c", CPU, SOURCES / "sum.c")
        native, embedded = images_of(program())[0], images_of(summing())[0]
        wrapped = fresh("images.o")
        self.assert_result(lighter("wrap", "-o", wrapped, embedded, native), 0, "")
        app = build("app", *SANITIZER, unit, wrapped, "-lomptarget")
        self.assert_sums("", app=app)
        self.assert_sums(COMPILED, "--prefer-bitcode", app=app)
        self.assert_sums("", "--prefer-bitcode", app=app, LIGHTER_JIT_LLVM=str(self.scratch()))
        self.assertRegex(lighter("inspect", app).stdout, r"\): image \d .*comes before the bitcode unless LIGHTER_PREFER_BITCODE")
        self.assertRegex(lighter("inspect", "--prefer-bitcode", app).stdout, r"\): image \d .*compiled at run time by /\S+libLLVM")


class Cache(Jit):
    def test_it_is_private_and_keyed_by_code_and_options(self):
        self.assert_sums(COMPILED)
        self.assert_sums(FOUND)
        self.assertEqual({path.stat().st_mode & 0o777 for path in (self.cache, *self.cache.iterdir())}, {0o700, 0o600})
        self.assert_sums(COMPILED, LIBOMPTARGET_JIT_OPT_LEVEL="1")
        self.assert_sums(COMPILED, app=summing("-DLENGTH=5"))

    def test_another_compiler_does_not_get_the_entry_and_a_hit_does_not_load_it(self):
        real = re.search(r"by (/\S+)", lighter("inspect", summing()).stdout)[1]
        mark, library = fresh("loaded"), fresh("libLLVM.so.99.1")
        check("cc", "-shared", "-fPIC", "-xc", "-", "-xnone", "-Wl,--no-as-needed", real, "-o", library,
              input=f'#include <stdio.h>\n__attribute__((constructor)) void start(void) {{ fopen("{mark}", "w"); }}')
        self.assert_sums(COMPILED)
        self.assert_sums(COMPILED, LIGHTER_JIT_LLVM=str(library))
        mark.unlink()
        self.assert_sums(FOUND, LIGHTER_JIT_LLVM=str(library))
        self.assertFalse(mark.exists())

    def test_a_damaged_entry_is_compiled_again(self):
        self.assert_sums(COMPILED)
        entry, = self.cache.iterdir()
        whole = entry.read_bytes()
        for damaged in (b"", whole[:-1], b"x" + whole[1:], whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:]):
            entry.write_bytes(damaged)
            self.assert_sums(COMPILED)
        self.assert_sums(FOUND)

    def test_what_others_could_have_written_is_not_used(self):
        self.assert_sums(COMPILED)
        next(self.cache.iterdir()).chmod(0o666)
        self.assert_sums(COMPILED)
        self.cache.chmod(0o777)
        self.assert_sums(COMPILED)

    def test_a_folder_that_cannot_be_written_costs_only_time(self):
        self.assert_sums(COMPILED, XDG_CACHE_HOME=str(written("file", b"")))
        self.assert_sums(COMPILED, XDG_CACHE_HOME="/proc")
        self.assert_sums(COMPILED, "--jit-cache=0")
        self.assertFalse(self.cache.exists())

    def test_an_entry_that_does_not_fit_leaves_nothing(self):
        self.assert_sums(COMPILED)
        size = next(self.cache.iterdir()).stat().st_size - 1  # room for the image, but not for the entry
        shutil.rmtree(self.cache)
        self.assert_sums(COMPILED, limit=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))
        self.assertEqual([*self.cache.iterdir()], [])

    def test_what_was_unused_for_longest_goes(self):
        self.assert_sums(COMPILED)
        limit = f"--jit-cache={next(self.cache.iterdir()).stat().st_size * 5 // 2}"
        for level, says in ("2", COMPILED), ("3", FOUND), ("1", COMPILED), ("3", FOUND), ("2", COMPILED):
            self.assert_sums(says, limit, LIBOMPTARGET_JIT_OPT_LEVEL=level)
        self.assertEqual(len([*self.cache.iterdir()]), 2)

    def test_one_of_a_hundred_ranks_compiles(self):
        app = summing()
        with ThreadPoolExecutor(100) as pool:
            ranks = [*pool.map(lambda _: self.start(app, flags=["--jit-verbose"]), range(100))]
        self.assertEqual({(done.returncode, done.stdout) for done in ranks}, {(0, SUM)})
        self.assertEqual(sum("compiled" in done.stderr for done in ranks), 1)
        self.assertEqual(len([*self.cache.iterdir()]), 1)


class Variants(Jit):
    """Whether a variant is kept depends on timing, but each is tried, and every result is checked."""

    def until(self, verdicts, *command, flags=()):
        """What the program says, which runs until that many variants have been judged."""
        with subprocess.Popen([LIGHTER, "run", "--jit-verbose", *flags, "--", *command], env=self.environment, text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            watchdog = threading.Timer(60, process.kill)
            watchdog.start()
            said = ""
            for line in process.stdout:
                said += line
                if len(self.judged(said)) >= verdicts:
                    process.stdin.close()
            watchdog.cancel()
        self.assertEqual(process.returncode, 0, said)
        self.assertGreaterEqual(len(self.judged(said)), verdicts, said)
        return said

    @staticmethod
    def judged(said):
        return re.findall(r"jit: (kept|dropped) \S+ for (\S+): (\d+) ns against (\d+)", said)

    def test_steady_values_get_variants_that_share_the_variables(self):
        judged = self.judged(self.until(2, hot(), "divide"))
        self.assertEqual({re.sub(r"\d+=", "", values) for _, values, _, _ in judged}, {"4", "8"})
        for verdict, _, own, rival in judged:
            self.assertEqual(verdict == "kept", int(own) * 100 <= int(rival) * 95)
        self.assertNotIn("compiled", self.until(2, hot(), "divide"))

    def test_the_values_reach_the_innermost_region(self):
        module = fresh("variant.ll")
        self.assert_result(self.start(hot(), "divide", LIBOMPTARGET_JIT_POST_OPT_IR_MODULE=str(module)), 0, "")
        self.assertRegex(module.read_text(), r"[su]rem i32 %\S+, %")
        kernel, values = re.search(r"jit: \w+ (\S+) for (\S+):", self.until(1, hot(), "divide")).groups()
        llvm = re.search(r"by (/\S+)", lighter("inspect", hot()).stdout)[1]
        check(LIGHTER.parent.parent / "lib/lighter/lighter-jit", "--llvm", llvm, "--target=x86-64", "--kernel", kernel,
              "--values", values, "--after", module, images_of(hot())[0], fresh("variant.so"))
        self.assertNotRegex(module.read_text(), r"[su]rem i32 %\S+, %")

    def test_no_bit_of_a_result_changes(self):
        self.until(2, hot(), "filter")

    def test_a_kernel_that_may_round_differently_is_left_alone_by_default(self):
        def offered(*flags):
            shutil.rmtree(self.cache, ignore_errors=True)
            self.assert_result(self.start(hot(), "divide", flags=flags), 0, "")
            entries = b"".join(path.read_bytes() for path in self.cache.iterdir())
            return set(re.findall(rb"_([a-z]+)_l\d+\.scalars", entries))
        self.assertEqual(offered(), {b"divide", b"filter"})
        self.assertEqual(offered("--jit-inexact"), {b"divide", b"filter", b"reassociate"})
        self.assertEqual(offered("--jit-variants=0"), set())

    def test_their_number_is_bounded(self):
        self.until(2, hot(), "divide")
        self.assertEqual(self.until(1, hot(), "divide", flags=["--jit-variants=1"]).count("jit: found __omp"), 1)

    def test_forks_and_hard_pauses(self):
        # libomp abandons its own memory in a forked child.
        self.until(2, "env", "ASAN_OPTIONS=detect_leaks=0", hot(), "divide", "fork")
        shutil.rmtree(self.cache)
        self.until(2, hot(), "divide", "pause")

    def test_a_library_may_be_closed_at_any_time(self):
        opener = build("opener", *SANITIZER, TESTS / "jit/opener.c")
        self.until(2, opener, hot("-shared", name="hot.so"))


if __name__ == "__main__":
    unittest.main()
