// The mapping rules of OpenMP 5.2. They change the table and fill a plan, and touch no device.
//
//   target:      acquire, (allocate), plan_entry, (run), plan_exit, (run), finish
//   enter data:  acquire, (allocate), plan_entry, (run), finish
//   exit data:   acquire, plan_exit, (run), finish
//   update:      plan_update, (run), finish
//
// The steps in brackets are the runtime's. If acquire or plan_update fails there is nothing to
// undo; after any later failure, lt_map_undo takes the place of finish. Either way the runtime then
// frees the plan's unused blocks.
#ifndef LIGHTER_MAP_MAP_H
#define LIGHTER_MAP_MAP_H

#include "map/plan.h"

// Finds or makes the entry of every item as one atomic step, pins it, and on entry counts it.
// The runtime then provides the blocks of the new entries and of the plan's privates.
LT_MUST_USE lt_status lt_map_acquire(lt_table *table, lt_plan *plan);

// Plans the copies in and the attachments, and lists the kernel's parameters.
LT_MUST_USE lt_status lt_map_plan_entry(lt_table *table, lt_plan *plan);

// For a plan that withholds its entries, which are sure to go with it: adds the copies out that are
// certain before its kernel has run. lt_map_plan_exit then leaves them out.
LT_MUST_USE lt_status lt_map_plan_certain_copies(lt_table *table, lt_plan *plan);

// Lowers the counts, and replaces the batch with the copies out.
LT_MUST_USE lt_status lt_map_plan_exit(lt_table *table, lt_plan *plan);

LT_MUST_USE lt_status lt_map_plan_update(lt_table *table, lt_plan *plan);

// Removes the entries whose count fell to zero, and lets go of the rest.
void lt_map_finish(lt_table *table, lt_plan *plan);

// Puts the counts and the attachments back as they were before the construct.
void lt_map_undo(lt_table *table, lt_plan *plan);

#endif
