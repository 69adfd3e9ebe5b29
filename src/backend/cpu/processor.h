// What this machine's processor is.
#ifndef LIGHTER_BACKEND_CPU_PROCESSOR_H
#define LIGHTER_BACKEND_CPU_PROCESSOR_H

#include "image/target.h"

// With the highest level that both the processor and the kernel support.
lt_target lt_cpu_target(void);

void lt_cpu_read_name(char *name, size_t size);

#endif
