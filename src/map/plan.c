#include "map/plan.h"

#include <string.h>

static LT_COLD bool resize_index(lt_plan *plan, size_t count) {
  size_t slots = 256;
  while (slots < count + count / 2) slots *= 2;
  plan->touch_index.count = 0;
  if (!LT_VECTOR_RESERVE(plan->touch_index, slots)) return false;
  memset(plan->touch_index.at, 0, slots * sizeof *plan->touch_index.at);
  plan->touch_index.count = slots;
  plan->epoch = 0;
  return true;
}

bool lt_plan_reserve_touches(lt_plan *plan, size_t count) {
  plan->touches.count = plan->unused_blocks.count = 0;
  bool index_serves = plan->touch_index.count > count + count / 4 && plan->epoch != UINT32_MAX;
  if (!index_serves && !resize_index(plan, count)) return false;
  plan->epoch++;
  // With room for every block set aside now, letting go of entries cannot fail.
  return LT_VECTOR_RESERVE(plan->touches, count) && LT_VECTOR_RESERVE(plan->unused_blocks, count);
}

void lt_plan_destroy(lt_plan *plan) {
  LT_VECTOR_FREE(plan->items);
  LT_VECTOR_FREE(plan->sections);
  LT_VECTOR_FREE(plan->needs);
  LT_VECTOR_FREE(plan->unused_blocks);
  LT_VECTOR_FREE(plan->parameters);
  LT_VECTOR_FREE(plan->touches);
  LT_VECTOR_FREE(plan->touch_index);
  LT_VECTOR_FREE(plan->created);
  LT_VECTOR_FREE(plan->attachment_changes);
  lt_batch_destroy(&plan->batch);
}
