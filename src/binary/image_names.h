// Finds the kernels and globals in a device image.
#ifndef LIGHTER_BINARY_IMAGE_NAMES_H
#define LIGHTER_BINARY_IMAGE_NAMES_H

#include "binary/names.h"
#include "binary/space.h"
#include "image/image.h"

enum { LT_SYMBOL_IS_CUDA_KERNEL = 0x10 }; // in a symbol's `other`

typedef struct {
  uint16_t machine;
  bool registers_statics; // as clang 14 does
} lt_symbol_origin;

// Adds a defined symbol, unless it belongs to the compiler or the device's runtime.
LT_MUST_USE lt_status lt_symbol_evidence_add(const lt_elf_symbol *symbol, lt_symbol_origin origin,
                                             lt_names *names, lt_budget *budget);

// The kernels and variables that PTX text defines. The caller settles and frees `names`.
LT_MUST_USE lt_status lt_ptx_read_names(lt_bytes text, lt_budget *budget, lt_names *names);

// `*names` stays unknown for a format that has none to read. A CPU's image is also checked as the
// runtime checks it.
LT_MUST_USE lt_status lt_image_names_read(const lt_image *image, lt_budget *budget,
                                          lt_names *names);

// Whether a library or an object for a CPU is a device's and not the host's.
LT_MUST_USE lt_status lt_image_names_recognize(const lt_space *space, bool *is_image);

#endif
