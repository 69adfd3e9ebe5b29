// The code of a wrapped object, as data to be copied. See startup_x86_64.S.
#ifndef LIGHTER_WRAP_STARTUP_H
#define LIGHTER_WRAP_STARTUP_H

#include <stdint.h>

// Offsets in the code. Each operand is a 32-bit displacement that needs a relocation.
typedef struct {
  uint32_t entry, descriptor_operand, runtime_operand;
} lt_startup_routine;

extern const struct lt_startup {
  lt_startup_routine constructor, destructor;
  uint32_t size;
  unsigned char code[];
} lt_startup;

#endif
