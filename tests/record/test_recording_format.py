"""Version 1 of the format, built word by word, and what damage to it gets."""

import ctypes
import functools
import struct
import unittest

from builds import check, fresh, written
from support import Case, lighter, plain_build_only

XXHASH = ctypes.CDLL("libxxhash.so.0")
XXHASH.XXH3_64bits.restype = ctypes.c_uint64
ADDRESS, BIAS = 0x5000_0000_1000, 0x5100_0000_0000
KERNEL = b"struct box { long *cell; }; void add(struct box *box, long step) { *box->cell += step; }"


def checksum(data):
    return XXHASH.XXH3_64bits(data, ctypes.c_size_t(len(data)))


def words(*values):
    return struct.pack(f"<{len(values)}Q", *(value % 2**64 for value in values))


@functools.cache
def image():
    path = fresh("image.so")
    check("cc", "-shared", "-fPIC", written("add.c", KERNEL), "-o", path)
    return path.read_bytes()


def launch(result=42, version=1, **changed):
    """A box that points at a cell, to which the kernel adds 2."""
    box, before, after = words(ADDRESS + 64), words(40), words(result)
    stored = {data: (40 + 8 * index, 8, checksum(data)) for index, data in enumerate((box, before, after))}
    parts = {
        "parameters": [(ADDRESS, ADDRESS), (2, 0)],
        "regions": [(ADDRESS, 8, 0, 0, 4, *stored[box], *stored[box]),
                    (ADDRESS + 64, 8, 0, 0, 13, *stored[before], *stored[after])],
        "pointers": [(ADDRESS, ADDRESS + 64)],
        "images": [(len(image()), checksum(image()), BIAS, 0, 1 << 15)],
        "libraries": [], "counterparts": [], **changed}
    texts = b"add\0\0add.c:1\0;cell;add.c;1;1;;\0"
    table = words(0, 4, 5,  # the kernel, its site and its position
                  1, 0, 1000,  # the ordinal, flags and time
                  0, -1, 0, 0, 0, 0, *[0] * 6,  # environment, teams, threads, trip count, team memory, fallback, grid
                  0, 1, 1, 0, 0, 0, 0, 0, 8 << 20,  # the device's number, the count of devices, and settings
                  *map(len, parts.values()), len(texts))
    table += b"".join(words(*entry) for part in parts.values() for entry in part) + texts
    return b"LIGHTREC" + words(version, 64, len(table), checksum(table)) + box + before + after + table


def folder_with(data, code=None):
    folder = written("launch-1", data).parent
    (folder / f"code-{checksum(image()):016x}").write_bytes(image() if code is None else code)
    return folder


class Format(Case):
    @plain_build_only
    def test_it_replays_in_place_and_moved(self):
        for options in [], ["--check"]:
            done = lighter("replay", *options, folder_with(launch()))
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertRegex(done.stdout, r"^add \(add.c:1\): best .*, recorded 1.00 us; results same\n$")

    @plain_build_only
    def test_other_results_are_named(self):
        done = lighter("replay", folder_with(launch(result=43)))
        self.assertEqual((done.returncode, done.stderr), (1, "lighter: error: add (add.c:1): 'cell' differs at byte 0: "
                         "it is 0x000000000000002a, and was recorded as 0x000000000000002b\n"))

    def test_a_later_version_is_refused(self):
        self.assert_refused(lighter("replay", folder_with(launch(version=2))), "version 2, and this Lighter reads version 1")

    def test_a_truncated_file_gets_one_message(self):
        whole = launch()
        for size in (0, 5, 39, 50, 70, len(whole) - 1):
            with self.subTest(size=size):
                self.assert_refused(lighter("replay", folder_with(whole[:size])), "launch-1': it is truncated")

    def test_a_change_anywhere_gets_one_message(self):
        whole = launch()
        for at in range(0, len(whole), 7):
            with self.subTest(at=at):
                changed = whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1:]
                self.assert_refused(lighter("replay", folder_with(changed)), "cannot use '.*launch-1'")
        self.assert_refused(lighter("replay", folder_with(whole + b"\0")), "it is altered")

    def test_so_does_one_to_its_code(self):
        for code, cause in (image()[:-1], "truncated"), (image()[:-1] + b"\1", "altered"):
            self.assert_refused(lighter("replay", folder_with(launch(), code)), f"code-.*': it is {cause}")
        self.assert_refused(lighter("replay", written("launch-1", launch())), "code-.*No such file")

    def test_a_table_that_makes_no_sense_is_refused_whatever_its_checksum(self):
        data = (40, 8, checksum(words(ADDRESS + 64)))
        region = (ADDRESS, 8, 0, 0, 4, *data, 0, 0, 0)
        for changed in ({"images": []}, {"regions": [region, region]}, {"pointers": [(16, 0), (8, 0)]},
                        {"libraries": [(999, 0, 0)]}, {"counterparts": [(-1, 8, 8)]},
                        *({"regions": [(*region[:at], value, *region[at + 1:])]}
                          for at, value in ((0, -4), (1, 9), (2, 5), (3, 1), (4, 999), (5, 60), (9, 8)))):
            with self.subTest(changed):
                self.assert_refused(lighter("replay", folder_with(launch(**changed))), "is damaged")
        self.assert_refused(lighter("replay", folder_with(launch(regions=[(ADDRESS, 8, 3, *region[3:])]))),
                            "its data does not fit its image")


if __name__ == "__main__":
    unittest.main()
