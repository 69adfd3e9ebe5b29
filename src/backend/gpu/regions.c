#include "backend/gpu/device.h"

#include <stdlib.h>

static lt_gpu_region *find(const lt_gpu_regions *regions, uintptr_t address) {
  lt_gpu_region *region = lt_btree_above(&regions->by_end, address).value;
  return region && region->begin <= address ? region : NULL;
}

bool lt_gpu_regions_add(lt_gpu_regions *regions, lt_gpu_region region) {
  lt_gpu_region *kept = malloc(sizeof *kept);
  if (!kept) return false;
  *kept = region;
  lt_write_lock(&regions->lock);
  bool is_known = lt_btree_find(&regions->by_end, region.end).key;
  bool is_added = !is_known && lt_btree_put(&regions->by_end, region.end, kept);
  lt_write_unlock(&regions->lock);
  if (!is_added) free(kept);
  return is_known || is_added;
}

lt_gpu_region lt_gpu_regions_find(lt_gpu_regions *regions, uintptr_t address) {
  lt_read_lock(&regions->lock);
  const lt_gpu_region *region = find(regions, address);
  lt_gpu_region found = region ? *region : (lt_gpu_region){0};
  lt_read_unlock(&regions->lock);
  return found;
}

lt_gpu_region lt_gpu_regions_remove(lt_gpu_regions *regions, uintptr_t address) {
  lt_write_lock(&regions->lock);
  lt_gpu_region *region = find(regions, address), found = region ? *region : (lt_gpu_region){0};
  if (region) lt_btree_remove(&regions->by_end, region->end);
  lt_write_unlock(&regions->lock);
  free(region);
  return found;
}

lt_gpu_region lt_gpu_regions_count_user(lt_gpu_regions *regions, uintptr_t address, int change) {
  lt_write_lock(&regions->lock);
  lt_gpu_region *region = find(regions, address);
  if (region) region->users += (size_t)change;
  lt_gpu_region found = region ? *region : (lt_gpu_region){0};
  lt_write_unlock(&regions->lock);
  return found;
}
