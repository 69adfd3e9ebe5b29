#include "base/batch.h"

// A mapper alternates between an element and what it points at, so look past one copy.
enum { COPIES_TO_LOOK_BACK = 2 };

lt_status lt_batch_add_copy(lt_batch *batch, lt_op copy) {
  size_t count = batch->ops.count;
  for (size_t back = 1; back <= LT_MIN(count, COPIES_TO_LOOK_BACK); back++) {
    lt_op *earlier = &batch->ops.at[count - back];
    if (earlier->kind != copy.kind) break;
    if (earlier->to + earlier->size != copy.to || earlier->from + earlier->size != copy.from ||
        earlier->rows)
      continue;
    lt_op joined = *earlier;
    joined.size += copy.size;
    // Keeping the joined copy last lets the next element join it too.
    *earlier = batch->ops.at[count - 1];
    batch->ops.at[count - 1] = joined;
    return LT_OK;
  }
  return lt_batch_add(batch, copy);
}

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
}
