// The functions and variables that an image's objects offered to one another, by name.
//
// A device's linker hides all but kernels and listed variables. Their symbols stay in the file.
#ifndef LIGHTER_IMAGE_DEFINITIONS_H
#define LIGHTER_IMAGE_DEFINITIONS_H

#include "base/vector.h"
#include "image/image.h"
#include "image/symbols.h"

// Starts zeroed. The names point into the image.
typedef struct {
  LT_VECTOR(lt_elf_symbol) symbols; // in order of name
  bool is_read;
  bool is_stripped; // so only what it exports is known
} lt_definitions;

// Finds none in an image that is no ELF file. Does nothing a second time.
LT_MUST_USE lt_status lt_definitions_read(const lt_image *image, bool with_functions,
                                          lt_definitions *definitions);

const lt_elf_symbol *lt_definitions_find(const lt_definitions *definitions, const char *name);

#endif
