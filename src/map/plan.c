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

uint32_t lt_plan_tally(const lt_plan *plan, const lt_touch *touch) {
  uint32_t tally = 0;
  LT_FOR_EACH(const lt_item, item, plan->items)
    tally += (item->flags & (LT_ITEM_ROLES | LT_ITEM_TALLIED)) == LT_ITEM_TALLIED &&
             item->touch == (size_t)(touch - plan->touches.at);
  return LT_MAX(tally, 1);
}

lt_status lt_plan_add_owner(lt_plan *plan, const lt_item *item) {
  size_t count = plan->batch.ops.count;
  if (!count) return LT_OK;
  lt_op_owner added = {item, count - 1, plan->batch.ops.at[count - 1].size};
  const lt_op_owner *last = plan->owners.count ? &plan->owners.at[plan->owners.count - 1] : NULL;
  if (last && last->last_op == added.last_op && last->last_size == added.last_size) return LT_OK;
  if (!LT_VECTOR_RESERVE(plan->owners, 1)) return lt_out_of_memory();
  LT_VECTOR_NEXT(plan->owners) = added;
  return LT_OK;
}

lt_status lt_plan_add_grid(lt_plan *plan, lt_item item, const lt_grid *grid) {
  item.begin = grid->first;
  item.size = grid->span;
  if (grid->axis_count) {
    if (!LT_VECTOR_RESERVE(plan->grids, 1)) return lt_out_of_memory();
    lt_item_grid *listed = &LT_VECTOR_NEXT(plan->grids);
    listed->item = plan->items.count;
    lt_grid_copy(&listed->grid, grid);
    item.flags |= LT_ITEM_STRIDED;
  }
  lt_plan_add(plan, item);
  return LT_OK;
}

static int compare_with_item(const void *index, const void *listed) {
  size_t wanted = *(const size_t *)index, item = ((const lt_item_grid *)listed)->item;
  return (wanted > item) - (wanted < item);
}

void lt_plan_grid(const lt_plan *plan, const lt_item *item, lt_grid *grid) {
  size_t index = (size_t)(item - plan->items.at);
  // The checker takes the size away from an item that it has refused.
  const lt_item_grid *listed =
      (item->flags & LT_ITEM_STRIDED) && item->size
          ? bsearch(&index, plan->grids.at, plan->grids.count, sizeof *listed, compare_with_item)
          : NULL;
  if (listed) lt_grid_copy(grid, &listed->grid);
  else lt_grid_of_range(grid, item->begin, item->size);
}

void lt_plan_destroy(lt_plan *plan) {
  LT_VECTOR_FREE(plan->items);
  LT_VECTOR_FREE(plan->grids);
  LT_VECTOR_FREE(plan->privates);
  LT_VECTOR_FREE(plan->unused_blocks);
  LT_VECTOR_FREE(plan->parameters);
  LT_VECTOR_FREE(plan->touches);
  LT_VECTOR_FREE(plan->touch_index);
  LT_VECTOR_FREE(plan->owners);
  LT_VECTOR_FREE(plan->attachment_changes);
  lt_batch_destroy(&plan->batch);
}
