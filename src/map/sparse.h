// Entries for storage that is not contiguous, such as a row of a Fortran matrix.
//
// A kernel uses the host's strides, so such an entry's block spans the gaps too. But only the
// elements are present, and what lies between them may be mapped and unmapped by itself. So these
// entries stay out of the tree, whose ranges cannot interleave, and are found by the table's list
// of their parts, which is only consulted where the tree has no answer. No byte is in two entries.
// An entry has several parts if items of one construct cross, like a row and a column.
//
// The caller holds the table's lock.
#ifndef LIGHTER_MAP_SPARSE_H
#define LIGHTER_MAP_SPARSE_H

#include "map/table.h"

// The sparse entry that holds all of the grid, or null.
lt_entry *lt_sparse_holder(const lt_table *table, const lt_grid *grid);

// The same for a range. One of no size stands for the byte at its address.
static inline lt_entry *lt_sparse_find(const lt_table *table, uintptr_t begin, size_t size) {
  if (LT_LIKELY(!table->parts.count)) return NULL;
  lt_grid range;
  lt_grid_of_range(&range, begin, LT_MAX(size, 1));
  return lt_sparse_holder(table, &range);
}

// An entry of either kind that shares a byte with the grid, or null. It is one that this construct
// has made if `is_new`, and an older one if not; and it is not `except`.
lt_entry *lt_sparse_overlap(const lt_table *table, const lt_grid *grid, bool is_new,
                            const lt_entry *except);

// Whether all of an entry of either kind is within the grid.
bool lt_sparse_is_within(const lt_table *table, const lt_entry *entry, const lt_grid *grid);

// A new entry with the grid as its one part. Null when out of memory.
lt_entry *lt_sparse_insert(lt_table *table, const lt_grid *grid);

// Makes what a new entry of either kind holds a part of `entry` too, which is as new and grows to
// span it. The caller then removes `other`. False when out of memory.
LT_MUST_USE bool lt_sparse_take_over(lt_table *table, lt_entry *entry, const lt_entry *other);

#endif
