// A bounds-checked view of a 64-bit little-endian ELF file, which need not be aligned in memory.
#ifndef LIGHTER_IMAGE_ELF_H
#define LIGHTER_IMAGE_ELF_H

#include "base/status.h"

#include <elf.h>

typedef struct {
  const unsigned char *bytes;
  size_t size;
  Elf64_Ehdr header;
} lt_elf;

bool lt_elf_has_magic(const void *bytes, size_t size);

// Checks that the header, both header tables and every segment lie within the file.
LT_MUST_USE lt_status lt_elf_open(const void *bytes, size_t size, lt_elf *elf);

// `index` is below the header's count.
Elf64_Phdr lt_elf_segment(const lt_elf *elf, size_t index);

// Where the `size` bytes that load at `address` lie in the file. False if it does not hold them.
bool lt_elf_locate(const lt_elf *elf, uint64_t address, uint64_t size, size_t *offset);

// Copies out the bytes that load at `address`. False if the file does not hold them.
bool lt_elf_read(const lt_elf *elf, uint64_t address, void *value, size_t size);

// Whether one loadable segment with all of `flags` (PF_R, PF_W, PF_X) covers the range.
bool lt_elf_loads(const lt_elf *elf, uint64_t address, uint64_t size, unsigned flags);

#endif
