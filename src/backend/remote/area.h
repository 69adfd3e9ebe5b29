// A memory file, handed out in pages.
#ifndef LIGHTER_BACKEND_REMOTE_AREA_H
#define LIGHTER_BACKEND_REMOTE_AREA_H

#include "backend/backend.h"
#include "base/extents.h"
#include "base/mutex.h"

typedef struct {
  lt_range addresses;     // as the device has them
  uintptr_t window;       // added to one of those, gives the host's way to the same memory
  bool grows;             // only its start is mapped, up to the last page in use
  _Atomic size_t *mapped; // how much that is; workers read it
  lt_mutex lock;
  lt_extents free_pages;
} lt_area;

static inline bool lt_range_holds(lt_range range, uintptr_t address, size_t size) {
  return address - range.address < range.size && lt_fits(address - range.address, size, range.size);
}

static inline bool lt_area_holds(const lt_area *area, uintptr_t address, size_t size) {
  size_t mapped = area->grows ? *area->mapped : area->addresses.size;
  return lt_range_holds((lt_range){area->addresses.address, mapped}, address, size);
}

bool lt_area_allocate(lt_area *area, lt_memory *wanted);
void lt_area_release(lt_area *area, lt_memory given);

// Maps at least the first `size` bytes. The caller holds the lock, or has the area to itself.
bool lt_area_grow(lt_area *area, size_t size);

// Changes the size of the mapping of a file in place, without the file's descriptor.
bool lt_area_resize_mapping(lt_range mapping, size_t size);

size_t lt_area_machine_bytes(void);

// False if the machine could not hold that much, which a memory file finds out too late.
bool lt_area_is_possible(size_t size);

// Gives whole pages their memory ahead of use where that pays, or takes it back.
void lt_area_back(const lt_area *area, lt_range pages);
void lt_area_drop(const lt_area *area, lt_range pages);

#endif
