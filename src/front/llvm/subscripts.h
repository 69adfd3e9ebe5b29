// The subscripts that end a list item's text, as the compiler prints it into the item's name.
// They show what the compiler has left out of its call.
#ifndef LIGHTER_FRONT_LLVM_SUBSCRIPTS_H
#define LIGHTER_FRONT_LLVM_SUBSCRIPTS_H

#include "map/grid.h"

typedef struct {
  enum { LT_TERM_ABSENT, LT_TERM_NUMBER, LT_TERM_VARIABLE } kind;
  int64_t number; // arithmetic on numbers is worked out
} lt_term;

// `[start:extent:step]` in C, and `start:extent` in Fortran, where the extent is the upper bound.
typedef struct {
  lt_term start, extent, step;
  bool is_range;
  bool has_equal_terms; // the start and the extent are spelled alike
  bool is_unclear;      // `[a::b]`, which is taken for one C++ name
} lt_subscript;

enum { LT_MOST_SUBSCRIPTS = 2 * LT_MAX_RANK };

typedef struct {
  bool has_text;
  bool is_in_struct;
  size_t count; // 0 for a whole variable
  lt_subscript at[LT_MOST_SUBSCRIPTS];
} lt_subscripts;

// In the order in which they are written. `name` may be null.
void lt_subscripts_read(const char *name, lt_subscripts *subscripts);

static inline bool lt_term_is(lt_term term, int64_t number) {
  return term.kind == LT_TERM_NUMBER && term.number == number;
}

#endif
