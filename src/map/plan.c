#include "map/plan.h"

#include <string.h>

bool lt_plan_resize_index(lt_plan *plan, size_t count) {
  size_t slots = 256;
  while (slots <= 2 * count) slots *= 2;
  plan->touch_index.count = 0;
  if (!LT_VECTOR_RESERVE(plan->touch_index, slots)) return false;
  memset(plan->touch_index.at, 0, slots * sizeof *plan->touch_index.at);
  plan->touch_index.count = slots;
  plan->epoch = 0;
  return true;
}

void lt_plan_destroy(lt_plan *plan) {
  LT_VECTOR_FREE(plan->items);
  LT_VECTOR_FREE(plan->sections);
  LT_VECTOR_FREE(plan->privates);
  LT_VECTOR_FREE(plan->unused_blocks);
  LT_VECTOR_FREE(plan->parameters);
  LT_VECTOR_FREE(plan->touches);
  LT_VECTOR_FREE(plan->touch_index);

  LT_VECTOR_FREE(plan->attachment_changes);
  lt_batch_destroy(&plan->batch);
}
