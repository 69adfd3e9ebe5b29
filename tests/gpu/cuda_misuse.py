"""Makes the mistakes that NVIDIA documents, and prints what the stand-in answers to each.

Usage: cuda_misuse.py LIBCUDA CUBIN
"""

import ctypes
import json
import re
import sys
import threading
from ctypes import byref, c_char_p, c_size_t, c_void_p
from pathlib import Path

PTX = b""".version 7.0
.target sm_80
.address_size 64
.visible .global .u32 answer = 42;
.visible .entry takes_twelve(.param .u64 a, .param .u32 b) { ret; }
"""

library = ctypes.CDLL(sys.argv[1])
cubin = Path(sys.argv[2]).read_bytes()
answers = {}


def call(name, *arguments):
    text = c_char_p()
    code = getattr(library, name)(*(c_size_t(a) if isinstance(a, int) else a for a in arguments))
    library.cuGetErrorName(code, byref(text))
    return text.value.decode().removeprefix("CUDA_").removeprefix("ERROR_")


def get(name, *arguments):
    result = c_void_p()
    assert call(name, byref(result), *arguments) == "SUCCESS", name
    return result.value


def ask(label, name, *arguments):
    answers[label] = call(name, *arguments)


def launch(label, function, size, teams=(1, 1, 1), threads=1, shared=0):
    buffer, given = ctypes.create_string_buffer(64), c_size_t(size)
    extra = (c_void_p * 5)(1, ctypes.addressof(buffer), 2, ctypes.addressof(given), 0)
    ask(label, "cuLaunchKernel", function, *teams, threads, 1, 1, shared, stream, None, extra)


def read(address):
    assert call("cuMemcpyDtoH_v2", host, address, 4) == "SUCCESS"
    return host[0]


unused, host = byref(c_void_p()), (ctypes.c_int * 64)()
ask("a call before cuInit", "cuDeviceGetCount", unused)
call("cuInit", 0)
ask("a device that does not exist", "cuDeviceGet", unused, 2)
first, second = get("cuDevicePrimaryCtxRetain", 0), get("cuDevicePrimaryCtxRetain", 1)
call("cuCtxSetCurrent", second)
foreign_event = get("cuEventCreate", 0)
ask("a cubin for another GPU", "cuModuleLoadDataEx", unused, cubin, 0, None, None)
call("cuCtxSetCurrent", first)
thread = threading.Thread(target=ask, args=("no current context", "cuMemAlloc_v2", unused, 8))
thread.start()
thread.join()

stream, memory, freed = get("cuStreamCreate", 1), get("cuMemAlloc_v2", 64), get("cuMemAlloc_v2", 64)
call("cuMemsetD8Async", memory, 0, 64, None)
host[0] = 7
call("cuMemcpyHtoDAsync_v2", memory, host, 4, stream)
answers["a copy that nobody waited for"] = read(memory)
host[0] = 8
call("cuStreamSynchronize", stream)
answers["a copy whose source changed before the wait"] = read(memory)

call("cuMemFree_v2", freed)
ask("use after free", "cuMemcpyHtoDAsync_v2", freed, host, 4, stream)
ask("a second free", "cuMemFree_v2", freed)
ask("freeing the middle", "cuMemFree_v2", memory + 8)
ask("freeing as pinned", "cuMemFreeHost", memory)
ask("a copy past the end", "cuMemcpyDtoHAsync_v2", host, memory + 1, 64, stream)
ask("host memory as the device's", "cuMemcpyHtoDAsync_v2", host, host, 4, stream)
ask("no size", "cuMemAlloc_v2", unused, 0)
ask("more than there is", "cuMemAlloc_v2", unused, 1 << 40)
ask("unpinning what is not pinned", "cuMemHostUnregister", host)
ask("an event of another context", "cuEventRecord", foreign_event, stream)
ask("a peer that is none", "cuCtxEnablePeerAccess", second, 0)
ask("a narrow pitch", "cuMemcpy2DAsync_v2", (c_size_t * 16)(
    0, 0, 1, ctypes.addressof(host), 0, 0, 8, 0, 0, 2, 0, memory, 0, 4, 8, 2), stream)

ask("a broken text", "cuModuleLoadDataEx", unused, b".version nonsense", 0, None, None)
assembled = get("cuModuleLoadDataEx", PTX, 0, None, None)
answers["a variable of a PTX module"] = read(get("cuModuleGetGlobal_v2", None, assembled, b"answer"))
twelve = get("cuModuleGetFunction", assembled, b"takes_twelve")
launch("too many parameter bytes", twelve, 16)
call("cuModuleUnload", assembled)
launch("a kernel of an unloaded module", twelve, 12)

module = get("cuModuleLoadDataEx", cubin, 0, None, None)
kernel = get("cuModuleGetFunction", module, re.search(rb"__omp_offloading_\w+_fault_l\d+", cubin)[0])
ask("a kernel that is not there", "cuModuleGetFunction", unused, module, b"absent")
launch("too few parameter bytes", kernel, 8)
launch("a grid over the limit", kernel, 16, teams=(1, 65536, 1))
launch("an empty grid", kernel, 16, teams=(0, 1, 1))
launch("a block over the limit", kernel, 16, threads=1025)
launch("a block over the kernel's limit", kernel, 16, threads=1024)
launch("shared memory that was not asked for", kernel, 16, shared=50000)
launch("a launch that will fault", kernel, 16)
ask("unloading under a kernel", "cuModuleUnload", module)
ask("waiting for the fault", "cuStreamSynchronize", stream)
ask("any call after it", "cuMemAlloc_v2", unused, 8)
call("cuCtxSetCurrent", second)
stream, memory = get("cuStreamCreate", 1), get("cuMemAlloc_v2", 64)
call("cuMemcpyDtoHAsync_v2", host, memory, 4, stream)
call("cuMemFree_v2", memory)
ask("freeing under a copy", "cuStreamSynchronize", stream)
call("cuStreamDestroy_v2", stream)
ask("a destroyed stream", "cuStreamSynchronize", stream)
print(json.dumps(answers))
