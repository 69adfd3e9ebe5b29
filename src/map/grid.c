#include "map/grid.h"

#include <string.h>

static void remove_axis(lt_grid *grid, size_t index) {
  grid->axis_count--;
  memmove(&grid->axes[index], &grid->axes[index + 1], (grid->axis_count - index) * sizeof(lt_axis));
}

// Fewer axes make for longer copies.
static void join_axes(lt_grid *grid) {
  for (size_t i = 0; i < grid->axis_count;) {
    lt_axis axis = grid->axes[i], *inner = i ? &grid->axes[i - 1] : NULL;
    if ((size_t)axis.stride != (inner ? inner->count * (size_t)inner->stride : grid->width)) {
      i++;
      continue;
    }
    *(inner ? &inner->count : &grid->width) *= axis.count;
    remove_axis(grid, i);
  }
}

void lt_grid_repeat(lt_grid *grid, lt_axis axis) {
  if (axis.count == 1) return;
  size_t distance = axis.stride < 0 ? -(size_t)axis.stride : (size_t)axis.stride, reach;
  if (__builtin_mul_overflow(axis.count - 1, distance, &reach) ||
      __builtin_add_overflow(grid->span, reach, &grid->span) || grid->span > PTRDIFF_MAX) {
    grid->span = SIZE_MAX;
    return;
  }
  if (axis.stride < 0) grid->first -= reach;
  size_t at = grid->axis_count++;
  for (; at && (size_t)grid->axes[at - 1].stride > distance; at--)
    grid->axes[at] = grid->axes[at - 1];
  grid->axes[at] = (lt_axis){axis.count, (ptrdiff_t)distance};
  join_axes(grid);
}

bool lt_grid_advance(const lt_grid *grid, size_t first_axis, lt_grid_cursor *cursor) {
  for (size_t i = first_axis; i < grid->axis_count; i++) {
    cursor->address += (size_t)grid->axes[i].stride;
    if (++cursor->indices[i] < grid->axes[i].count) return true;
    cursor->address -= grid->axes[i].count * (size_t)grid->axes[i].stride;
    cursor->indices[i] = 0;
  }
  return false;
}

// The first piece that ends above `address`, which is below the grid's end. In an array, all that
// the inner axes reach lies within one stride of the next.
static uintptr_t piece_above(const lt_grid *grid, uintptr_t address) {
  uintptr_t piece = grid->first;
  size_t reach = grid->span;
  for (size_t i = grid->axis_count; i-- > 0;) {
    size_t stride = (size_t)grid->axes[i].stride;
    reach -= (grid->axes[i].count - 1) * stride;
    if (address >= piece + reach) piece += ((address - piece - reach) / stride + 1) * stride;
  }
  return piece;
}

lt_range lt_grid_clip(const lt_grid *grid, uintptr_t begin, uintptr_t end) {
  if (begin >= end || begin >= grid->first + grid->span) return (lt_range){0};
  uintptr_t piece = piece_above(grid, begin), from = LT_MAX(piece, begin);
  return piece < end ? (lt_range){from, LT_MIN(piece + grid->width, end) - from} : (lt_range){0};
}

static bool are_equal(const lt_grid *one, const lt_grid *other) {
  return one->first == other->first && one->width == other->width &&
         one->axis_count == other->axis_count &&
         !memcmp(one->axes, other->axes, one->axis_count * sizeof(lt_axis));
}

bool lt_grid_includes(const lt_grid *whole, const lt_grid *part) {
  if (!lt_fits(part->first - whole->first, part->span, whole->span)) return false;
  if (!whole->axis_count || are_equal(whole, part)) return true;
  lt_grid_cursor piece = {.address = part->first};
  do {
    for (uintptr_t at = piece.address, end = at + part->width; at < end;) {
      lt_range covered = lt_grid_clip(whole, at, end);
      if (covered.address != at) return false;
      at += covered.size;
    }
  } while (lt_grid_advance(part, 0, &piece));
  return true;
}

static size_t common_period(const lt_grid *grid, size_t period) {
  for (size_t i = 0; i < grid->axis_count; i++)
    for (size_t other = (size_t)grid->axes[i].stride; other;) {
      size_t rest = period % other;
      period = other;
      other = rest;
    }
  return period;
}

bool lt_grids_overlap(const lt_grid *one, const lt_grid *other) {
  if (one->first > other->first) return lt_grids_overlap(other, one);
  size_t distance = other->first - one->first;
  if (distance >= one->span) return false;
  if (!one->axis_count) return true;
  // Rows of one matrix never meet, which shows without a walk along them.
  size_t period = common_period(other, common_period(one, 0));
  if (period && distance % period >= one->width && distance % period + other->width <= period)
    return false;
  lt_grid_cursor piece = {.address = other->first};
  do
    if (lt_grid_clip(one, piece.address, piece.address + other->width).size) return true;
  while (lt_grid_advance(other, 0, &piece));
  return false;
}
