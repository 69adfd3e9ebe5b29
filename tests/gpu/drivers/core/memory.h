// The memory that drivers know of. Device memory faults when the host touches it, starts as
// garbage, ends at a guard page, and never has its address used again.
#ifndef LIGHTER_TESTS_DRIVERS_CORE_MEMORY_H
#define LIGHTER_TESTS_DRIVERS_CORE_MEMORY_H

#include "calls.h"

#include <stddef.h>
#include <stdint.h>

// A driver embeds one in each of its devices, and sets all but `used` and `heap`.
typedef struct {
  char name[16]; // in the trace, such as "cuda0"
  size_t capacity, used;
  struct core_heap *heap;
  uint64_t peers; // the `bit` of each other device whose memory its kernels may use
  uint64_t bit;   // its own, or 0; NVIDIA takes the low 32 and AMD the high 32
} core_device;

typedef enum {
  CORE_DEVICE,     // hidden from the host
  CORE_GLOBAL,     // the same, but part of a module
  CORE_PINNED,     // host memory that the driver allocated
  CORE_MANAGED,    // open to the host and to all devices
  CORE_REGISTERED, // the program's own memory, pinned
} core_memory_kind;

typedef struct {
  uintptr_t address;
  size_t size;
  core_memory_kind kind;
  core_device *device; // may be null for host memory
  const char *name;    // of a global
  uint64_t flags;      // the driver's to use; 0 at first
} core_block;

// CORE_DEVICE, _PINNED or _MANAGED. The address is a multiple of `alignment`, which is a power of
// two up to 4096. Null if the device is full.
CORE_EXPORT core_block *core_allocate(core_device *device, core_memory_kind kind, size_t size,
                                      size_t alignment);
// Overlap with other blocks is the driver's to judge: see core_find_overlap.
CORE_EXPORT core_block *core_register(core_device *device, uintptr_t address, size_t size);
CORE_EXPORT void core_release(core_block *block);

// The newest live block that holds all of the range, or any of it; else null.
CORE_EXPORT core_block *core_find(uintptr_t address, size_t size);
CORE_EXPORT core_block *core_find_overlap(uintptr_t address, size_t size);
// Whether the range is the program's own memory: no part was ever handed out by core_allocate or
// as a global.
CORE_EXPORT bool core_is_ordinary(uintptr_t address, size_t size);
// Why core_find fails, for a message: "freed memory", "past the end of an allocation" or
// "memory that the driver does not know".
CORE_EXPORT const char *core_why_not_found(uintptr_t address, size_t size);

typedef struct {
  uintptr_t to, from;
  size_t size;                     // of a row
  size_t rows, to_step, from_step; // 0 rows mean 1
} core_transfer;

// These do the work now and trace it, so a driver calls them once the work is waited for. Each
// side must lie in one live block or be ordinary; if not, they reject it and return false.
CORE_EXPORT bool core_copy(const core_transfer *transfer);
CORE_EXPORT bool core_fill(uintptr_t address, size_t size, const void *pattern,
                           size_t pattern_size);

// The same without trace or message, for the driver's own use.
CORE_EXPORT bool core_read(void *to, uintptr_t from, size_t size);
CORE_EXPORT bool core_write(uintptr_t to, const void *from, size_t size);

#endif
