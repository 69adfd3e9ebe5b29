#include "base/batch.h"

lt_status lt_batch_add_rows(lt_batch *batch, lt_op copy, lt_rows rows) {
  if (rows.count == 1 || (rows.to_pitch == copy.size && rows.from_pitch == copy.size)) {
    copy.size *= rows.count;
    return lt_batch_add_copy(batch, copy);
  }
  const lt_rows *last = batch->rows.count ? &batch->rows.at[batch->rows.count - 1] : NULL;
  if (!last || last->count != rows.count || last->to_pitch != rows.to_pitch ||
      last->from_pitch != rows.from_pitch) {
    if (!LT_VECTOR_RESERVE(batch->rows, 1)) return lt_out_of_memory();
    LT_VECTOR_NEXT(batch->rows) = rows;
  }
  copy.rows = (uint32_t)batch->rows.count;
  return lt_batch_add(batch, copy);
}

void lt_batch_destroy(lt_batch *batch) {
  LT_VECTOR_FREE(batch->ops);
  LT_VECTOR_FREE(batch->rows);
  LT_VECTOR_FREE(batch->fresh);
}
