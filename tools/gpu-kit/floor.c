// The least that a launch can cost: the driver's own launch and wait, with no runtime around them.
// Prints nanoseconds for each. The kernel does what the benchmark's `resident` does to one array.
#include "../../bench/timing.h"
#include "backend/cuda/api.h"

#include <stdio.h>

enum { THREADS = 64 };

static const char source[] = ".version 7.0\n.target sm_80\n.address_size 64\n"
                             ".visible .entry floor_kernel(.param .u64 array) {\n"
                             "  .reg .b32 thread; .reg .b64 place, value;\n"
                             "  ld.param.u64 place, [array];\n"
                             "  mov.u32 thread, %tid.x;\n"
                             "  mad.wide.u32 place, thread, 8, place;\n"
                             "  ld.u64 value, [place];\n"
                             "  add.u64 value, value, 1;\n"
                             "  st.u64 [place], value;\n"
                             "  ret;\n"
                             "}\n";

static void *function, *stream;
static uintptr_t array;
static uint64_t launches;

static void insist(lt_status status) {
  if (!status) return;
  fprintf(stderr, "floor: %s\n", lt_status_text(status));
  exit(1);
}

static void launch_and_wait(void) {
  void *parameters[] = {&array};
  insist(LT_CUDA(cuLaunchKernel, function, 1, 1, 1, THREADS, 1, 1, 0, stream, parameters, NULL));
  insist(LT_CUDA(cuStreamSynchronize, stream));
  launches++;
}

int main(void) {
  void *context, *module;
  int device;
  uint64_t last = 0;
  if (lt_cuda_start() == 0) insist(lt_fail("there is no NVIDIA GPU"));
  insist(LT_CUDA(cuDeviceGet, &device, 0));
  insist(LT_CUDA(cuDevicePrimaryCtxRetain, &context, device));
  insist(LT_CUDA(cuCtxSetCurrent, context));
  insist(LT_CUDA(cuModuleLoadDataEx, &module, source, 0, NULL, NULL));
  insist(LT_CUDA(cuModuleGetFunction, &function, module, "floor_kernel"));
  insist(LT_CUDA(cuStreamCreate, &stream, LT_CUDA_NON_BLOCKING));
  insist(LT_CUDA(cuMemAlloc_v2, &array, THREADS * sizeof last));
  insist(LT_CUDA(cuMemsetD8Async, array, 0, THREADS * sizeof last, stream));
  double each = time_each(launch_and_wait);
  insist(LT_CUDA(cuMemcpyDtoHAsync_v2, &last, array + (THREADS - 1) * sizeof last, sizeof last,
                 stream));
  insist(LT_CUDA(cuStreamSynchronize, stream));
  if (last != launches) insist(lt_fail("the kernel did not run each time"));
  return printf("%.1f\n", each) < 0;
}
