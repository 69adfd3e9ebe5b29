// Which clang built the code that is calling, where a call does not say.
#ifndef LIGHTER_FRONT_LLVM_CLANG_VERSION_H
#define LIGHTER_FRONT_LLVM_CLANG_VERSION_H

#include "base/compiler.h"

typedef enum { LT_CLANG_UNKNOWN, LT_CLANG_UP_TO_22, LT_CLANG_FROM_23 } lt_clang_range;

typedef struct {
  lt_clang_range versions;
  bool has_before_22; // some of that file is known to be from an earlier one
} lt_clang;

// `address` lies in the caller's executable or library.
lt_clang lt_clang_at(uintptr_t address);

#endif
