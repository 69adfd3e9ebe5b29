// The back end for AMD's GPUs, on libhsa-runtime64.
#ifndef LIGHTER_BACKEND_HSA_HSA_H
#define LIGHTER_BACKEND_HSA_HSA_H

#include "backend/gpu/driver.h"

extern const lt_backend lt_hsa_backend;
extern const lt_gpu_driver lt_hsa_driver;

#endif
