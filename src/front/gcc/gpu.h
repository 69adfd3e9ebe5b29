// Lighter does not run GCC's GPU images, so it stands aside where libgomp can.
#ifndef LIGHTER_FRONT_GCC_GPU_H
#define LIGHTER_FRONT_GCC_GPU_H

#include <stdbool.h>

// Whether something that is loaded has an image for one of libgomp's devices, and the user has
// asked for nothing that takes a CPU device. Says so if it has. libgomp has been found.
bool lt_gcc_gpu_is_for_libgomp(void);

#endif
