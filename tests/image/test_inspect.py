"""lighter inspect"""

import json
import os
import re
import shutil
import struct
import unittest

from builds import (CPU, NOTE_V3, PTX, SOURCES, bsd_archive, build, check, compiled, container, descriptors,
                    for_each_version, fresh, gpu_program, host_library, images_of, linked, linker, need, patched,
                    program, program_v3, report, without_sections, written)
from support import LIGHTER, RUNTIME, Case, instructions, lighter, plain_build_only

X86 = "x86_64-pc-linux-gnu"
SHARED = ["unified_shared_memory"]
GPUS = "sm_80,sm_89,gfx942,gfx9-4-generic"


def inspect(*arguments, **options):
    return lighter("inspect", *arguments, **options)


def summary(file):
    """For each descriptor: the requirements, and each image's target, count of kernels and globals."""
    return [(found["requirements"],
             [(image["target"], len(image["kernels"]), {item["name"]: item["size"] for item in image["globals"]})
              for image in found["images"]]) for found in descriptors(file)]


PLAIN = [([], [("x86-64", 1, {"main_terms": 16})])]
SHARING = [(SHARED, [("x86-64", 1, {"main_terms_decl_tgt_ref_ptr": 8})])]


def stripped(file):
    copy = fresh(file.name)
    check("strip", "-o", copy, file)
    return copy


def library():
    return linked(compiled("sum.c", "-DNAME=first"), "-shared", name="libsum.so")


class Kinds(Case):
    def test_the_text_names_the_image_its_contents_and_the_choice(self):
        size = images_of(program())[0].stat().st_size
        done = inspect(program(), "--machine", "x86-64-v2,x86-64-v2,sm_90")
        self.assertRegex(done.stdout, rf"""^{program()}: executable
  descriptor 0
    requires: nothing
    image 0: x86-64 \({X86}\), elf, {size} bytes
      kernel __omp_offloading_\w+_main_l\d+
      global main_terms, 16 bytes
    devices 0-1 \(x86-64-v2\): image 0 \(x86-64\): it is for a lower x86-64 level
    device 2 \(sm_90\): no image: .* build it with --offload-arch=sm_90
$""")

    def test_the_json_has_a_version_and_a_choice_for_each_local_device(self):
        listing = report(program(), "--cpu-devices=3")
        self.assertEqual((listing["version"], listing["files"][0]["kind"]), (1, "executable"))
        local = json.loads(lighter("devices", "--json", "--cpu-devices=3").stdout)["devices"]
        self.assertEqual([(choice["device"], choice["target"], choice["image"])
                          for choice in listing["files"][0]["descriptors"][0]["choices"]],
                         [(device["number"], device["target"], 0 if device["kind"] == "cpu" else None) for device in local])

    def test_programs_and_objects_of_every_clang_stripped_or_not(self):
        def test(version):
            app = program("-DSHARED", version=version)
            for file in (compiled("sum.c", "-DSHARED", version=version), app, without_sections(stripped(app))):
                self.assertEqual(summary(file), SHARING, file)
        for_each_version(self, test)

    def test_every_way_to_link(self):
        for version, name, *flags in ((14, "bfd", "-no-pie"), (14, "lld", "-pie"), (14, "lld", "-no-pie"),
                                      (14, "gold", "-no-pie"), (14, "bfd", "-Wl,-z,ibtplt,-z,now"),
                                      (14, "lld", "-Wl,--pack-dyn-relocs=relr"), (14, "bfd", "-shared")):
            with self.subTest(linker=name, flags=flags):
                unit = compiled("sum.c", "-DSHARED", version=version)
                self.assertEqual(summary(without_sections(linked(unit, linker(name), *flags, version=version))), SHARING)

    def test_a_call_for_requirements_in_its_other_forms(self):
        for flags in (["-O0"], ["-fno-plt"], ["-fno-omit-frame-pointer"]):
            with self.subTest(flags=flags):
                self.assertEqual(summary(compiled("sum.c", "-DSHARED", *flags, version=16)), SHARING)
                self.assertEqual(summary(program("-DSHARED", *flags, version=16)), SHARING)

    def test_an_object_awaits_its_link_until_a_link_with_r(self):
        self.assertFalse(descriptors(compiled())[0]["images"][0]["linked"])
        partial = build("partial.o", "-r", CPU, compiled(version=22), version=22)
        self.assertEqual(summary(partial), PLAIN)
        self.assertTrue(descriptors(partial)[0]["images"][0]["linked"])

    def test_bitcode_fits_in_an_object_and_in_a_program(self):
        unit = build("gpu.o", "-c", "--offload-arch=gfx90a", "-nogpulib", "-fopenmp-extensions", SOURCES / "bare.c", version=22)
        self.assertEqual(summary(unit), [([], [("gfx90a", 1, {"table": 24})])])
        self.assert_result(inspect(unit, "--select", "gfx90a"), 0, "gfx90a\n")
        self.assert_result(inspect(gpu_program("gfx90a", "-fopenmp-target-jit"), "--select", "gfx90a"), 0, "gfx90a\n")

    def test_archives_of_each_form(self):
        folder = fresh("a_member_with_a_long_name.o").parent
        shutil.copy(compiled(), folder / "a_member_with_a_long_name.o")
        shutil.copy(compiled("sum.c", "-DSHARED"), folder / "b.o")
        (folder / "odd.txt").write_text("odd")
        members = ["a_member_with_a_long_name.o", "odd.txt", "b.o"]
        check("ar", "rcs", "gnu.a", *members, cwd=folder)
        check("ar", "rcsT", "thin.a", *members, cwd=folder)
        (folder / "bsd.a").write_bytes(bsd_archive(*((name.encode() + b"\0\0", (folder / name).read_bytes()) for name in members)))
        for archive in (folder / "gnu.a", folder / "thin.a", folder / "bsd.a"):
            self.assertEqual(summary(archive), PLAIN + SHARING)
            self.assertEqual([file["path"] for file in report(archive)["files"]],
                             [str(archive), f"{archive}({members[0]})", f"{archive}(b.o)"])
        (folder / "b.o").unlink()
        self.assert_refused(inspect(folder / "thin.a"), r"thin.a\(b.o\)': No such file")

    def test_containers_of_both_versions_in_a_row(self):
        image = images_of(program())[0].read_bytes()
        file = written("packed", container((image, X86, "x86-64-v2")) + bytes(8) +
                       container((image, X86, "znver4"), (PTX, "nvptx64-nvidia-cuda", "sm_80"), version=2))
        self.assertEqual([image["target"] for image in descriptors(file)[0]["images"]], ["x86-64-v2", "x86-64-v4", "compute_80"])
        self.assert_result(inspect(file, "--select=x86-64-v3"), 0, "x86-64-v2\n")

    def test_bare_images_are_told_from_host_libraries(self):
        image = images_of(program())[0]
        for file in (image, stripped(image), without_sections(image)):
            self.assertEqual((report(file)["files"][0]["kind"], summary(file)), ("image", [(None, PLAIN[0][1])]))
        self.assertEqual(report(library())["files"][0]["kind"], "library")
        forgotten = build("libforgot.so", "-shared", compiled())
        self.assertRegex(inspect(forgotten).stdout, "^.*: library, no device code: it has target regions, but")

    def test_bare_gpu_images(self):
        self.assertEqual(summary(written("k.ptx", PTX)), [(None, [("compute_80", 1, {"table": 24})])])
        self.assertEqual(sorted(summary(image)[0][1][0] for image in images_of(gpu_program(GPUS))),
                         [(target, 1, {"table": 24}) for target in sorted(GPUS.split(","))])

    def test_no_device_code_is_said_plainly(self):
        self.assert_result(inspect("/bin/sh"), 0, "/bin/sh: executable, no device code\n")
        self.assert_result(inspect(RUNTIME), 0, f"{RUNTIME}: library, no device code\n")
        self.assert_refused(inspect("/bin/sh", "--select", "sm_80"), "has no device code")

    def test_llvms_own_libraries_hold_none(self):
        compiler = need("clang-22")
        runtime = os.path.realpath(compiler).replace("bin/clang", "lib/libomptarget.so")
        self.assertEqual(descriptors(runtime if os.path.exists(runtime) else compiler), [])


class Select(Case):
    def test_prints_the_best_architecture_alone(self):
        for device, chosen in (("sm_86", "sm_80"), ("sm_89", "sm_89"), ("gfx942:xnack+", "gfx942"), ("gfx950", "gfx9-4-generic")):
            self.assert_result(inspect("--select", device, gpu_program(GPUS)), 0, chosen + "\n")

    def test_explains_a_misfit(self):
        self.assert_refused(inspect("--select", "sm_90", gpu_program(GPUS)), "built for .*sm_89.*--offload-arch=sm_90")
        self.assert_refused(inspect("--select", "x86-64-v2", program_v3(*NOTE_V3)), "needs a higher x86-64 level")

    def test_a_device_must_meet_the_requirements(self):
        app = gpu_program("gfx90a", "-DSHARED")
        self.assert_result(inspect("--select", "gfx90a:xnack+", app), 0, "gfx90a\n")
        self.assert_refused(inspect("--select", "gfx90a:xnack-", app), "requires unified_shared_memory")

    def test_prints_a_line_for_each_descriptor_or_none(self):
        app = program_v3(*NOTE_V3, library())
        self.assert_result(inspect("--select", "x86-64-v4", app), 0, "x86-64-v3\nx86-64\n")
        self.assert_refused(inspect("--select", "x86-64", app), "no image of '.*app' fits")

    def test_mistakes_are_named(self):
        for arguments, cause in (([], "no file"), (["a", "b"], "one file"), (["a", "--select"], "needs a value"),
                                 (["a", "--select=z80"], "not an architecture"), (["a", "--machine=sm_80,"], "not an architecture"),
                                 (["a", "--select=sm_80", "--json"], "cannot go with"), (["--fast", "a"], "unknown option")):
            self.assert_refused(inspect(*arguments), cause, status=2)
        self.assertIn("--extract DIR", inspect("--help").stdout)


class Needed(Case):
    def setUp(self):
        self.root = fresh("").resolve()
        for name in ("rpath", "environment", "runpath"):
            (self.root / name).mkdir()
            shutil.copy(library(), self.root / name)

    def needing(self, name, needed, *flags):
        return host_library(self.root / name, f"-L{self.root}", f"-L{self.root}/rpath", f"-l{needed}", *flags)

    def found_in(self, file, search=""):
        files = report(file, env={**os.environ, "LD_LIBRARY_PATH": search})["files"]
        return [listed["path"].split("/")[-2] for listed in files if listed["descriptors"]]

    def test_the_order_of_the_search(self):
        old = self.needing("libold.so", "sum", "-Wl,--disable-new-dtags,-rpath,/absent:$ORIGIN/rpath")
        new = self.needing("libnew.so", "sum", "-Wl,--enable-new-dtags,-rpath,${ORIGIN}/runpath")
        search = f"/absent;{self.root}/environment"
        self.assertEqual([self.found_in(old, search), self.found_in(new, search), self.found_in(new)],
                         [["rpath"], ["environment"], ["runpath"]])

    def test_an_rpath_is_inherited_and_a_runpath_is_not(self):
        self.needing("libmiddle.so", "sum")
        old = self.needing("libold.so", "middle", "-Wl,--disable-new-dtags,-rpath,$ORIGIN:$ORIGIN/rpath")
        new = self.needing("libnew.so", "middle", "-Wl,--enable-new-dtags,-rpath,$ORIGIN:$ORIGIN/rpath")
        self.assertEqual([self.found_in(old), self.found_in(new)], [["rpath"], []])
        self.assertRegex(inspect(new).stderr, r"^lighter: warning: '.*libmiddle.so' needs libsum.so, which was not found\n$")
        self.assertEqual(len(report(new)["warnings"]), 1)

    def test_a_programs_origin_is_where_its_link_leads(self):
        app = linked(compiled(), f"-L{self.root}/rpath", "-lsum", "-Wl,-rpath,$ORIGIN/runpath")
        link = fresh("link")
        link.symlink_to(shutil.copy(app, self.root))
        self.assertEqual(self.found_in(link)[1:], ["runpath"])

    def test_each_file_comes_once_despite_cycles_and_links(self):
        (self.root / "libalias.so").symlink_to("rpath/libsum.so")
        self.needing("libone.so", "sum")
        self.needing("libtwo.so", "one", "-lalias")
        one = self.needing("libone.so", "sum", "-ltwo")
        self.assertEqual(self.found_in(one, f"{self.root}:{self.root}/rpath"), ["rpath"])

    def test_a_library_of_another_machine_is_passed_over_and_a_damaged_one_is_not(self):
        top, copy = self.needing("libtop.so", "sum"), self.root / "environment/libsum.so"
        search = f"{copy.parent}:{self.root}/runpath"
        copy.write_bytes(patched(copy.read_bytes(), 18, "<H", 183))
        self.assertEqual(self.found_in(top, search), ["runpath"])
        copy.write_bytes(library().read_bytes()[:5000])
        self.assert_refused(inspect(top, env={**os.environ, "LD_LIBRARY_PATH": search}), "environment/libsum.so': it ends after")

    def test_finds_what_the_loader_finds(self):
        loaded = {os.path.realpath(path) for path in re.findall(r"(/\S+) \(0x", check("ldd", need("cmake")))}
        self.assertEqual({os.path.realpath(file["path"]) for file in report(need("cmake"))["files"][1:]}, loaded)


class Extract(Case):
    def test_writes_the_bare_bytes_and_nothing_else(self):
        app = gpu_program(GPUS)
        files = images_of(app)
        self.assertEqual(sorted(re.sub(r"^gpu-0-\d-", "", file.name) for file in files),
                         ["gfx9-4-generic.hsaco", "gfx942.hsaco", "sm_80.cubin", "sm_89.cubin"])
        self.assertEqual([file.stat().st_size for file in files], [image["size"] for image in descriptors(app)[0]["images"]])
        for file in files + images_of(program("-DSHARED")):
            self.assertEqual(file.read_bytes()[:4], b"\x7fELF")
        self.assertTrue(all(file.read_bytes() in app.read_bytes() for file in files))

    def test_names_from_the_file_cannot_escape_or_collide(self):
        image = images_of(program())[0].read_bytes()
        hostile = container((image, X86, "../../escaped"))
        names = (b"../../escaped", b"/absolute", b"..", b"same", b"same", b"-rf \n*", b"x" * 300)
        root = self.scratch()
        self.assertEqual(inspect(written("bad.a", bsd_archive(*((name, hostile) for name in names))), "--extract", root / "a/b").returncode, 0)
        files = [path for path in root.rglob("*") if path.is_file()]
        self.assertEqual([(path.parent, path.read_bytes()) for path in files], [(root / "a/b", image)] * len(names))
        for path in files:
            self.assertRegex(path.name, r"^\w[\w.+-]*$")

    def test_never_writes_through_a_link(self):
        image, root = images_of(program())[0], self.scratch()
        (root / "victim").write_text("kept")
        for folder, link in (("soft", os.symlink), ("hard", os.link)):
            (root / folder).mkdir()
            link(root / "victim", root / folder / image.name)
            self.assertEqual(inspect(program(), "--extract", root / folder).returncode, 0)
            self.assertEqual((root / folder / image.name).read_bytes(), image.read_bytes())
        self.assertEqual((root / "victim").read_text(), "kept")
        self.assert_refused(inspect(program(), "--extract", root / "victim"), "Not a directory")

    def test_warns_of_a_level_that_only_the_container_has(self):
        packed = written("packed", container((images_of(program())[0].read_bytes(), X86, "x86-64-v3")))
        self.assertRegex(inspect(packed, "--extract", self.scratch()).stderr, "warning: .* needs x86-64-v3, but only its container")
        self.assertEqual(inspect(program_v3(*NOTE_V3), "--extract", self.scratch()).stderr, "")


class Damage(Case):
    def test_what_is_no_regular_file_or_no_known_one(self):
        root = self.scratch()
        os.mkfifo(root / "pipe")
        for name, size in (("empty", 0), ("zeros", 8 << 30), ("huge", 65 << 30)):
            with open(root / name, "wb") as file:
                file.truncate(size)
        for name, cause in (("pipe", "a pipe"), (".", "a folder"), ("empty", "empty"), ("absent", "No such file"),
                            ("zeros", "not an ELF file"), ("huge", "limit of 64 GiB"), ("/dev/zero", "a device")):
            self.assert_refused(inspect(root / name), cause)

    def test_truncated_files(self):
        archive = fresh("lib.a")
        check("ar", "rcs", archive, compiled())
        cut = self.scratch() / "cut"
        for data in (program().read_bytes(), compiled().read_bytes(), archive.read_bytes(), container((PTX, "", ""))):
            for size in (3, 20, 63, 100, len(data) // 2, len(data) - 9):
                cut.write_bytes(data[:size])
                self.assert_refused(inspect(cut), "ends (after|within|before)")
        cut.write_bytes(archive.read_bytes()[:archive.read_bytes().index(b"unit.o/")])
        self.assert_refused(inspect(cut), "before a member that its symbol index lists")

    def test_inconsistent_files(self):
        app = linked(compiled(), "-no-pie").read_bytes()
        image = app.index(b"\x7fELF", 1)
        size = images_of(linked(compiled(), "-no-pie"))[0].stat().st_size
        words = struct.unpack(f"<{len(app) // 8}Q", app[:len(app) // 8 * 8])
        record = next(i for i in range(len(words) - 8) if words[i] > 0x400000 and 0 <= words[i + 1] - words[i] - size < 256
                      and words[i + 4] == 1)
        for data, cause in (
            (patched(app, image + 40, "<Q", 1 << 40), "image 0: it ends after .* section headers"),
            (patched(app, image, "<I", 0), "image 0: .*neither ELF"),
            (patched(app, 8 * record + 8, "<Q", 1 << 40), "image 0: it lies outside the file"),
            (patched(app, 8 * record + 32, "<Q", 5000), "5000 images, and the limit is 4096"),
            (patched(app, 8 * record + 40, "<Q", 1 << 40), "the descriptor that lists them is damaged"),
            (patched(patched(app, 8 * record + 24, "<Q", words[record + 3] - 8), 8 * record + 56, "<Q", words[record + 3] - 8),
             "table of entries ends within an entry"),
            (patched(app, 56, "<H", 300), "300 segments, and the limit is 256"),
            (patched(container((PTX, "", "")), 4, "<I", 3), "version 3"),
            (container((PTX, "", "")) + b"junk", "is not another one"),
            (bsd_archive((b"a", b"b")).replace(b"`\n", b"??"), "header is damaged"),
            (bsd_archive((b"a", b"b")).replace(b"#1/1", b"/999"), "not in the table of names"),
            (bsd_archive((b"a", b"b")).replace(b"#1/1", b"#1/9"), "longer than the member"),
        ):
            with self.subTest(cause=cause):
                self.assert_refused(inspect(written("damaged", data)), cause)

    def test_records_that_share_their_bytes_cannot_multiply_the_work(self):
        data = container((PTX + bytes(50000), "", ""), *[(b"", "", "")] * 400, version=2)
        for index in range(1, 401):
            data = data[:32 + 40 * index] + data[32:72] + data[72 + 40 * index:]
        self.assert_refused(inspect(written("bomb", data)), "more than 16 times its size")

    def test_archives_that_hold_themselves(self):
        data = b""
        for _ in range(20):
            data = bsd_archive((b"a", data))
        self.assert_refused(inspect(written("deep.a", data)), "nested deeper")
        loop = written("loop.a", b"!<thin>\n" + f"{'loop.a/':48}{8:<10}`\n".encode())
        self.assert_result(inspect(loop), 0, f"{loop}: archive, no device code\n")

    def test_names_cannot_steer_the_terminal_and_stay_text_in_json(self):
        name = b"\x1b[J\xc2\x9b\xff\n\"\xc3\xa9"
        image = images_of(program())[0].read_bytes().replace(b"main_terms", name)
        archive = written("names.a", bsd_archive((name, image)))
        self.assertEqual(inspect(archive).stdout.count(r'\x1b[J\xc2\x9b\xff\x0a"é'), 2)
        self.assertEqual(descriptors(archive)[0]["images"][0]["globals"][0]["name"], '\x1b[J\x9b\ufffd\n"é')
        self.assertNotRegex(inspect(archive, "--json").stdout, "[\x1b\x9b]")
        self.assert_refused(inspect(written("names.a", bsd_archive((name, image[:99])))), r"\\x1b\[J")


class Scale(Case):
    def archive(self, members):
        unit = compiled().read_bytes()
        return written("many.a", bsd_archive(*((b"%d.o" % number, unit) for number in range(members))))

    def test_an_archive_of_thousands_of_members(self):
        self.assert_result(inspect(self.archive(5000), "--select", "x86-64"), 0, "x86-64\n" * 5000)

    @plain_build_only
    def test_work_grows_with_their_number(self):
        self.assert_linear(lambda count: instructions(LIGHTER, "inspect", self.archive(count), "--select", "x86-64"), 1250)


if __name__ == "__main__":
    unittest.main(verbosity=2)
