#include "observe/blocks.h"

#include "base/intern.h"

#include <string.h>

#define RECORD_SIZE lt_round_up(sizeof(lt_block_record), LT_CACHE_LINE)

void lt_blocks_add(lt_device_record *device, lt_operation *allocation) {
  const char *name = lt_intern(allocation->name);
  lt_mutex_lock(&device->lock);
  lt_block_record *record = lt_slab_take(&device->records, RECORD_SIZE);
  if (record && !lt_btree_put(&device->blocks, ~allocation->block, record)) {
    lt_slab_give(&device->records, record, RECORD_SIZE);
    record = NULL;
  }
  if (record)
    *record = (lt_block_record){
        allocation->host, allocation->device, allocation->size, name, allocation->is_private, {0}};
  lt_mutex_unlock(&device->lock);
  allocation->record = record;
}

void lt_blocks_take(lt_device_record *device, lt_operation *release) {
  lt_mutex_lock(&device->lock);
  lt_block_record *record = lt_btree_find(&device->blocks, ~release->block).value;
  release->device = record ? record->device : release->block;
  if (record) {
    release->host = record->host;
    release->size = record->size;
    release->name = record->name;
    release->is_private = record->is_private;
    memcpy(release->of_block, record->for_profile, sizeof release->of_block);
    lt_btree_remove(&device->blocks, ~release->block);
    lt_slab_give(&device->records, record, RECORD_SIZE);
  }
  lt_mutex_unlock(&device->lock);
}

const char *lt_blocks_name(lt_device_record *device, uintptr_t block) {
  lt_mutex_lock(&device->lock);
  const lt_block_record *record = block ? lt_btree_find(&device->blocks, ~block).value : NULL;
  const char *name = record ? record->name : NULL;
  lt_mutex_unlock(&device->lock);
  return name;
}

bool lt_blocks_find(lt_device_record *device, uintptr_t address, lt_block_record *found) {
  lt_mutex_lock(&device->lock);
  const lt_block_record *record = lt_btree_above(&device->blocks, ~address - 1).value;
  bool holds = record && address - record->device < record->size;
  if (holds) *found = *record;
  lt_mutex_unlock(&device->lock);
  return holds;
}

uintptr_t lt_blocks_first(lt_device_record *device) {
  lt_mutex_lock(&device->lock);
  uintptr_t first = lt_btree_above(&device->blocks, 0).key;
  lt_mutex_unlock(&device->lock);
  return first ? ~first : 0;
}

void lt_blocks_visit(lt_device_record *device, void (*visit)(lt_block_record *, void *),
                     void *argument) {
  lt_mutex_lock(&device->lock);
  for (lt_btree_pair next = {0}; (next = lt_btree_above(&device->blocks, next.key)).key;)
    visit(next.value, argument);
  lt_mutex_unlock(&device->lock);
}
