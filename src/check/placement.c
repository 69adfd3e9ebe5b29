#include "check/placement.h"

#include "base/pages.h"
#include "check/shadow.h"

// Each costs a page, and two of the 65,530 mappings that Linux allows a process.
enum { MOST_SMALL_GUARDED = 8192, MOST_WIDELY_SPACED = 1024, MOST_QUARANTINED = 1024 };
enum { CELL_STEP = 64, LARGEST_PACKED = 2048, CELL_CLASSES = LARGEST_PACKED / CELL_STEP + 3 };
enum { LEAST_CANARY = 16 };
enum { MOST_RECYCLED = 64, BYTES_PER_CREDIT = 32 * 1024 };
#define NARROW_GAP (16 * LT_KIB)
#define MOST_RECYCLED_BYTES (512 * LT_MIB)

typedef struct lt_placement {
  lt_extents free_slots;
  size_t guarded;
  lt_check_block *oldest_freed, **after_newest_freed;
  size_t quarantined;
  lt_check_block *recycled; // freed, and still open
  size_t recycled_count, recycled_bytes;
  lt_range unused_cells;
  LT_VECTOR(uintptr_t) free_cells[CELL_CLASSES];
} placement;

bool lt_placement_start(lt_checked_device *device) {
  placement *state = device->placement = calloc(1, sizeof *state);
  if (!state) return false;
  state->after_newest_freed = &state->oldest_freed;
  return lt_extents_give(&state->free_slots, device->memory->spare);
}

static uintptr_t end_of(lt_range range) { return range.address + range.size; }

static lt_check_block *add_block(lt_checked_device *device, lt_range slot, lt_range bytes) {
  lt_check_block *block = malloc(sizeof *block);
  if (block) *block = (lt_check_block){.begin = bytes.address, .end = end_of(bytes), .slot = slot};
  if (block && lt_btree_put(&device->blocks, end_of(slot), block)) return block;
  free(block);
  return NULL;
}

static void remove_block(lt_checked_device *device, lt_check_block *block) {
  lt_btree_remove(&device->blocks, end_of(block->slot));
  lt_shadow_destroy(block);
  free(block);
}

static lt_check_block *take_packed(lt_checked_device *device, size_t size) {
  placement *state = device->placement;
  lt_range cell = {0, CELL_STEP + lt_round_up(size + LEAST_CANARY, CELL_STEP)};
  __typeof__(&state->free_cells[0]) freed = &state->free_cells[cell.size / CELL_STEP];
  if (freed->count) {
    cell.address = freed->at[--freed->count];
  } else {
    lt_memory chunk = {0, LT_HUGE_PAGE, LT_PAGE, LT_MEMORY_DEVICE};
    if (state->unused_cells.size < cell.size) {
      if (!device->inner->allocate((lt_backend_device *)device->remote, &chunk)) return NULL;
      state->unused_cells = (lt_range){chunk.address, chunk.size};
    }
    cell.address = state->unused_cells.address;
    state->unused_cells = (lt_range){end_of(cell), state->unused_cells.size - cell.size};
  }
  return add_block(device, cell, (lt_range){cell.address + CELL_STEP, size});
}

static void give_packed(lt_checked_device *device, lt_check_block *block) {
  __typeof__(&device->placement->free_cells[0]) freed =
      &device->placement->free_cells[block->slot.size / CELL_STEP];
  if (LT_VECTOR_RESERVE(*freed, 1)) LT_VECTOR_NEXT(*freed) = block->slot.address;
  remove_block(device, block);
}

static lt_check_block *take_guarded(lt_checked_device *device, size_t size, size_t alignment) {
  placement *state = device->placement;
  size_t unit = size >= LT_HUGE_PAGE ? LT_HUGE_PAGE : LT_MAX(alignment, LT_PAGE);
  size_t wide_gap = device->memory->spare.size / MOST_WIDELY_SPACED / 8;
  size_t gap = LT_MAX(state->guarded < MOST_WIDELY_SPACED ? wide_gap : size / 4, NARROW_GAP);
  size_t body = size - size % alignment, up_to_tail = lt_round_up(gap + body, unit);
  lt_range slot = {0, up_to_tail + lt_round_up(alignment + gap, LT_PAGE)};
  if (!lt_extents_take(&state->free_slots, unit, &slot)) return NULL;
  lt_check_block *block =
      add_block(device, slot, (lt_range){slot.address + up_to_tail - body, size});
  if (block && lt_shadow_create(block, alignment)) {
    lt_area_back(&device->memory->own, lt_pages_around(block->begin, block->end));
    device->credit -= (int64_t)(1 + LT_MIN(size, LT_HUGE_PAGE) / BYTES_PER_CREDIT);
    return block;
  }
  if (block) remove_block(device, block);
  lt_extents_give(&state->free_slots, slot);
  return NULL;
}

static void forget_oldest_freed(lt_checked_device *device) {
  placement *state = device->placement;
  lt_check_block *block = state->oldest_freed;
  state->oldest_freed = block->next;
  if (!block->next) state->after_newest_freed = &state->oldest_freed;
  state->quarantined--;
  lt_area_drop(&device->memory->own, block->slot);
  lt_extents_give(&state->free_slots, block->slot);
  remove_block(device, block);
}

static void quarantine(lt_checked_device *device, lt_check_block *block) {
  enum { MOST_SINGLE_CLOSES = 32 };
  placement *state = device->placement;
  lt_range pages = lt_pages_around(block->begin, block->end);
  if (pages.size > 2 * LT_PAGE) lt_area_drop(&device->memory->own, pages);
  if (device->must_close.count < MOST_SINGLE_CLOSES && LT_VECTOR_RESERVE(device->must_close, 1))
    LT_VECTOR_NEXT(device->must_close) = pages;
  else device->must_close_all = true;
  lt_shadow_destroy(block);
  block->next = NULL;
  *state->after_newest_freed = block;
  state->after_newest_freed = &block->next;
  if (++state->quarantined > MOST_QUARANTINED) forget_oldest_freed(device);
}

static lt_check_block *unlink_recycled(placement *state, lt_check_block **link) {
  lt_check_block *block = *link;
  *link = block->next;
  state->recycled_count--;
  state->recycled_bytes -= block->shadow->asked.size;
  return block;
}

static lt_check_block *take_recycled(lt_checked_device *device, size_t size, size_t alignment) {
  for (lt_check_block **link = &device->placement->recycled; *link; link = &(*link)->next) {
    const lt_shadow *shadow = (*link)->shadow;
    if (shadow->asked.size != size || shadow->asked.alignment != alignment) continue;
    lt_check_block *block = unlink_recycled(device->placement, link);
    *block = (lt_check_block){.begin = block->end - size,
                              .end = block->end,
                              .slot = block->slot,
                              .shadow = block->shadow};
    lt_shadow_reuse(block);
    return block;
  }
  return NULL;
}

static void recycle(lt_checked_device *device, lt_check_block *block) {
  placement *state = device->placement;
  block->next = state->recycled;
  state->recycled = block;
  state->recycled_count++;
  state->recycled_bytes += block->shadow->asked.size;
  while (state->recycled &&
         (state->recycled_count > MOST_RECYCLED || state->recycled_bytes > MOST_RECYCLED_BYTES)) {
    lt_check_block **last = &state->recycled;
    while ((*last)->next) last = &(*last)->next;
    quarantine(device, unlink_recycled(state, last));
  }
}

// Under a limit on addresses there is little room at first, and freed blocks may keep only so much.
static bool make_room(lt_checked_device *device, size_t size) {
  placement *state = device->placement;
  if (!state->quarantined || device->memory->spare.size < 64 * LT_MIB) {
    lt_range added = lt_shared_memory_widen_spare(device->memory, size / 8 + 1);
    if (added.size) return lt_extents_give(&state->free_slots, added);
  }
  if (!state->quarantined) return false;
  forget_oldest_freed(device);
  return true;
}

// In a loop that is too quick to watch, fresh pages would be most of the cost.
static bool is_hurried(const lt_checked_device *device) {
  return device->launches && device->last_unseen == device->launches && device->is_saving;
}

lt_check_block *lt_placement_take(lt_checked_device *device, size_t size, size_t alignment) {
  placement *state = device->placement;
  if (!lt_area_is_possible(size)) return NULL;
  bool may_pack = size <= LARGEST_PACKED && alignment <= CELL_STEP;
  if (may_pack && state->guarded >= MOST_SMALL_GUARDED) return take_packed(device, size);
  lt_check_block *block = is_hurried(device) ? take_recycled(device, size, alignment) : NULL;
  while (!block && !(block = take_guarded(device, size, alignment)) && make_room(device, size))
    continue;
  state->guarded += block != NULL;
  return block || !may_pack ? block : take_packed(device, size);
}

void lt_placement_give(lt_checked_device *device, lt_check_block *block) {
  if (!block->shadow) {
    give_packed(device, block);
    return;
  }
  device->placement->guarded--;
  block->is_freed = true;
  if (is_hurried(device)) recycle(device, block);
  else quarantine(device, block);
}
