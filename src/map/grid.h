// The addresses that an array section covers, where they need not be contiguous.
#ifndef LIGHTER_MAP_GRID_H
#define LIGHTER_MAP_GRID_H

#include "base/batch.h"

enum { LT_MAX_RANK = 15 };

typedef struct {
  size_t count;
  ptrdiff_t stride; // bytes
} lt_axis;

// Equal pieces of `width` bytes, at every combination of the axes' steps from `first`.
typedef struct {
  uintptr_t first;
  size_t width, span;        // the span reaches from the first byte to the last
  size_t axis_count;         // 0 if it is contiguous
  lt_axis axes[LT_MAX_RANK]; // by rising stride, which is positive
} lt_grid;

static inline void lt_grid_of_range(lt_grid *grid, uintptr_t begin, size_t size) {
  grid->first = begin;
  grid->width = grid->span = size;
  grid->axis_count = 0;
}

static inline void lt_grid_copy(lt_grid *to, const lt_grid *from) {
  lt_grid_of_range(to, from->first, from->width);
  to->span = from->span;
  for (; to->axis_count < from->axis_count; to->axis_count++)
    to->axes[to->axis_count] = from->axes[to->axis_count];
}

// Repeats all that the grid has so far along one more axis, whose count and stride are not zero.
// If the addresses overflow, the span becomes SIZE_MAX.
void lt_grid_repeat(lt_grid *grid, lt_axis axis);

// Starts as {.address = grid->first}.
typedef struct {
  uintptr_t address;
  size_t indices[LT_MAX_RANK];
} lt_grid_cursor;

// Moves on to the next piece, or with a `first_axis` of 1 to the next row of pieces.
bool lt_grid_advance(const lt_grid *grid, size_t first_axis, lt_grid_cursor *cursor);

// The first bytes of the range that are the grid's, as far as they are in one piece. Else no size.
lt_range lt_grid_clip(const lt_grid *grid, uintptr_t begin, uintptr_t end);

bool lt_grid_includes(const lt_grid *whole, const lt_grid *part);
bool lt_grids_overlap(const lt_grid *one, const lt_grid *other);

#endif
