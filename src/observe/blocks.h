// The device memory that has been allocated since observing began.
#ifndef LIGHTER_OBSERVE_BLOCKS_H
#define LIGHTER_OBSERVE_BLOCKS_H

#include "base/mutex.h"
#include "watch/event.h"

typedef struct lt_block_record {
  uintptr_t host, device;
  size_t size;
  const char *name; // interned
  bool is_private;
  uint64_t for_profile[4];
} lt_block_record;

typedef struct lt_device_record {
  lt_mutex lock;
  lt_btree
      blocks; // by the complement of the runtime's address, so that "above" finds the one below
  lt_slab records;
  atomic_bool is_announced;
  struct lt_device_record *next;
  const lt_watched_device *device;
} lt_device_record;

// Sets the operation's record.
void lt_blocks_add(lt_device_record *device, lt_operation *allocation);

// Fills in what is known, and drops the record.
void lt_blocks_take(lt_device_record *device, lt_operation *release);

// The name of the block that the runtime knows by this address; null if unknown.
const char *lt_blocks_name(lt_device_record *device, uintptr_t block);

// Copies out the record of the block that holds a device address. False if there is none.
bool lt_blocks_find(lt_device_record *device, uintptr_t address, lt_block_record *found);

// The runtime's address of some block; 0 if there is none.
uintptr_t lt_blocks_first(lt_device_record *device);

// With the record's lock held.
void lt_blocks_visit(lt_device_record *device, void (*visit)(lt_block_record *, void *),
                     void *argument);

#endif
