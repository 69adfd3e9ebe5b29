// The relocations of what a file loads, in one form: an object's sections, or RELA, RELR and the
// PLT.
#ifndef LIGHTER_BINARY_RELOCATIONS_H
#define LIGHTER_BINARY_RELOCATIONS_H

#include "binary/space.h"

typedef struct {
  uint64_t place, addend;
  bool stores_pointer; // the whole address of the symbol, or of the file itself, plus the addend
  bool has_symbol;
  lt_elf_symbol symbol;
} lt_relocation;

// A failure ends the visit.
typedef lt_status lt_relocation_visitor(const lt_relocation *relocation, void *argument);

LT_MUST_USE lt_status lt_relocations_visit(const lt_space *space, lt_relocation_visitor *visit,
                                           void *argument);

#endif
