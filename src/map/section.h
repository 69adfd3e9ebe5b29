// The addresses that a strided section covers.
#ifndef LIGHTER_MAP_SECTION_H
#define LIGHTER_MAP_SECTION_H

#include "map/item.h"

// Equal pieces of `width` bytes, at every combination of the axes' steps from `first`.
typedef struct {
  uintptr_t first;
  size_t width, span; // the span reaches from the first byte to the last
  size_t axis_count;  // at least 1; the last is the innermost
  struct {
    size_t count, stride;
  } axes[LT_SECTION_MAX_RANK];
} lt_grid;

// clang gives a dimension's start as an index, but only the product of its step and its unit.
// This fills in each unknown unit: for a step of 1 if the section then fits in an array of
// `array_size` bytes (0 if unknown), else for the smallest step that makes it fit.
void lt_section_settle_units(lt_section *section, size_t array_size);

// False if the addresses overflow. No dimension is empty, and every unit is known.
bool lt_section_to_grid(const lt_section *section, uintptr_t base, lt_grid *grid);

// Steps `indices` and `address` to the next combination of the first `axis_count` axes.
bool lt_grid_advance(const lt_grid *grid, size_t axis_count, size_t *indices, uintptr_t *address);

#endif
