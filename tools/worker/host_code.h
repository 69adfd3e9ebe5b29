// Kernels that follow a mapped pointer to the host's code. For a GPU, clang looks such pointers up;
// for a CPU it does not, so here the fault does. Both may be called in a signal handler.
#ifndef LIGHTER_WORKER_HOST_CODE_H
#define LIGHTER_WORKER_HOST_CODE_H

#include "base/compiler.h"

// The device's version of an indirect function; 0 if there is none.
uintptr_t lt_host_code_function(uintptr_t host);

// If the address is in a table of virtual functions, makes the device's table appear there.
bool lt_host_code_provide_table(uintptr_t host);

// Takes those tables away again, as an image has gone.
void lt_host_code_forget(void);

#endif
