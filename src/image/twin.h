// A *twin* is a program or shared library that serves as its own device image.
//
// GCC makes no image for a CPU, but each region's host version reaches mapped data through its
// arguments, and so works as a kernel. It names `declare target` variables directly, so each device
// loads an instance of the whole file, in which no constructor runs.
#ifndef LIGHTER_IMAGE_TWIN_H
#define LIGHTER_IMAGE_TWIN_H

#include "image/shared_object.h"

// Whether the host has bound the pointer at that address of the file to another file's twin.
typedef bool lt_twin_binding_test(uint64_t slot, uint64_t addend, void *argument);

// Turns a writable copy of an x86-64 file into a shared object that uses its own definitions,
// except those that the test gives to others. They become imports.
LT_MUST_USE lt_status lt_twin_make(unsigned char *file, size_t size, lt_twin_binding_test *test,
                                   void *argument);

// Just before it is loaded. It imports all that the host's code uses, which a worker may lack.
void lt_twin_weaken_imports(const lt_shared_object *object, unsigned char *copy);

// That of a program which is not position-independent. It works only at the program's addresses.
bool lt_twin_is_fixed(const lt_elf *elf);

// A kernel may have no symbol, so it is named "SYMBOL@PLACE", with its address in the file in
// hexadecimal.
#define LT_TWIN_KERNEL_FORMAT "%.900s@%llx"
uint64_t lt_twin_place_in(const char *name);

#endif
