// Code objects before they are loaded: behind a reader, or behind the older kind of handle.
#ifndef LIGHTER_TESTS_HSA_CODE_OBJECTS_H
#define LIGHTER_TESTS_HSA_CODE_OBJECTS_H

#include "image/bytes.h"
#include "runtime.h"

typedef struct {
  lt_bytes borrowed; // the caller's, for a reader
  lt_bytes copy;
  unsigned executables; // that have loaded it and still exist
} code_object;

// A reader does not copy, so its buffer must stay as it was.
bool is_intact(const code_object *code);

#endif
