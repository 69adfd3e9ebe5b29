// The compiler's arrays of map items, and how they become a plan's items.
#ifndef LIGHTER_FRONT_LLVM_MAPS_H
#define LIGHTER_FRONT_LLVM_MAPS_H

#include "map/plan.h"

typedef void lt_mapper(void *handle, void *base, void *begin, int64_t size, int64_t type,
                       const char *name);

typedef struct {
  size_t count;
  void **bases;
  void *const *begins;
  const int64_t *sizes, *types;
  const char *const *names;  // null without -g
  lt_mapper *const *mappers; // may be null
} lt_llvm_maps;

// The bits of a map type that are not an item's flags as they stand.
#define LT_MAP_POINTER_AND_OBJECT 0x10
#define LT_MAP_STRIDED ((int64_t)1 << 44)

// 1 + the index of the struct that an item is a member of, or 0.
static inline size_t lt_map_parent(int64_t type) { return (uint64_t)type >> 48; }

// Adds the items to a plan that has been begun, calling user-defined mappers on the way.
// The table is only looked at, where a compiler has left in doubt which bytes an item means.
LT_MUST_USE lt_status lt_llvm_maps_read(const lt_llvm_maps *maps, lt_table *table, lt_plan *plan);

// For use_device_ptr and use_device_addr, whose results go back into the array of bases.
void lt_llvm_maps_return(const lt_llvm_maps *maps, const lt_plan *plan);

#endif
