// Kernel dispatch packets, held against the agent's limits and the kernel's own description.
#ifndef LIGHTER_TESTS_HSA_DISPATCH_H
#define LIGHTER_TESTS_HSA_DISPATCH_H

#include "packets.h"

// `*size` is that of the kernel's arguments, the hidden ones included.
hsa_status_t check_dispatch(const queue *source, const hsa_kernel_dispatch_packet_t *dispatch,
                            size_t *size);
bool dispatch_uses(const packet *self, uintptr_t address, size_t size);
// False once it has raised a fault.
bool run_dispatch(const packet *self);

#endif
