#include "check/host/copies.h"

#include "check/host/marks.h"
#include "check/host/watchpoints.h"
#include "check/shadow.h"
#include "check/unordered.h"

static uintptr_t end_of(lt_range range) { return range.address + range.size; }

typedef struct {
  lt_range host, device;
  lt_check_block *block;
  bool is_with_original;
} row;

static row row_of(const lt_checked_device *device, const lt_batch *batch, const lt_op *op,
                  size_t index) {
  lt_rows rows = lt_batch_rows(batch, op);
  lt_range to = {op->to + index * rows.to_pitch, op->size};
  lt_range from = {op->from + index * rows.from_pitch, op->size};
  bool is_out = op->kind == LT_OP_COPY_OUT;
  row found = {is_out                      ? to
               : op->kind == LT_OP_COPY_IN ? from
                                           : (lt_range){0},
               is_out ? from : to, NULL, false};
  lt_check_block *block = lt_check_block_at(device, found.device.address);
  if (!block || !block->shadow || block->kind == LT_BLOCK_GLOBAL || block->is_freed ||
      lt_block_part(block, found.device).size != op->size)
    return found;
  found.block = block;
  found.is_with_original =
      block->host && block->begin - block->host == found.device.address - found.host.address;
  return found;
}

// What the runtime writes on the device is no kernel's change.
static void follow_write(const lt_op *op, row each) {
  lt_host_mark *mark = each.block ? each.block->mark : NULL;
  if (!mark) return;
  unsigned char *agreed = mark->agreed + (each.device.address - each.block->begin);
  if (op->kind == LT_OP_COPY_IN) memcpy(agreed, (const void *)each.host.address, op->size);
  else if (op->kind == LT_OP_STORE) memcpy(agreed, &op->from, sizeof op->from);
  else if (op->kind == LT_OP_FILL) memset(agreed, (int)op->from, op->size);
  else lt_marks_remove(mark);
}

static void begin_row(lt_checked_device *device, const lt_op *op, row each) {
  bool is_out = op->kind == LT_OP_COPY_OUT;
  LT_FOR_EACH_HOST_OBJECT(object, each.host) {
    // What it overwrites on the device is the concern of another check.
    if (is_out || each.is_with_original) continue;
    lt_suspect suspect = lt_marks_find(object, each.host, LT_READ_IN_BULK);
    if (suspect.mark && suspect.mark->kind == LT_MARK_STALE)
      lt_marks_report(suspect, 0, "a copy", false);
  }
  lt_watchpoints_drop(each.host);
  LT_FOR_EACH_HOST_OBJECT(object, each.host) {
    lt_marks_open(object, each.host, LT_HOST_OPEN);
    if (is_out) lt_marks_note_host_write(object, each.host);
  }
  if (!is_out) follow_write(op, each);
  if (each.block) lt_unordered_note_copy(device, each.block, op, each.device, each.host);
}

void lt_marks_begin_copies(lt_checked_device *device, const lt_batch *batch) {
  LT_FOR_EACH(const lt_op, op, batch->ops)
    for (size_t i = 0; op->size && i < lt_batch_rows(batch, op).count; i++)
      begin_row(device, op, row_of(device, batch, op, i));
}

static void mark_undefined(const lt_checked_device *device, row each) {
  const lt_check_block *block = each.block;
  LT_FOR_EACH_HOST_OBJECT(object, each.host)
    LT_FOR_EACH_MARK(mark, object)
      if (mark->kind == LT_MARK_UNDEFINED &&
          lt_range_holds(each.host, mark->bytes.address, mark->bytes.size)) {
        bool is_last = object->mark_count == 1;
        lt_marks_remove(mark);
        if (is_last) break;
      }
  if (!block || block->is_descriptor ||
      (each.device.address - each.host.address) % sizeof lt_poison)
    return;
  lt_host_mark *mark = NULL;
  uintptr_t offset = each.host.address - each.device.address;
  for (lt_range rest = each.device; rest.size;) {
    uintptr_t poisoned = lt_shadow_find_poison(device, block, rest);
    if (!poisoned) return;
    if (!mark && (mark = lt_marks_add(LT_MARK_UNDEFINED, each.host, block->name))) {
      mark->origin = lt_origin_here();
      if (poisoned == each.device.address &&
          !lt_range_holds(mark->object->closable, each.host.address, 1))
        lt_watchpoints_set(each.host.address, block->mapper);
    }
    if (!mark) return;
    // One call for a run of pages, since all may be poisoned.
    uintptr_t end = lt_page_of(poisoned + offset) + LT_PAGE;
    while (end < end_of(each.host) &&
           lt_shadow_find_poison(device, block,
                                 lt_range_common(each.device, (lt_range){end - offset, LT_PAGE})))
      end += LT_PAGE;
    lt_host_pages_close(mark->object, (lt_range){poisoned + offset, end - (poisoned + offset)});
    rest = lt_range_common(each.device, (lt_range){end - offset, each.device.size});
  }
}

void lt_marks_end_copies(lt_checked_device *device, const lt_batch *batch) {
  LT_FOR_EACH(const lt_op, op, batch->ops)
    for (size_t i = 0; op->size && op->kind <= LT_OP_COPY_OUT && i < lt_batch_rows(batch, op).count;
         i++) {
      row each = row_of(device, batch, op, i);
      if (op->kind == LT_OP_COPY_OUT && !op->rows) mark_undefined(device, each);
      LT_FOR_EACH_HOST_OBJECT(object, each.host) {
        lt_marks_close_if_suspect(object, each.host.address);
        lt_marks_close_if_suspect(object, end_of(each.host) - 1);
      }
    }
  lt_unordered_end_copies();
}
