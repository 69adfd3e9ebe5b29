// Keeping what a Fortran program prints in order with what its kernels print.
#ifndef LIGHTER_FRONT_LLVM_OUTPUT_H
#define LIGHTER_FRONT_LLVM_OUTPUT_H

#include "runtime/library.h"

// For a library that is about to be registered.
void lt_llvm_prepare_output(const lt_library *library);

#endif
