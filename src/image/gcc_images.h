// The GPU images in a program or library from GCC. Each has a constructor that hands it to libgomp,
// and nothing else marks it.
#ifndef LIGHTER_IMAGE_GCC_IMAGES_H
#define LIGHTER_IMAGE_GCC_IMAGES_H

#include "image/elf.h"

// As libgomp and OpenACC number them.
enum { LT_GCC_NVPTX = 5, LT_GCC_AMDGCN = 8 };

typedef struct {
  int kind;
  bool requires_shared_memory; // which it can say from GCC 13 on
} lt_gcc_image;

typedef struct {
  lt_gcc_image at[4];
  size_t count;
  bool has_regions; // it asks libgomp to launch some
} lt_gcc_images;

// Finds none in a file for another processor than x86-64.
LT_MUST_USE lt_status lt_gcc_images_find(const lt_elf *elf, lt_gcc_images *images);

static inline const char *lt_gcc_image_target(lt_gcc_image image) {
  return image.kind == LT_GCC_NVPTX ? "nvptx-none" : "amdgcn-amdhsa";
}

// Whether the routine's second argument is a kernel.
bool lt_gcc_is_launch(const char *routine);

#endif
