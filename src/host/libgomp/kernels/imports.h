// Leads a twin's calls of libgomp to what answers for its device.
#ifndef LIGHTER_HOST_LIBGOMP_KERNELS_IMPORTS_H
#define LIGHTER_HOST_LIBGOMP_KERNELS_IMPORTS_H

#include "backend/cpu/device.h"

// As lt_cpu_runtime's `bind`.
unsigned lt_gomp_imports_bind(const lt_shared_object *shared, const lt_object *object);

#endif
