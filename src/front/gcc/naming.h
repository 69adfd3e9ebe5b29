// What the program's debugging information and its source tell of one construct. The module that
// reads them is in debug/.
#ifndef LIGHTER_FRONT_GCC_NAMING_H
#define LIGHTER_FRONT_GCC_NAMING_H

#include "front/gcc/call.h"

typedef enum { LT_GCC_TYPE_UNKNOWN, LT_GCC_TYPE_POINTER, LT_GCC_TYPE_OTHER } lt_gcc_type_kind;

typedef struct {
  lt_gcc_type_kind kind;
  size_t size; // 0 if it is unknown
} lt_gcc_type;

// It lasts. The lists have an element for each map, or are null.
typedef struct {
  const char *site;
  const char **names;
  lt_gcc_type *types; // of what lies at the map's address
} lt_gcc_naming;

typedef struct {
  // Leaves alone what it cannot find. `file` is that of the caller's object, which has that bias.
  void (*find)(const lt_gcc_call *call, const char *file, uintptr_t bias, lt_gcc_naming *naming);
} lt_gcc_namer;

#define LT_GCC_NAMER_SYMBOL "lighter_gcc_namer"

#endif
