#include "backend/cpu/cpu.h"
#include "backend/cuda/cuda.h"

const lt_backend *const lt_backends[] = {&lt_cuda_backend, &lt_cpu_backend, NULL};
