// The back end for NVIDIA's GPUs, on CUDA's driver API.
#ifndef LIGHTER_BACKEND_CUDA_CUDA_H
#define LIGHTER_BACKEND_CUDA_CUDA_H

#include "backend/backend.h"

extern const lt_backend lt_cuda_backend;

#endif
