// The libomp routines that must answer differently inside a kernel.
#ifndef LIGHTER_HOST_LIBOMP_KERNELS_OVERRIDES_H
#define LIGHTER_HOST_LIBOMP_KERNELS_OVERRIDES_H

// What an image's import of `name` is to be bound to; null to leave it with libomp.
void *lt_cpu_override(const char *name);

#endif
