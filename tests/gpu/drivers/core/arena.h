// The one range of addresses from which the core takes all memory, and who may touch it when.
#ifndef LIGHTER_TESTS_DRIVERS_CORE_ARENA_H
#define LIGHTER_TESTS_DRIVERS_CORE_ARENA_H

#include "memory.h"

// Whole pages that nobody may touch yet, with a guard page after them.
uintptr_t arena_take(size_t size);
void arena_discard(uintptr_t address, size_t size);
void arena_bounds(uintptr_t *first, uintptr_t *end);
bool arena_overlaps(uintptr_t address, size_t size);
// Of every page that the range touches; as for mprotect.
void arena_protect(uintptr_t address, size_t size, int protection);

// A block in pages that its module owns.
core_block *memory_add_global(core_device *device, uintptr_t address, size_t size,
                              const char *name);
// Opens all that a kernel on this device may use, except globals; null closes it again.
void memory_open_to(const core_device *device);
// Opens or closes one range for a copy.
void memory_expose(const core_block *block, uintptr_t address, size_t size, bool is_open);
const char *memory_kind_name(const core_block *block); // "host" for null

void heap_expose(const core_device *device, bool is_open);
// These need it open. Null if more than `limit` bytes would be in use; false for a bad pointer.
void *heap_allocate(core_device *device, size_t size, size_t limit);
bool heap_release(core_device *device, void *memory);

#endif
