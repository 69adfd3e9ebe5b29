// The back ends of the command and the worker, which have them all linked in.
#include "backend/cluster/cluster.h"
#include "backend/cpu/cpu.h"
#include "backend/cuda/cuda.h"
#include "backend/hsa/hsa.h"
#include "backend/remote/remote.h"

const lt_backend *const lt_backends[] = {&lt_cuda_backend,     &lt_hsa_backend,     &lt_cpu_backend,
                                         &lt_isolated_backend, &lt_cluster_backend, NULL};
