// Making entries for the items that have none. The caller holds the table's lock exclusively.
#ifndef LIGHTER_MAP_CREATE_H
#define LIGHTER_MAP_CREATE_H

#include "map/plan.h"

// Adds entries marked LT_STATE_NEW. Items that overlap each other get one entry, so that their
// order does not matter. After a failure, discard them.
LT_MUST_USE lt_status lt_create_missing(lt_table *table, lt_plan *plan);

void lt_create_discard(lt_table *table, lt_plan *plan);

// Lists the device memory for the new entries and the private items. Every item has its touch.
LT_MUST_USE lt_status lt_create_list_needs(const lt_table *table, lt_plan *plan);

#endif
