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

// A map type's low bits are, from the lowest: to, from, always, delete, pointer and object,
// parameter, returned, private, literal, implicit, close, one unused, present, hold, attach, and
// null if absent. Lighter's flags have the same values.
_Static_assert(LT_ITEM_TO == 0x1 && LT_ITEM_FROM == 0x2 && LT_ITEM_ALWAYS == 0x4 &&
                   LT_ITEM_DELETE == 0x8 && LT_ITEM_PARAMETER == 0x20 && LT_ITEM_RETURNED == 0x40 &&
                   LT_ITEM_PRIVATE == 0x80 && LT_ITEM_LITERAL == 0x100 &&
                   LT_ITEM_IMPLICIT == 0x200 && LT_ITEM_CLOSE == 0x400 &&
                   LT_ITEM_PRESENT == 0x1000 && LT_ITEM_HOLD == 0x2000 &&
                   LT_ITEM_ATTACH == 0x4000 && LT_ITEM_NULL_IF_ABSENT == 0x8000,
               "else the map types need translating");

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
