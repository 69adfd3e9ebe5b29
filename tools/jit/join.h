// For `lighter wrap`: links the device bitcode of several source files into one image.
#ifndef LIGHTER_JIT_JOIN_H
#define LIGHTER_JIT_JOIN_H

#include "base/status.h"

// The paths of libLLVM, three outputs and the inputs, ending with null. The outputs are the
// bitcode, the name of its target, and an unoptimized object that shows its kernels and variables.
LT_MUST_USE lt_status lt_join(char **paths);

#endif
