// Output that flang's and C++'s libraries buffer by themselves, out of the C library's sight. It
// must stay in order with what kernels print, and be written if the program is stopped.
//
// flang links its library into each executable, shared library and image, and an executable exports
// none of it. So it is reached through the calls that it makes: it writes each statement out if
// isatty says yes, and right after asking that it gives atexit the routine that closes all units.
#ifndef LIGHTER_FRONT_LLVM_OUTPUT_H
#define LIGHTER_FRONT_LLVM_OUTPUT_H

#include "runtime/library.h"

// In the first constructor of a library that is about to be registered.
void lt_llvm_prepare_output(const lt_library *library);

#endif
