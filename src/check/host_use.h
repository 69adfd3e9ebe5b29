// The host's own use of device memory.
#ifndef LIGHTER_CHECK_HOST_USE_H
#define LIGHTER_CHECK_HOST_USE_H

#include "check/heap.h"
#include "check/state.h"

// These four need the checker's lock.

// Reports a fault at a device's address. The host may then go on with that block until the next.
bool lt_host_use_let_in(uintptr_t address, uintptr_t pc, bool writes);
void lt_host_use_close(lt_checked_device *device);

// For a buffer of MPI's at a device's address, and before its block is freed.
void lt_host_use_lend(const lt_buffer *buffer);
void lt_host_use_take_back(lt_checked_device *device, lt_check_block *block);

void lt_host_use_refuse_free(const char *routine, uintptr_t address, int number);
bool lt_host_use_takes_free(uintptr_t address);

#endif
