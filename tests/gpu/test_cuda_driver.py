"""That the CUDA stand-in is strict, and that it and the back end agree with NVIDIA's own header."""

import json
import os
import re
import sys
import unittest
from pathlib import Path

from gpu_support import DRIVERS, PROGRAMS, Machine
from support import CUDA, TESTS, Case, lighter, plain_build_only, run

STAND_IN = TESTS / "gpu/drivers/cuda"

ANSWERS = {
    "NOT_INITIALIZED": ["a call before cuInit"],
    "INVALID_DEVICE": ["a device that does not exist"],
    "INVALID_CONTEXT": ["no current context"],
    "NO_BINARY_FOR_GPU": ["a cubin for another GPU"],
    "INVALID_PTX": ["a broken text"],
    "INVALID_VALUE": [
        "use after free", "a second free", "freeing the middle", "freeing as pinned", "no size",
        "a copy past the end", "host memory as the device's", "a narrow pitch", "an empty grid",
        "too few parameter bytes", "a grid over the limit",
        "a block over the limit", "shared memory that was not asked for", "unloading under a kernel"],
    "INVALID_HANDLE": [
        "an event of another context", "a kernel of an unloaded module", "a destroyed stream"],
    "OUT_OF_MEMORY": ["more than there is"],
    "HOST_MEMORY_NOT_REGISTERED": ["unpinning what is not pinned"],
    "PEER_ACCESS_UNSUPPORTED": ["a peer that is none"],
    "NOT_FOUND": ["a kernel that is not there"],
    "LAUNCH_OUT_OF_RESOURCES": ["a block over the kernel's limit", "too many parameter bytes"],
    "SUCCESS": ["a launch that will fault"],
    "ILLEGAL_ADDRESS": ["waiting for the fault", "any call after it", "freeing under a copy"],
    0: ["a copy that nobody waited for"],
    8: ["a copy whose source changed before the wait"],
    42: ["a variable of a PTX module"],
}


@plain_build_only
@unittest.skipUnless(Machine("cuda").is_built(), "needs clang 19, its runtime for GPUs, and ptxas")
class Strictness(Case):
    def test_each_documented_mistake_is_rejected_and_leaks_are_reported(self):
        folder = self.scratch()
        lighter("inspect", "--extract", folder / "images", PROGRAMS / "scenarios.cuda")
        (cubin,) = (folder / "images").iterdir()
        done = run(sys.executable, TESTS / "gpu/cuda_misuse.py", DRIVERS / "libcuda.so.1", cubin, env={
            "PATH": str(CUDA / "bin"), "STAND_IN_CUDA": "sm_80,sm_90", "STAND_IN_TRACE": folder / "trace",
            "STAND_IN_CODE": PROGRAMS / "scenarios.cuda"})
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(json.loads(done.stdout),
                         {label: answer for answer, labels in ANSWERS.items() for label in labels})
        self.assertIn("stand-in: cuMemcpyHtoDAsync_v2: it names freed memory\n", done.stderr)
        events = map(json.loads, (folder / "trace").read_text().splitlines())
        leaks = {event["kind"]: event["count"] for event in events if event["event"] == "leak"}
        self.assertEqual(leaks, {"context": 2, "event": 1, "stream": 1, "device": 1, "module": 1,
                                 "module handle": 1})


@plain_build_only
@unittest.skipUnless((CUDA / "include/cuda.h").exists(), "needs the CUDA toolkit's cuda.h")
class RealHeader(Case):
    def compile(self, *arguments):
        done = run(os.environ["C_COMPILER"], "-D_GNU_SOURCE", f"-I{CUDA}/include", f"-I{TESTS}/gpu/drivers",
                   f"-I{TESTS.parent}/src", *arguments)
        self.assertEqual(done.returncode, 0, done.stderr)

    def values(self, header, expressions):
        source = self.scratch() / "values.c"
        source.write_text(
            f'#include "{header}"\n#include <stddef.h>\n#include <stdio.h>\nint main(void) {{\n' +
            "".join(f'printf("%ld\\n", (long)({text}));\n' for text in expressions) + "}\n")
        self.compile(source, "-o", source.with_suffix(""))
        return [int(line) for line in run(source.with_suffix("")).stdout.split()]

    def assert_same_values(self, header, pairs):
        """Each pair is an expression for our header and one for NVIDIA's."""
        ours, theirs = zip(*pairs)
        self.assertEqual(list(zip(ours, self.values(header, ours))),
                         list(zip(ours, self.values("cuda.h", theirs))))

    def test_the_stand_in_has_the_real_constants_and_layouts(self):
        text = (STAND_IN / "api.h").read_text()
        constants = re.findall(r"(CU\w+) = ", text)
        fields = re.findall(r"\b((?:src|dst)\w+|WidthInBytes|Height)\b", text)
        self.assertEqual((len(constants) > 60, len(fields)), (True, 16))
        expressions = constants + [f"offsetof(CUDA_MEMCPY2D, {name})" for name in fields] + [
            f"sizeof({name})" for name in re.findall(r"(CU\w+);", text)]
        self.assert_same_values(STAND_IN / "api.h", zip(expressions, expressions))

    def test_the_stand_in_has_the_real_prototypes(self):
        modelled = [source for source in STAND_IN.glob("*.c") if source.name != "unmodelled.c"]
        self.compile("-fsyntax-only", "-include", CUDA / "include/cuda.h",
                     "-DLIGHTER_TESTS_DRIVERS_CUDA_API_H", *modelled)

    def test_the_back_end_has_the_real_constants_and_layouts(self):
        header = TESTS.parent / "src/backend/cuda/api.h"
        pairs = re.findall(r"X\((LT_CUDA_\w+), (CU\w+),", header.read_text())
        self.assertGreater(len(pairs), 30)
        # The back end counts on the three axes being neighbours.
        pairs += [(f"LT_CUDA_MOST_{what}_X + {index}", f"CU_DEVICE_ATTRIBUTE_MAX_{what}_DIM_{axis}")
                  for what in ("BLOCK", "GRID") for index, axis in enumerate("XYZ")]
        sides = {"x": "XInBytes", "y": "Y", "memory_type": "MemoryType", "host": "Host",
                 "device": "Device", "array": "Array", "pitch": "Pitch"}
        fields = {"width": "WidthInBytes", "height": "Height"}
        for side, prefix in (("from", "src"), ("to", "dst")):
            fields.update({f"{side}.{ours}": prefix + theirs for ours, theirs in sides.items()})
        pairs += [(f"offsetof(lt_cuda_rectangle, {ours})", f"offsetof(CUDA_MEMCPY2D, {theirs})")
                  for ours, theirs in fields.items()]
        self.assert_same_values(header, pairs + [("sizeof(lt_cuda_rectangle)", "sizeof(CUDA_MEMCPY2D)")])

    def test_the_back_end_passes_arguments_of_the_real_sizes(self):
        header = TESTS.parent / "src/backend/cuda/api.h"
        real = (CUDA / "include/cuda.h").read_text()
        pairs = []
        functions = re.findall(r"X\((cu\w+), ([^)]*)\)", header.read_text().replace("\\\n", ""))
        self.assertGreater(len(functions), 30)
        for name, ours in functions:
            theirs = re.search(rf"CUresult CUDAAPI {name.removesuffix('_v2')} ?\(([^)]*)\);", real)[1]
            self.assertEqual(ours.count(","), theirs.count(","), name)
            for our_type, parameter in zip(ours.split(","), theirs.split(",")):
                their_type = re.sub(r"\w+\s*$", "", parameter)
                pairs.append((f"sizeof({our_type}) /* {name} */", f"sizeof({their_type})"))
        self.assert_same_values(header, pairs)


if __name__ == "__main__":
    unittest.main()
