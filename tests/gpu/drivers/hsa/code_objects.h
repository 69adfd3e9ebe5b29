// Code objects before they are loaded: behind a reader, or behind the older kind of handle.
#ifndef LIGHTER_TESTS_HSA_CODE_OBJECTS_H
#define LIGHTER_TESTS_HSA_CODE_OBJECTS_H

#include "image/bytes.h"
#include "runtime.h"

typedef struct code_object {
  lt_bytes borrowed; // the caller's, for a reader
  lt_bytes copy;
  unsigned executables; // that have loaded it and still exist
  uint64_t handle;
  struct code_object *next;
} code_object;

// A reader does not copy, so its buffer must stay as it was.
bool is_intact(const code_object *code);

code_object *find_deserialized(hsa_code_object_t code); // or null

#endif
