// Making entries for the items that have none. The caller holds the table's lock exclusively.
#ifndef LIGHTER_MAP_CREATE_H
#define LIGHTER_MAP_CREATE_H

#include "map/plan.h"

// Adds entries marked LT_STATE_NEW, and gives their items touches; other items get none. Items that
// overlap each other share one entry, so that their order does not matter. `*unmatched` is the
// number of items that still have to be matched. After a failure, discard the entries.
LT_MUST_USE lt_status lt_create_missing(lt_table *table, lt_plan *plan, size_t *unmatched);

void lt_create_discard(lt_table *table, lt_plan *plan);

// Lists the storage of the private items, which needs no lock.
LT_MUST_USE lt_status lt_create_privates(lt_plan *plan);

#endif
