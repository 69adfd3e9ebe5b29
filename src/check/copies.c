#include "check/copies.h"

#include "check/bounds.h"
#include "check/host_memory.h"
#include "check/results.h"
#include "check/shadow.h"

typedef struct {
  lt_range to, from; // from the first row's start to the last one's end
} sides;

static sides sides_of(const lt_batch *batch, const lt_op *op) {
  lt_rows rows = lt_batch_rows(batch, op);
  return (sides){{op->to, lt_rows_span(op->size, rows.count, rows.to_pitch)},
                 {op->from, lt_rows_span(op->size, rows.count, rows.from_pitch)}};
}

static lt_status refuse(const lt_finding *finding) {
  lt_finding_report(finding);
  return lt_fail("%s", finding->what);
}

static lt_status check_host_side(lt_range range) {
  const lt_checked_device *owner = lt_check_device_of(range.address);
  if (!owner) return LT_OK;
  const lt_check_block *block = lt_check_block_at(owner, range.address);
  uintptr_t frames[LT_MOST_FRAMES];
  lt_finding finding = lt_finding_here(LT_FINDING_HOST_ACCESS, block ? block->name : NULL, frames);
  lt_finding_say(&finding, "a copy is given memory of device %d as the host's",
                 owner->remote->place.number);
  if (block) lt_finding_note_block(&finding, block);
  lt_finding_advise(&finding, "omp_target_memcpy takes the destination's device number first");
  return refuse(&finding);
}

static lt_status refuse_device_side(const lt_checked_device *device, const lt_check_block *block,
                                    lt_range range) {
  uintptr_t frames[LT_MOST_FRAMES];
  lt_finding finding = lt_finding_here(!block            ? LT_FINDING_UNMAPPED_ACCESS
                                       : block->is_freed ? LT_FINDING_USE_AFTER_UNMAP
                                                         : LT_FINDING_OUT_OF_BOUNDS,
                                       block ? block->name : NULL, frames);
  if (!block) {
    lt_finding_say(&finding, "a copy or fill is given %p as memory of device %d, which it is not",
                   (void *)range.address, device->remote->place.number);
    lt_finding_advise(&finding, "check the device numbers; omp_get_mapped_ptr gives the device's "
                                "address of a mapped variable");
    return refuse(&finding);
  }
  lt_range outside = {range.address < block->begin ? range.address : range.address + range.size, 1};
  if (block->is_freed)
    lt_finding_say(&finding, "a copy or fill uses %s after it has gone",
                   lt_block_label(block).text);
  else
    lt_finding_say(&finding, "a copy or fill of %zu bytes reaches %s", range.size,
                   lt_bounds_describe(block, outside).text);
  lt_finding_note_block(&finding, block);
  if (!block->is_freed) lt_finding_advise(&finding, "its length and offsets count bytes");
  return refuse(&finding);
}

// Sets `*found` unless the range is in an image or in pinned memory, which have no guards.
static lt_status check_device_side(const lt_checked_device *device, lt_range range,
                                   lt_check_block **found) {
  lt_check_block *block = lt_check_block_at(device, range.address);
  const lt_check_image *image = lt_check_image_at(device, range.address);
  *found = block;
  if ((image && range.size <= image->place.end - range.address) ||
      lt_range_holds(device->memory->common->addresses, range.address, range.size) ||
      (block && !block->is_freed && lt_block_part(block, range).size == range.size))
    return LT_OK;
  return refuse_device_side(device, block, range);
}

// Copies of neighbouring globals are joined.
static lt_check_block *next_in(const lt_checked_device *device, const lt_check_block *block,
                               lt_range range) {
  if (block->kind != LT_BLOCK_GLOBAL || block->end >= range.address + range.size) return NULL;
  return lt_check_block_at(device, block->end);
}

static bool is_with_original(const lt_check_block *block, const lt_op *op) {
  uintptr_t offset = op->kind == LT_OP_COPY_IN ? op->to - op->from : op->from - op->to;
  return block->host && !op->rows && op->kind <= LT_OP_COPY_OUT &&
         block->begin - block->host == offset;
}

// Such a copy out would write over the allocator's records, or another variable.
static lt_status check_original(const lt_check_block *block, const lt_op *op) {
  if (!block || !block->is_of_heap || !is_with_original(block, op) ||
      lt_range_holds(lt_host_allocation_at(block->host), block->host, block->end - block->begin))
    return LT_OK;
  uintptr_t frames[LT_MOST_FRAMES];
  lt_finding finding = lt_finding_here(LT_FINDING_MAP_OUT_OF_BOUNDS, block->name, frames);
  lt_finding_say(&finding, "%s is copied, but the host has freed its own since it was mapped",
                 lt_block_label(block).text);
  lt_finding_note_block(&finding, block);
  lt_finding_advise(&finding, "put 'target exit data map(delete: %s)' before the free",
                    lt_name_in_clause(block->name).text);
  return refuse(&finding);
}

static void note_change(lt_checked_device *device, lt_check_block *block, const lt_op *op,
                        lt_range range) {
  lt_range part = lt_block_part(block, range);
  if (!block->shadow || !part.size) return;
  if (block->kind != LT_BLOCK_GLOBAL) lt_shadow_catch_up(device, block);
  if (is_with_original(block, op))
    lt_shadow_note_agreement(block, part,
                             (const void *)(block->host + (part.address - block->begin)));
  else lt_shadow_note_write(block, part);
}

static lt_status check_op(lt_checked_device *device, const lt_batch *batch, const lt_op *op) {
  sides both = sides_of(batch, op);
  lt_check_block *block;
  if (op->kind == LT_OP_COPY_OUT) {
    LT_TRY(check_host_side(both.to));
    LT_TRY(check_device_side(device, both.from, &block));
    return check_original(block, op);
  }
  if (op->kind == LT_OP_COPY_IN) LT_TRY(check_host_side(both.from));
  if (op->kind == LT_OP_COPY_ACROSS) {
    LT_TRY(check_device_side(batch->source, both.from, &block));
    if (block && block->shadow) block->shadow->result.launch = 0;
  }
  LT_TRY(check_device_side(device, both.to, &block));
  LT_TRY(check_original(block, op));
  for (; block; block = next_in(device, block, both.to)) {
    bool covers = lt_block_part(block, both.to).size == block->end - block->begin;
    if (covers && is_with_original(block, op)) lt_results_check_overwritten(device, block);
    note_change(device, block, op, both.to);
    if (!block->shadow) continue;
    block->shadow->holds_pointers |= op->kind == LT_OP_STORE;
    block->shadow->was_copied_in |= op->kind == LT_OP_COPY_IN;
    if (covers) block->shadow->result.launch = 0;
  }
  return LT_OK;
}

lt_status lt_copies_check(lt_checked_device *device, const lt_batch *batch) {
  LT_FOR_EACH(const lt_op, op, batch->ops) {
    if (op->kind == LT_OP_NOTIFY || op->kind == LT_OP_LAUNCH || !op->size) continue;
    // A kernel that is running goes on writing to the pages that it has open.
    if (device->running) device->last_unseen = device->launches;
    LT_TRY(check_op(device, batch, op));
  }
  return LT_OK;
}

void lt_copies_note_fetches(lt_checked_device *device, const lt_batch *batch) {
  LT_FOR_EACH(const lt_op, op, batch->ops) {
    if (op->kind != LT_OP_COPY_OUT) continue;
    lt_range range = sides_of(batch, op).from;
    for (lt_check_block *block = lt_check_block_at(device, range.address); block && block->shadow;
         block = next_in(device, block, range)) {
      lt_results_note_fetch(device, block, lt_block_part(block, range));
      if (is_with_original(block, op) || op->rows) note_change(device, block, op, range);
    }
  }
}
