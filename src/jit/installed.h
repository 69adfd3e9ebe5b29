// Finding an installed LLVM that can read some bitcode, without loading it.
#ifndef LIGHTER_JIT_INSTALLED_H
#define LIGHTER_JIT_INSTALLED_H

#include "image/image.h"

#include <limits.h>

// The library that LIGHTER_JIT_LLVM names, or else the newest. `folder`, unless null, is searched
// besides the usual ones. The failure names the package to install.
LT_MUST_USE lt_status lt_llvm_find(lt_bytes bitcode, const char *folder, char path[PATH_MAX]);

#endif
