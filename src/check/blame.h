// Finding the pointer that led a kernel to a host address. Under the checker's lock.
#ifndef LIGHTER_CHECK_BLAME_H
#define LIGHTER_CHECK_BLAME_H

#include "check/state.h"

// Zeros if there is no likely one.
typedef struct {
  const char *name;
  uintptr_t pointer;
  bool is_literal;              // the construct passes it on unchanged
  const lt_check_block *holder; // null for one of the construct's own items
  size_t offset;                // in the holder
} lt_blame;

lt_blame lt_blame_for(const lt_check_launch *launch, uintptr_t address);

// The copy that this pointer's variable had until it was lately unmapped, or null.
const lt_check_block *lt_blame_earlier_copy(const lt_check_launch *launch, lt_blame blame);

// The mapping of what the pointer points at, or null.
const lt_check_block *lt_blame_present_copy(const lt_check_launch *launch, lt_blame blame);

#endif
