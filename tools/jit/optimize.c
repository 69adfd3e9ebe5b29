#include "optimize.h"

#include "collapse.h"
#include "flang.h"
#include "scalar_loops.h"

#include <stdio.h>

lt_status lt_optimize_prepare(lt_unit *unit) {
  if (!unit->level || !lt_machine_is_cpu(unit->target.machine)) return LT_OK;
  LT_TRY(lt_flang_inline_loops(unit));    // before anything that looks for loops
  LT_TRY(lt_split_collapsed_loops(unit)); // while it can learn from the vector loops
  return unit->level > 1 ? lt_scalar_loops_restore(unit) : LT_OK;
}

lt_status lt_optimize(lt_unit *unit) {
  char pipeline[16];
  LT_TRY(ir_verify(unit->module, "after Lighter's transformations"));
  snprintf(pipeline, sizeof pipeline, "default<O%u>", unit->level);
  return lt_unit_run_passes(unit, pipeline);
}
