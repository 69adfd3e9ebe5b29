// A bounds-checked view of a 64-bit little-endian ELF file, which need not be aligned in memory.
#ifndef LIGHTER_IMAGE_ELF_H
#define LIGHTER_IMAGE_ELF_H

#include "base/status.h"
#include "image/bytes.h"

#include <elf.h>

// Linkers write about a dozen, and every look-up by address goes through them all.
enum { LT_ELF_MOST_SEGMENTS = 256 };

typedef struct {
  const unsigned char *bytes;
  size_t size;
  Elf64_Ehdr header;
  size_t section_count;   // also where the header's field is too narrow for it
  lt_bytes section_names; // ends with a null byte, or is empty
} lt_elf;

bool lt_elf_has_magic(const void *bytes, size_t size);

// Checks that the header, both header tables, every segment and every section lie within the file.
LT_MUST_USE lt_status lt_elf_open(const void *bytes, size_t size, lt_elf *elf);

// Walks any table of the file: segments, sections, dynamic tags or relocations. Each whole
// entry of `table`, an lt_bytes, is copied into a variable of that type and name.
#define LT_ELF_FOR_EACH(type, entry, table)                                                        \
  for (lt_bytes entry##_rest = (table); entry##_rest.size; entry##_rest.size = 0)                  \
    for (__typeof__(type)(entry); lt_elf_take(&entry##_rest, &(entry), sizeof(type));)

static inline bool lt_elf_take(lt_bytes *rest, void *entry, size_t size) {
  if (rest->size < size) return false;
  memcpy(entry, rest->at, size);
  *rest = (lt_bytes){rest->at + size, rest->size - size};
  return true;
}

static inline lt_bytes lt_elf_segments(const lt_elf *elf) {
  return lt_bytes_part((lt_bytes){elf->bytes, elf->size}, elf->header.e_phoff,
                       elf->header.e_phnum * sizeof(Elf64_Phdr));
}

// Without the null section.
static inline lt_bytes lt_elf_sections(const lt_elf *elf) {
  return lt_bytes_from(lt_bytes_part((lt_bytes){elf->bytes, elf->size}, elf->header.e_shoff,
                                     elf->section_count * sizeof(Elf64_Shdr)),
                       sizeof(Elf64_Shdr));
}

// `index` is below the header's count.
Elf64_Phdr lt_elf_segment(const lt_elf *elf, size_t index);

lt_bytes lt_elf_segment_bytes(const lt_elf *elf, const Elf64_Phdr *segment);

// `index` is below the count of sections.
Elf64_Shdr lt_elf_section(const lt_elf *elf, size_t index);
const char *lt_elf_section_name(const lt_elf *elf, const Elf64_Shdr *section);

// Empty for a section that has no bytes in the file.
lt_bytes lt_elf_section_bytes(const lt_elf *elf, const Elf64_Shdr *section);

// The first section of that name. False if there is none.
bool lt_elf_find_section(const lt_elf *elf, const char *name, Elf64_Shdr *section);

// Its bytes; empty if there is none.
lt_bytes lt_elf_bytes_of(const lt_elf *elf, const char *section_name);

// The contents of the first note of that owner and type in the file's segments; empty if none.
lt_bytes lt_elf_note(const lt_elf *elf, const char *owner, uint32_t type);

// Where the `size` bytes that load at `address` lie in the file. False if it does not hold them.
bool lt_elf_locate(const lt_elf *elf, uint64_t address, uint64_t size, size_t *offset);

// Copies out the bytes that load at `address`. False if the file does not hold them.
bool lt_elf_read(const lt_elf *elf, uint64_t address, void *value, size_t size);

// Whether one loadable segment with all of `flags` (PF_R, PF_W, PF_X) covers the range.
bool lt_elf_loads(const lt_elf *elf, uint64_t address, uint64_t size, unsigned flags);

// The bytes that load there; empty unless the file holds them all.
static inline lt_bytes lt_elf_bytes_at(const lt_elf *elf, uint64_t address, uint64_t size) {
  size_t offset;
  return size && lt_elf_locate(elf, address, size, &offset) ? (lt_bytes){elf->bytes + offset, size}
                                                            : (lt_bytes){0};
}

#endif
