// The CPU back end: devices inside this process, each with its own memory and globals.
#ifndef LIGHTER_BACKEND_CPU_CPU_H
#define LIGHTER_BACKEND_CPU_CPU_H

#include "backend/backend.h"

extern const lt_backend lt_cpu_backend;

#endif
