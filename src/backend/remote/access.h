// What an x86-64 instruction does to memory. A fault gives only the first byte that was refused.
//
// This knows the plain and VEX forms of the loads, stores and arithmetic that compilers emit. Any
// other instruction counts as touching one byte, which can hide a bug but never invents one.
#ifndef LIGHTER_BACKEND_REMOTE_ACCESS_H
#define LIGHTER_BACKEND_REMOTE_ACCESS_H

#include "base/compiler.h"

#include <ucontext.h>

typedef struct {
  size_t width;
  bool updates;     // it computes with the old value and writes the new one
  bool is_locked;   // an atomic update
  bool has_address; // not if that is relative to the instruction or to a segment
  uintptr_t address;
  size_t operand_at; // the offset of the ModRM byte; 0 for an unknown instruction
  bool calls, has_index;
  unsigned numbers[2];   // of the base register, and of the index register if it is not scaled
  uintptr_t pointers[2]; // their values, or 0
} lt_access;

// Reads no byte past the instruction.
lt_access lt_access_decode(const unsigned char *code, const greg_t *registers);

#endif
