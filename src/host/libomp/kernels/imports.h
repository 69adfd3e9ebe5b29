// What a loaded image's imports are bound to, and what they tell of its needs.
#ifndef LIGHTER_HOST_LIBOMP_KERNELS_IMPORTS_H
#define LIGHTER_HOST_LIBOMP_KERNELS_IMPORTS_H

#include "base/object.h"
#include "image/shared_object.h"

// Redirects its calls of libomp, and returns its LT_CPU_ flags. The object is open for writing.
unsigned lt_cpu_imports_bind(const lt_shared_object *shared, const lt_object *object);

#endif
