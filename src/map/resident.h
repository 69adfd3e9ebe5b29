// The short way for the commonest target construct: one whose data is all on the device already,
// and which therefore only counts its entries and translates its parameters. It reads the
// compiler's arrays as they are, and leaves everything else to the general rules in map.h.
#ifndef LIGHTER_MAP_RESIDENT_H
#define LIGHTER_MAP_RESIDENT_H

#include "map/plan.h"

enum { LT_RESIDENT_MAX_ITEMS = 64 };

// Items without mappers. The low 16 bits of a type are an item's flags.
typedef struct {
  size_t count;
  void *const *bases, *const *begins;
  const int64_t *sizes, *types;
} lt_item_arrays;

typedef struct {
  size_t entry_count, parameter_count;
  lt_entry *entries[LT_RESIDENT_MAX_ITEMS]; // each counted and pinned once; null once released
  uintptr_t parameters[1 + LT_RESIDENT_MAX_ITEMS]; // the first is spare
  uint8_t entry_of_item[LT_RESIDENT_MAX_ITEMS];    // past the count for an item with none
} lt_resident;

// False, with nothing changed, if the construct needs the general rules.
bool lt_resident_acquire(lt_table *table, const lt_item_arrays *items, lt_resident *held);

// The same, but also false unless a data construct keeps each entry present, and the device has a
// copy of its own. Then the end of this construct and of others in progress copies none back.
bool lt_resident_acquire_lasting(lt_table *table, const lt_item_arrays *items, lt_resident *held);

// False if another thread has meanwhile left this construct with the last reference to an entry.
bool lt_resident_release(lt_resident *held);

// Moves what is still held into a plan that has just been begun, for the general rules to end.
LT_MUST_USE lt_status lt_resident_hand_over(const lt_item_arrays *items, const lt_resident *held,
                                            lt_plan *plan);

#endif
