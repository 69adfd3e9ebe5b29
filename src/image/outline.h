// Where the functions and variables of a linked file lie, as far as it says.
#ifndef LIGHTER_IMAGE_OUTLINE_H
#define LIGHTER_IMAGE_OUTLINE_H

#include "base/vector.h"
#include "image/elf.h"

typedef struct {
  uint64_t begin, end;
  const char *name; // in the file's bytes; empty if it has none
} lt_landmark;

typedef LT_VECTOR(lt_landmark) lt_landmarks; // in order, and apart

typedef struct {
  lt_landmarks functions; // from its symbols and its table for unwinding
  lt_landmarks variables; // constants too
  bool is_stripped;       // it names only what it exports
} lt_outline;

// The caller frees it in any case.
LT_MUST_USE lt_status lt_outline_read(const lt_elf *elf, lt_outline *outline);
void lt_outline_free(lt_outline *outline);

// The index of the first that ends above the address.
size_t lt_landmarks_rank(const lt_landmarks *places, uint64_t address);

// Null if none holds it.
const lt_landmark *lt_landmarks_find(const lt_landmarks *places, uint64_t address);

#endif
