#include "backend/cpu/cpu.h"

const lt_backend *const lt_backends[] = {&lt_cpu_backend, NULL};
