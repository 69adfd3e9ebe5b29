// A back end that is as unlike the CPU's as the interface allows: the host cannot use its
// addresses, it does nothing until it is waited for, and it fails on demand. It takes the place of
// the real back ends in any test that links it.
#ifndef LIGHTER_TESTS_STAND_IN_H
#define LIGHTER_TESTS_STAND_IN_H

#include "front/llvm/maps.h"
#include "runtime/device.h"

extern struct stand_in {
  atomic_size_t bytes_held, allocations, batches;
  atomic_size_t capacity;               // 0 for no limit
  atomic_int allocations_until_failure; // fails while this is 1, and counts down to it; 0 for never
  atomic_int batches_until_failure;     // fails once, on reaching 0
  void (*kernel)(const uintptr_t *parameters, size_t count);
} stand_in;

// Makes it a back end with dear calls, which also spoils all the memory that is said to be fresh.
void stand_in_act_as_gpu(void);

// Where the test can read the memory at a device address.
void *stand_in_memory(uintptr_t address);

// The prepared device, with one kernel registered.
lt_device *stand_in_device(void);

// Runs a construct as the entry points do, but returns its failure.
lt_status stand_in_construct(lt_construct_kind kind, const lt_llvm_maps *maps);

#endif
