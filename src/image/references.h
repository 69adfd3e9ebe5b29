// Finds the instructions of an x86-64 image that refer to some of its variables.
//
// The linker has resolved them to distances and dropped their symbols. An access still shows its
// variable, since it lies inside it. But a compiler also takes addresses past an array's end or
// before its start, which lie in a neighbour. Where the code does not show which is meant, and it
// matters, the search fails. An image that was linked with --emit-relocs has no such doubt.
#ifndef LIGHTER_IMAGE_REFERENCES_H
#define LIGHTER_IMAGE_REFERENCES_H

#include "base/vector.h"
#include "image/elf.h"
#include "image/x86.h"

// A variable that is to live outside its image.
typedef struct {
  uint64_t address, size; // in the image
  uintptr_t destination;
} lt_moved_variable;

typedef LT_VECTOR(lt_moved_variable) lt_moved_variables; // in order of address

typedef struct {
  uint64_t address;
  lt_x86_instruction instruction;
  uintptr_t destination; // of its operand
} lt_reference;

typedef LT_VECTOR(lt_reference) lt_references;

// Where an address inside one of the variables will be; 0 for any other.
uintptr_t lt_moved_destination(const lt_moved_variables *moved, uint64_t address);

// `*doubt` is set to the name of a variable that cannot be told from its neighbour, if there is
// one. The caller frees `references` in any case.
LT_MUST_USE lt_status lt_references_find(const lt_elf *elf, const lt_moved_variables *moved,
                                         lt_references *references, const char **doubt);

#endif
