#include "optimize.h"

#include "collapse.h"
#include "flang.h"
#include "scalar_loops.h"

#include <stdio.h>

// Lighter's own transformations of a CPU's code, each a call that takes the unit.
static lt_status transform(lt_unit *unit) {
  (void)unit;
  return LT_OK;
}

lt_status lt_optimize_prepare(lt_unit *unit) {
  if (!unit->level || !lt_machine_is_cpu(unit->target.machine)) return LT_OK;
  LT_TRY(lt_flang_inline_loops(unit));    // before anything that looks for loops
  LT_TRY(lt_split_collapsed_loops(unit)); // next, as it learns from the vector loops
  if (unit->level > 1) LT_TRY(lt_scalar_loops_restore(unit));
  return transform(unit);
}

lt_status lt_optimize(lt_unit *unit) {
  char pipeline[16];
  snprintf(pipeline, sizeof pipeline, "default<O%u>", unit->level);
  return lt_unit_run_passes(unit, pipeline);
}
