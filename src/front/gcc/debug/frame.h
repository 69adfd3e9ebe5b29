// Where the variables of the function that made a call are just now.
#ifndef LIGHTER_FRONT_GCC_DEBUG_FRAME_H
#define LIGHTER_FRONT_GCC_DEBUG_FRAME_H

#include "front/gcc/debug/files.h"

enum { LT_DEBUG_REGISTERS = 16 };

typedef struct {
  uintptr_t bias;
  uintptr_t pc;  // within the call, in the file's terms
  uintptr_t cfa; // 0 if the call is not on this thread's stack
  unsigned known_registers;
  uintptr_t registers[LT_DEBUG_REGISTERS];
} lt_debug_frame;

// A variable is in memory, or has only a value, or is lost.
typedef struct {
  uintptr_t address, value;
  bool has_value;
} lt_debug_location;

lt_debug_frame lt_debug_frame_of(const void *return_address, uintptr_t bias);

lt_debug_location lt_debug_locate(const lt_debug_frame *frame, Dwarf_Die *variable);

// The word of a kernel's argument that leads to one of its variables, or SIZE_MAX.
size_t lt_debug_find_word(Dwarf_Die *argument, Dwarf_Die *variable);

// False for a wild address. The checker does not take it for a read of the program's.
bool lt_debug_read_word(uintptr_t address, uintptr_t *word);

#endif
