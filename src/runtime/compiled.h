// The native images that a library's bitcode has been compiled into.
#ifndef LIGHTER_RUNTIME_COMPILED_H
#define LIGHTER_RUNTIME_COMPILED_H

#include "runtime/loaded.h"

// Replaces one of the library's images, which is bitcode, with one for the load's device. That
// lasts as long as the library.
LT_MUST_USE lt_status lt_compiled_image(const lt_load *load, const lt_image **image);

#endif
