// What a symbol of an image says about the host's entries.
#ifndef LIGHTER_BINARY_SYMBOL_EVIDENCE_H
#define LIGHTER_BINARY_SYMBOL_EVIDENCE_H

#include "binary/names.h"
#include "image/symbols.h"

enum { LT_SYMBOL_IS_CUDA_KERNEL = 0x10 }; // in a symbol's `other`

typedef struct {
  uint16_t machine;
  bool registers_statics; // as clang 14 does
} lt_symbol_origin;

// Adds a defined symbol, unless it belongs to the compiler or the device's runtime.
LT_MUST_USE lt_status lt_symbol_evidence_add(const lt_elf_symbol *symbol, lt_symbol_origin origin,
                                             lt_names *names, lt_budget *budget);

#endif
