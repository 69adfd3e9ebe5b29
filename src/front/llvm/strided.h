// Strided sections in target update, as clang describes them. Where that leaves in doubt which
// elements are meant, and the clause's text does not settle it, the update is refused.
#ifndef LIGHTER_FRONT_LLVM_STRIDED_H
#define LIGHTER_FRONT_LLVM_STRIDED_H

#include "front/llvm/maps.h"

// `item` is the map at `index`, whose `begin` points at clang's records. Sets its base.
LT_MUST_USE lt_status lt_strided_place(const lt_llvm_maps *maps, size_t index, lt_table *table,
                                       lt_item *item, lt_grid *grid);

// Whether the text has a step, which clang may have dropped.
bool lt_strided_is_named(const char *name);

// For an item that clang calls contiguous. `grid` is its range, and gets back the step.
LT_MUST_USE lt_status lt_strided_restore_step(lt_table *table, const lt_item *item, lt_grid *grid);

#endif
