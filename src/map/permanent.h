// Entries with an infinite count, and look-ups from outside any construct. All take the lock.
#ifndef LIGHTER_MAP_PERMANENT_H
#define LIGHTER_MAP_PERMANENT_H

#include "map/table.h"

typedef struct {
  lt_entry_kind kind;
  uintptr_t host, device; // equal for storage that both sides share
  size_t size;
  bool is_apart; // though they are equal, as the device has addresses of its own
} lt_binding;

// `*added` is false, with no failure, if the range is already bound in the same way, or for a
// variable or function, bound at all: an inline variable comes with every library that uses it.
LT_MUST_USE lt_status lt_map_bind(lt_table *table, lt_binding binding, bool *added);

// Fails if no entry of this kind starts at `host`, or ompx_hold still holds an associated one.
LT_MUST_USE lt_status lt_map_unbind(lt_table *table, lt_entry_kind kind, uintptr_t host);

// A copy of what an entry says, since another thread may remove it at any time.
typedef struct {
  uintptr_t begin, end, offset; // no end if there is no entry
  bool is_shared, has_last_reference, is_held, is_associated;
} lt_presence;

// The entry that a pointer with this value would match.
lt_presence lt_map_presence(lt_table *table, uintptr_t host);

// False if the byte at `host` is not present.
bool lt_map_look_up(lt_table *table, uintptr_t host, uintptr_t *device);

// The other way round; 0 if no entry has that byte. It looks at them all.
uintptr_t lt_map_original_of(lt_table *table, uintptr_t device);

typedef enum {
  LT_COVERS_NOTHING,
  LT_COVERS_PART,   // one entry holds some of it, and no other any
  LT_COVERS_PIECES, // several entries hold some of it
  LT_COVERS_ALL,    // one entry holds all of it
} lt_coverage;

lt_coverage lt_map_coverage(lt_table *table, const lt_grid *grid);

// Whether any attached pointer has this value on the device. It looks at them all.
bool lt_map_is_pointed_at(lt_table *table, uintptr_t device);

// Of the entries that have memory of their own.
size_t lt_map_total_bytes(lt_table *table);

// Calls `visit` for each entry that is not busy, with the lock held.
void lt_map_visit(lt_table *table, void (*visit)(const lt_entry *, void *), void *argument);

#endif
