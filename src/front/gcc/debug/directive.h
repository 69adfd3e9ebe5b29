// The list items of a directive, from the program's source.
#ifndef LIGHTER_FRONT_GCC_DEBUG_DIRECTIVE_H
#define LIGHTER_FRONT_GCC_DEBUG_DIRECTIVE_H

#include "base/vector.h"
#include "front/gcc/call.h"

#include <time.h>

// What a clause does with its items. The first four are the directions of a map's kind.
typedef enum {
  LT_USE_ALLOC,
  LT_USE_TO,
  LT_USE_FROM,
  LT_USE_TOFROM,
  LT_USE_PRIVATE,
  LT_USE_DEVICE_ADDRESS,
  LT_USE_QUERY,
  LT_USE_ANY,
} lt_use;

typedef struct {
  const char *text; // as it was written, but for blanks
  lt_use use;
  bool is_implied; // by a reduction, whose map may be anywhere in the list
} lt_written_item;

// Starts zeroed.
typedef struct {
  unsigned line; // its first
  bool is_combined;
  struct timespec written_at;
  LT_VECTOR(char) text;
  LT_VECTOR(lt_written_item) items;
} lt_directive;

// Reads the directive that the line is part of, or the call of an OpenACC routine there, whose
// first argument is then the item. False if there is neither.
bool lt_directive_read(const lt_gcc_call *call, const char *path, unsigned line, bool is_fortran,
                       lt_directive *directive);

void lt_directive_free(lt_directive *directive);

#endif
