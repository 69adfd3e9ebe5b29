// The ranges of memory that a driver treats as one piece each. A copy must not cross their ends.
#ifndef LIGHTER_BACKEND_GPU_REGIONS_H
#define LIGHTER_BACKEND_GPU_REGIONS_H

#include "base/btree.h"
#include "base/rwlock.h"

typedef struct {
  uintptr_t begin, end; // both 0 for none
  uintptr_t origin;     // the driver's address for it, before alignment or after pinning
  size_t users;         // of memory that the program pinned
} lt_gpu_region;

// Starts zeroed.
typedef struct {
  lt_btree by_end;
  lt_rwlock lock;
} lt_gpu_regions;

// One that is there already stays as it is. False when out of memory.
LT_MUST_USE bool lt_gpu_regions_add(lt_gpu_regions *regions, lt_gpu_region region);

// The region that holds the address. Finding takes the lock shared, the other two exclusively.
lt_gpu_region lt_gpu_regions_find(lt_gpu_regions *regions, uintptr_t address);
lt_gpu_region lt_gpu_regions_remove(lt_gpu_regions *regions, uintptr_t address);
lt_gpu_region lt_gpu_regions_count_user(lt_gpu_regions *regions, uintptr_t address, int change);

#endif
