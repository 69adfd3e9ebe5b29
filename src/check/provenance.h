// Which of an image's variables the pointer in a register came from, as far as the x86-64 code
// before an instruction shows it.
//
// This looks for patterns of bytes, since code cannot be decoded backwards. Whatever looks like
// another way to set the register ends the search, so it errs towards knowing nothing.
#ifndef LIGHTER_CHECK_PROVENANCE_H
#define LIGHTER_CHECK_PROVENANCE_H

#include "base/batch.h"
#include "image/bytes.h"

typedef struct {
  uintptr_t address; // that the code took with "lea ADDRESS(%rip)"; 0 if unknown
  bool is_offset;    // an index has been added since, so the address is not another's end
} lt_provenance;

// `code` starts with its function and ends just before the instruction, which is at `instruction`
// in memory. If the code may as well have chosen a pointer into `rival`, the answer is unknown.
lt_provenance lt_provenance_of(lt_bytes code, uintptr_t instruction, unsigned number,
                               lt_range rival);

#endif
