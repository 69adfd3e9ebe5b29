// Entries with an infinite count, and look-ups from outside any construct. All take the lock.
#ifndef LIGHTER_MAP_PERMANENT_H
#define LIGHTER_MAP_PERMANENT_H

#include "map/table.h"

typedef struct {
  lt_entry_kind kind;
  uintptr_t host, device; // equal for storage that both sides share
  size_t size;
} lt_binding;

// `*added` is false, with no failure, if the range is already bound in the same way, or for a
// variable or function, bound at all: an inline variable comes with every library that uses it.
LT_MUST_USE lt_status lt_map_bind(lt_table *table, lt_binding binding, bool *added);

// Fails if no entry of this kind starts at `host`, or ompx_hold still holds an associated one.
LT_MUST_USE lt_status lt_map_unbind(lt_table *table, lt_entry_kind kind, uintptr_t host);

// False if the byte at `host` is not present.
bool lt_map_look_up(lt_table *table, uintptr_t host, uintptr_t *device);

// Calls `visit` for each entry that is not busy, in address order, with the lock held.
void lt_map_visit(lt_table *table, void (*visit)(const lt_entry *, void *), void *argument);

#endif
