// Tables may point at the same bytes again and again, so a small file could cost any amount of time
// and memory. A budget keeps both in proportion to the file's size.
#ifndef LIGHTER_BINARY_BUDGET_H
#define LIGHTER_BINARY_BUDGET_H

#include "base/status.h"

enum { LT_BUDGET_FACTOR = 16 };

typedef struct {
  uint64_t bytes_left;
} lt_budget;

static inline lt_budget lt_budget_for(size_t file_size) {
  return (lt_budget){LT_BUDGET_FACTOR * (uint64_t)file_size + LT_MIB};
}

static inline LT_MUST_USE lt_status lt_budget_spend(lt_budget *budget, uint64_t bytes) {
  if (bytes > budget->bytes_left)
    return lt_fail("its tables overlap, and describe more than %d times its size",
                   LT_BUDGET_FACTOR);
  budget->bytes_left -= bytes;
  return LT_OK;
}

#endif
