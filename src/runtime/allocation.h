// Memory that the program allocates itself, with omp_target_alloc and its kin.
#ifndef LIGHTER_RUNTIME_ALLOCATION_H
#define LIGHTER_RUNTIME_ALLOCATION_H

#include "runtime/device.h"

// 0 if there is no room.
uintptr_t lt_allocation_make(lt_device *device, size_t size, lt_memory_kind kind);

// False, with nothing freed, if no allocation of this device starts there.
bool lt_allocation_free(lt_device *device, uintptr_t address);

// Whether the address lies within one of this device's allocations.
bool lt_allocation_holds(lt_device *device, uintptr_t address);

// Of all of this device's allocations.
size_t lt_allocation_total_bytes(lt_device *device);

// Keeps pinned and managed memory, which the host uses too.
void lt_allocation_free_device_memory(lt_device *device);

#endif
