// One body of tests for every back end. It uses the default device, and holds on real GPUs too.
#ifndef LIGHTER_TESTS_BACKEND_BODY_H
#define LIGHTER_TESTS_BACKEND_BODY_H

#include "harness.h"

#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEVICE omp_get_default_device()
#define HOST omp_get_initial_device()

#ifdef __cplusplus
extern "C" {
#endif

// Not every omp.h declares these.
void *llvm_omp_target_alloc_host(size_t size, int device);
void *llvm_omp_target_alloc_shared(size_t size, int device);
void llvm_omp_target_free_host(void *memory, int device);
void llvm_omp_target_free_shared(void *memory, int device);
void *llvm_omp_target_lock_mem(void *memory, size_t size, int device);
void llvm_omp_target_unlock_mem(void *memory, int device);
#if __clang_major__ < 18
void *omp_target_memset(void *memory, int byte, size_t size, int device);
#endif

// Kernels for AMD have no C library. `say` prints a line, or nothing there.
extern int has_libc;
void say(int number);
#pragma omp declare target(has_libc, say)

#ifdef __cplusplus
}
#endif

// On an APU a map may give the host's own storage, and then no copy can be seen to be stale.
static inline bool is_copied(const void *mapped) {
  return omp_get_mapped_ptr(mapped, DEVICE) != mapped;
}

// It has no short period, so a piece that lands in the wrong place shows.
static inline unsigned char pattern_at(size_t index) {
  return (unsigned char)((uint32_t)index * 2654435761U >> 24);
}

#endif
