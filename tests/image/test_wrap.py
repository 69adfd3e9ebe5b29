"""lighter wrap"""

import functools
import itertools
import json
import os
import re
import resource
import shutil
import unittest
from pathlib import Path

from builds import (CPU, DEFAULT, MARCH_V3, NOTE_V3, PTX, SANITIZER, SOURCES, build, check, clang, compiled, container, descriptors,
                    for_each_version, fresh, gpu_program, images_of, linked, linker, need, need_llvm_22s_runtime,
                    patched, program, program_v3, written)
from support import LIGHTER, TESTS, Case, instructions, lighter, plain_build_only, run

X86 = "x86_64-pc-linux-gnu"
ON_DEVICE = "level 1, sum 12\n"
MANDATORY = {**os.environ, "OMP_TARGET_OFFLOAD": "mandatory"}


def wrap(*inputs, **options):
    return lighter("wrap", *inputs, **options)


def wrapped(*inputs):
    output = fresh("wrapped.o")
    done = wrap(*inputs, "-o", output)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", ""), done.stderr
    return output


def link(*arguments, version=DEFAULT, name="app"):
    return build(name, *SANITIZER, *arguments, "-lomptarget", "-Wl,--fatal-warnings,-z,text", version=version)


def offload(app):
    return lighter("run", "--", app, env=MANDATORY)


def baseline():
    return images_of(program())[0]


def faster():
    return images_of(program_v3(*NOTE_V3))[0]


def key_of(file):
    return re.search(r"COMDAT group .* \[(.*)\] contains", check("readelf", "-gW", file)).group(1)


@functools.lru_cache(None)
def part(name):
    """An object that defines the function `name` in a source file of its own, and its wrapped image."""
    unit = compiled(shutil.copy(SOURCES / "sum.c", fresh("part.c")), f"-DNAME={name}")
    return unit, wrapped(*images_of(linked(unit, "-shared")))


def caller(*names):
    text = "".join(f"int {name}(void);" for name in names) + "int main(void) {" + "".join(f"{name}();" for name in names) + "}"
    return written("main.c", text.encode())


def spied(*objects):
    app = fresh("spied")
    check("cc", "-o", app, SOURCES / "spy.c", *objects)
    return [line for line in check(app).splitlines() if not line.startswith("level")]


class RoundTrip(Case):
    def test_the_faster_image_is_chosen(self):
        app = link(compiled(), wrapped(baseline(), faster()))
        self.assert_result(lighter("inspect", "--select", "x86-64-v2", app), 0, "x86-64\n")
        self.assert_result(lighter("inspect", "--select", "x86-64-v4", app), 0, "x86-64-v3\n")
        local = [device for device in json.loads(lighter("devices", "--json").stdout)["devices"] if device["kind"] == "cpu"]
        if local[0]["target"] < "x86-64-v3":
            self.skipTest("this processor is below x86-64-v3")
        self.assert_result(offload(app), 0, "level 3, sum 12\n")

    @plain_build_only
    def test_llvms_runtime_runs_the_most_portable_image(self):
        llvm = need_llvm_22s_runtime()
        for unit, images, output in (
            (compiled(), (faster(), baseline()), ON_DEVICE),
            (globals_unit(22), images_of(linked(globals_unit(22), "-lstdc++")), "10 2 40 12 5 20\n"),
            (globals_unit(22, "-DSHARED"), images_of(linked(globals_unit(22, "-DSHARED"), "-lstdc++")), "100 2 40 0 6 200\n"),
        ):
            self.assert_result(run(link(unit, wrapped(*images)), env={**MANDATORY, "LD_LIBRARY_PATH": llvm}), 0, output)

    def test_two_sets_in_programs_and_libraries_with_each_linker(self):
        objects = (*part("first"), *part("second"))
        for name, flag in itertools.product(("bfd", "lld"), ("-pie", "-no-pie", "-shared")):
            with self.subTest(linker=name, kind=flag):
                main = [] if flag == "-shared" else [caller("first", "second")]
                file = link(*main, *objects, linker(name), flag, "-Wl,--gc-sections")
                self.assertNotRegex(check("readelf", "-lW", file), "GNU_STACK.*RWE")
                self.assertEqual([found["wrap_format"] for found in descriptors(file)], [1, 1])
                self.assert_result(offload(file if main else link(caller("first", "second"), file)), 0, ON_DEVICE * 2)

    def test_beside_clangs_own_descriptor(self):
        unit, images = part("first")
        host_only = fresh("host.o")
        check("objcopy", "-R", ".llvm.offloading", unit, host_only)
        library = link("-shared", host_only, images, name="libfirst.so")
        app = link(CPU, caller("first", "second"), part("second")[0], library)
        self.assertEqual([found["wrap_format"] for found in descriptors(app)], [None, 1])
        self.assert_result(offload(app), 0, ON_DEVICE * 2)

    def test_an_object_of_the_first_format_is_still_read(self):
        found, = descriptors(TESTS / "fixtures/format1.o")
        self.assertEqual((found["wrap_format"], [(image["target"], image["globals"]) for image in found["images"]]),
                         (1, [("compute_80", [{"name": "table", "size": 24}])]))
        data = wrapped(baseline()).read_bytes()
        newer = written("newer.o", patched(data, data.index(b"LIGHTER\x01") + 8, "<I", 2))
        self.assert_refused(lighter("inspect", newer), "wrapped in format 2")


def globals_unit(version, *flags):
    return compiled("globals.cpp", *(["-fopenmp-version=51"] if version >= 18 else []), *flags, version=version)


class Entries(Case):
    def check_globals(self, flags, expected, versions=range(14, 24)):
        def test(version):
            unit = globals_unit(version, *flags)
            images = images_of(linked(unit, "-lstdc++", version=version))
            app = link(unit, wrapped(*images), "-Wl,--gc-sections", version=version)
            self.assert_result(offload(app), 0, expected.format(called if version >= 18 else 0))
            self.assertEqual(descriptors(app)[0]["requirements"], ["unified_shared_memory"] * ("-DSHARED" in flags))
        called = 2 * int(expected.split()[0])
        for_each_version(self, test, versions)

    def test_every_kind_from_every_clang(self):
        self.check_globals([], "10 2 40 12 5 {}\n")

    def test_unified_shared_memory_from_every_clang(self):
        self.check_globals(["-DSHARED"], "100 2 40 0 6 {}\n")

    def test_hidden_visibility(self):
        self.check_globals(["-DHIDDEN", "-fvisibility=hidden"], "1 2 40 12 5 {}\n", (14, 16, 19, 22))

    def test_cpu_and_gpu_images_of_one_source(self):
        def test(version):
            hiding = ["-DHIDDEN", "-fvisibility=hidden"] if version == 16 else []
            runtime = Path(os.environ.get("TOOLCHAINS", TESTS.parent / "build/toolchains")) / f"debian-{version}/usr/lib/llvm-{version}/lib"
            if not (runtime / "libomptarget-nvptx-sm_80.bc").exists():
                raise unittest.SkipTest(f"the device runtime of clang {version} is missing")
            need("ptxas")
            gpus = "sm_80,gfx90a" if version == 19 else "sm_80"
            flags = ["-nogpulib", "-lomptarget.devicertl", "-fopenmp-version=51"] if version == 19 else hiding
            app = build("gpu", *SANITIZER, "-O2", f"--offload-arch={gpus}", f"--libomptarget-nvptx-bc-path={runtime}",
                        f"-L{runtime}", "-foffload-lto", SOURCES / "globals.cpp", *flags, version=version)
            unit = globals_unit(version, *hiding)
            images = images_of(app) + images_of(linked(unit, "-lstdc++", version=version))
            mixed = link(unit, wrapped(*images), version=version)
            self.assertEqual(len({str((image["kernels"], image["globals"])) for image in descriptors(mixed)[0]["images"]}), 1)
            self.assert_result(lighter("run", "--devices=cpu", "--", mixed, env=MANDATORY), 0,
                               "1 2 40 12 5 0\n" if hiding else "10 2 40 12 5 20\n")
            gpu_only = descriptors(link(unit, wrapped(*images_of(app)), version=version))[0]
            self.assertEqual(gpu_only["images"], [image for image in descriptors(mixed)[0]["images"] if image["target"] != "x86-64"])
        for_each_version(self, test, (16, 19))

    def test_globals_that_only_one_side_registers(self):
        unit = compiled("inline.cpp", "-std=c++17", "-fopenmp-version=52", version=22)
        original = linked(unit, "-lstdc++", version=22)
        app = link(unit, wrapped(*images_of(original)), "-lstdc++", version=22)
        self.assertEqual(descriptors(app)[0]["images"], descriptors(original)[0]["images"])
        self.assert_result(offload(app), 0, "43\n")

    def test_a_library_does_not_take_another_ones_variable(self):
        def library(name, *flags):
            source = written("part.c", f"""#pragma omp declare target
                int count = {len(name)};
                #pragma omp end declare target
                __attribute__((visibility("default"))) int {name}(void) {{ int seen; count *= 10; {"" if flags else '_Pragma("omp target update to(count)")'}
                #pragma omp target map(from : seen)
                seen = count;
                return __builtin_printf("%d\\n", seen); }}""".encode())
            unit = compiled(source, *flags)
            return link("-shared", unit, wrapped(*images_of(linked(unit, "-shared"))), name=f"lib{name}.so")
        app = link(caller("bare", "private"), library("bare"), library("private", "-fvisibility=hidden"))
        self.assert_result(offload(app), 0, "40\n7\n")

    def test_a_host_that_does_not_match_fails_with_a_message(self):
        self.assertRegex(clang(part("first")[0], caller("first"), wrapped(baseline()), "-lomptarget", "-o", fresh("app")).stderr,
                         r"undefined .*\.__omp_offloading_\w+_main_l\d+")
        for host, image, cause in ((["-DLENGTH=8"], [], "main_terms does not match the wrapped images"),
                                   (["-DSHARED"], ["-DLENGTH=2"], "lacks .* main_terms_decl_tgt_ref_ptr"),
                                   ([], ["-DSHARED"], "main_terms")):
            done = offload(link(compiled("sum.c", *host), wrapped(*images_of(program(*image)))))
            self.assertEqual((done.returncode, done.stdout), (1, ""))
            self.assertRegex(done.stderr, f"lighter: error: .*{cause}")

    def test_images_of_another_calling_convention(self):
        old, new = (images_of(program(version=version))[0] for version in (16, 22))
        self.assert_refused(wrap(old, new, "-o", fresh("out.o")), "from clang 16 and .* from clang 22")
        done = clang(compiled(version=22), wrapped(old), "-lomptarget", "-o", fresh("app"), version=22)
        self.assertRegex(done.stderr, r"undefined .*\.omp_offloading\.entry\.")

    def test_static_variables_of_one_name_are_refused(self):
        text = b"#pragma omp declare target\nstatic int twin;\n#pragma omp end declare target\nvoid %s(void) {\n#pragma omp target\ntwin++;\n}"
        sources = [written("twin.c", text % name) for name in (b"one", b"two")]
        self.assert_refused(wrap(*images_of(build("twins.so", "-shared", CPU, *sources, version=14)), "-o", fresh("out.o")), "static twin")


class Registration(Case):
    def test_comes_between_the_requirements_and_the_users_constructors(self):
        unit = compiled(version=16)
        self.assertEqual(spied(wrapped(program(version=16)), unit),
                         ["requires", "register 1: kernel main_terms", "constructor", "destructor", "unregister 1"])

    def test_each_set_registers_its_own_entries_and_unregisters_in_reverse(self):
        self.assertEqual(spied(compiled(), wrapped(baseline(), faster()), *part("first")),
                         ["requires"] * 2 * (DEFAULT < 19) + ["register 2: kernel main_terms", "register 1: kernel first_terms",
                                                              "constructor", "destructor", "unregister 1", "unregister 2"])

    def test_the_requirements_come_from_a_program_or_from_the_host(self):
        app = program("-DSHARED", version=22)
        for source, known in ((app, ["unified_shared_memory"]), (images_of(app)[0], None)):
            self.assertEqual(descriptors(wrapped(source))[0]["requirements"], known)
            self.assertCountEqual(spied(compiled("sum.c", "-DSHARED", version=22), wrapped(source))[0].split()[2:],
                                  ["kernel", "main_terms_decl_tgt_ref_ptr", "requires=8"])

    def test_the_same_set_registers_once_and_another_one_too(self):
        sets = wrapped(baseline(), faster()), wrapped(program_v3(*NOTE_V3), program()), wrapped(baseline())
        for name in ("bfd", "lld"):
            with self.subTest(linker=name):
                need(f"ld.{name}")
                calls = spied(f"-fuse-ld={name}", compiled(), *sets)
                self.assertEqual([line[:10] for line in calls if line.startswith("register")], ["register 2", "register 1"])

    def test_the_output_depends_on_the_images_alone(self):
        images = images_of(gpu_program("sm_89,gfx942,sm_80,gfx9-4-generic"))
        first = wrapped(*images)
        self.assertRegex(key_of(first), r"\.amdgcn-amd-amdhsa\+nvptx64-nvidia-cuda\.[0-9a-f]{32}$")
        self.assertEqual([image["target"] for image in descriptors(first)[0]["images"]], ["gfx9-4-generic", "gfx942", "sm_80", "sm_89"])
        renamed = [written(f"z{number}", image.read_bytes()) for number, image in enumerate(reversed(images))]
        for inputs in (renamed, images + renamed, [first]):
            self.assertEqual(wrapped(*inputs).read_bytes(), first.read_bytes())
        changed = written("changed", images[0].read_bytes() + b"\0")
        self.assertNotEqual(key_of(wrapped(changed, *images[1:])), key_of(first))

    def test_all_that_is_loaded_is_in_the_group(self):
        sections = re.findall(r"\] (\S+) +\w+ +\w{16} \w+ \w+ \w+ +([A-Z]*)", check("readelf", "-SW", wrapped(baseline())))
        self.assertEqual([name for name, flags in sections if "A" in flags and "G" not in flags], [".note.gnu.property"])
        self.assertIn((".note.GNU-stack", ""), sections)


class Inputs(Case):
    def test_a_containers_level_is_kept(self):
        packed = written("packed", container((images_of(program_v3())[0].read_bytes(), X86, "x86-64-v3")))
        app = link(compiled(), wrapped(packed, baseline()))
        self.assertEqual([image["target"] for image in descriptors(app)[0]["images"]], ["x86-64", "x86-64-v3"])
        self.assertRegex(wrap(*images_of(packed), baseline(), "-o", fresh("out.o")).stderr, "warning: .* are both for x86-64")

    def test_what_cannot_be_wrapped_leaves_nothing(self):
        for inputs, cause in (
            ([baseline(), part("first")[1]], "entries differ: .* has the kernel"),
            ([baseline(), *images_of(program("-DEXTRA"))], "entries differ: .* has the global extra"),
            ([baseline(), *images_of(program("-DLENGTH=8"))], "entries differ: main_terms has 16 bytes .* and 32"),
            ([program("-DSHARED"), program()], "entries differ"),
            ([written("a.ptx", PTX), written("b.ptx", PTX.replace(b"_l3", b"_l4"))], "entries differ"),
            ([written("a.ptx", PTX[:PTX.index(b".visible")])], "no OpenMP kernels"),
            ([compiled()], "not linked yet"),
            ([baseline(), "/bin/sh"], "no device code"),
            ([written("cut", baseline().read_bytes()[:999])], "ends after 999 bytes"),
        ):
            with self.subTest(cause=cause):
                output = fresh("out.o")
                self.assert_refused(wrap(*inputs, "-o", output), cause)
                self.assertEqual(list(output.parent.iterdir()), [])

    def test_the_output_is_whole_or_unchanged_and_never_an_input(self):
        root = self.scratch()
        image = Path(shutil.copy(baseline(), root / "image"))
        (root / "alias").symlink_to(image)
        (root / "out.o").write_text("earlier")
        os.mkfifo(root / "pipe")
        for name, cause in (("image", "one of the inputs"), ("alias", "one of the inputs"), ("pipe", "not a regular file"),
                            ("absent/out.o", "No such file")):
            self.assert_refused(wrap(image, "-o", root / name), cause)
        small = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (1000, 1000))
        self.assert_refused(wrap(image, "-o", root / "out.o", preexec_fn=small), "File too large")
        self.assertEqual((sorted(os.listdir(root)), (root / "out.o").read_text(), image.read_bytes()),
                         (["alias", "image", "out.o", "pipe"], "earlier", baseline().read_bytes()))

    def test_mistakes_are_named(self):
        for arguments, cause in ((["-o", "a"], "no image"), (["a"], "no output"), (["a", "-o"], "needs a value"),
                                 (["a", "-o", "b", "--output=c"], "given twice"), (["-x"], "unknown option")):
            self.assert_refused(wrap(*arguments), cause, status=2)
        self.assertIn("-o OUT.o", wrap("--help").stdout)


def bitcode(text, *flags):
    """The device code of a C source, and its object for the host."""
    if DEFAULT < 16:
        raise unittest.SkipTest("clang 16 or later is missing")
    source = written("unit.c", text.encode())
    return build("unit.bc", "-c", CPU, "--offload-device-only", "-emit-llvm", *flags, source), build("unit.o", "-c", CPU, source)


class Bitcode(Case):
    LIBRARY = "#pragma omp declare target\nint base = 40;\nint plus(int n) { return base + n; }\n#pragma omp end declare target\n"
    MAIN = """int plus(int), printf(const char *, ...);
              #pragma omp declare target(plus)
              int main(void) {
                int result;
              #pragma omp target map(from: result)
                result = plus(2);
                printf("%d\\n", result);
              }"""

    def test_the_files_become_one_image(self):
        (library, library_object), (main, main_object) = bitcode(self.LIBRARY), bitcode(self.MAIN)
        output = wrapped(main, library, main)
        self.assertEqual(output.read_bytes(), wrapped(main, library).read_bytes())
        self.assertEqual(key_of(wrapped(output)), key_of(output))
        [image] = descriptors(output)[0]["images"]
        self.assertEqual((image["format"], len(image["kernels"])), ("bitcode", 1))
        done = lighter("run", "--", link(main_object, library_object, output),
                       env={**MANDATORY, "XDG_CACHE_HOME": str(self.scratch())})
        self.assert_result(done, 0, "42\n")

    def test_the_level_is_that_of_the_most_demanding_file(self):
        output = wrapped(bitcode(self.MAIN)[0], bitcode(self.LIBRARY, *MARCH_V3)[0])
        self.assert_result(lighter("inspect", "--select", "x86-64-v4", output), 0, "x86-64-v3\n")

    def test_what_does_not_belong_together_is_refused(self):
        library, output = bitcode(self.LIBRARY)[0], fresh("out.o")
        for other, cause in ((bitcode(self.LIBRARY)[0], "'(base|plus)'.*multiply defined"),
                             (build("host.bc", "-c", "-emit-llvm", SOURCES / "sum.c"), "not OpenMP device code"),
                             (written("cut.bc", library.read_bytes()[:200]), "cut.bc.*cannot read"),
                             (baseline(), "entries differ")):
            self.assert_refused(wrap(library, other, "-o", output), cause)
            self.assertFalse(output.exists())


class Scale(Case):
    def images(self, count):
        kernels = b"".join(b".weak .entry __omp_offloading_1_2_f%d_l3()\n" % number for number in range(count))
        return written("a.ptx", PTX + kernels), written("b.ptx", PTX.replace(b"sm_80", b"sm_90") + kernels)

    def library(self, count):
        output, library = wrapped(*self.images(count)), fresh("libmany.so")
        names = re.findall(r"\.\w*\.region_id", check("nm", "-u", output))
        check("cc", "-shared", output, written("ids.s", "".join(f".comm {name},1\n" for name in names).encode()), "-o", library)
        return library

    def test_fifty_thousand_kernels(self):
        self.assertEqual([len(image["kernels"]) for image in descriptors(self.library(50000))[0]["images"]], [50001] * 2)

    @plain_build_only
    def test_work_grows_with_their_number(self):
        self.assert_linear(lambda count: instructions(LIGHTER, "wrap", *self.images(count), "-o", fresh("many.o")), 5000)
        self.assert_linear(lambda count: instructions(LIGHTER, "inspect", "--json", self.library(count)), 5000)


if __name__ == "__main__":
    unittest.main(verbosity=2)
