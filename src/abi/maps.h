// The compiler's arrays of map items, and how they become a plan's items.
#ifndef LIGHTER_ABI_MAPS_H
#define LIGHTER_ABI_MAPS_H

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
} lt_abi_maps;

// The bits of a map type.
#define LT_MAP_TO 0x1
#define LT_MAP_FROM 0x2
#define LT_MAP_ALWAYS 0x4
#define LT_MAP_DELETE 0x8
#define LT_MAP_POINTER_AND_OBJECT 0x10
#define LT_MAP_PARAMETER 0x20
#define LT_MAP_RETURN 0x40
#define LT_MAP_PRIVATE 0x80
#define LT_MAP_LITERAL 0x100
#define LT_MAP_IMPLICIT 0x200
#define LT_MAP_CLOSE 0x400
#define LT_MAP_PRESENT 0x1000
#define LT_MAP_HOLD 0x2000
#define LT_MAP_ATTACH 0x4000
#define LT_MAP_NULL_IF_ABSENT 0x8000
#define LT_MAP_STRIDED ((int64_t)1 << 44)

// 1 + the index of the struct that an item is a member of, or 0.
static inline size_t lt_map_parent(int64_t type) { return (uint64_t)type >> 48; }

// Adds the items to a plan that has been begun, calling user-defined mappers on the way.
LT_MUST_USE lt_status lt_abi_maps_read(const lt_abi_maps *maps, lt_plan *plan);

// For use_device_ptr and use_device_addr, whose results go back into the array of bases.
void lt_abi_maps_return(const lt_abi_maps *maps, const lt_plan *plan);

#endif
