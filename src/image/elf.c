#include "image/elf.h"

#include <string.h>

bool lt_elf_has_magic(const void *bytes, size_t size) {
  return size >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0;
}

Elf64_Phdr lt_elf_segment(const lt_elf *elf, size_t index) {
  Elf64_Phdr segment;
  memcpy(&segment, elf->bytes + elf->header.e_phoff + index * sizeof segment, sizeof segment);
  return segment;
}

static lt_status cut_short(const lt_elf *elf, const char *part) {
  return lt_fail("it ends after %zu bytes, before the end of its %s", elf->size, part);
}

static lt_status check_tables(const lt_elf *elf) {
  const Elf64_Ehdr *header = &elf->header;
  if ((header->e_phnum && header->e_phentsize != sizeof(Elf64_Phdr)) ||
      (header->e_shnum && header->e_shentsize != sizeof(Elf64_Shdr)))
    return lt_fail("its ELF header gives a wrong size for table entries");
  if (!lt_fits(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), elf->size))
    return cut_short(elf, "program headers");
  for (size_t i = 0; i < header->e_phnum; i++) {
    Elf64_Phdr segment = lt_elf_segment(elf, i);
    if (segment.p_filesz && !lt_fits(segment.p_offset, segment.p_filesz, elf->size))
      return cut_short(elf, "segments");
  }
  if (!lt_fits(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), elf->size))
    return cut_short(elf, "section headers");
  return LT_OK;
}

lt_status lt_elf_open(const void *bytes, size_t size, lt_elf *elf) {
  lt_elf opened = {.bytes = bytes, .size = size};
  if (size < sizeof opened.header) return cut_short(&opened, "ELF header");
  memcpy(&opened.header, bytes, sizeof opened.header);
  if (!lt_elf_has_magic(bytes, size) || opened.header.e_ident[EI_CLASS] != ELFCLASS64 ||
      opened.header.e_ident[EI_DATA] != ELFDATA2LSB)
    return lt_fail("it is not a 64-bit little-endian ELF file");
  LT_TRY(check_tables(&opened));
  *elf = opened;
  return LT_OK;
}

bool lt_elf_locate(const lt_elf *elf, uint64_t address, uint64_t size, size_t *offset) {
  for (size_t i = 0; i < elf->header.e_phnum; i++) {
    Elf64_Phdr segment = lt_elf_segment(elf, i);
    if (segment.p_type != PT_LOAD || !segment.p_filesz || address < segment.p_vaddr ||
        !lt_fits(address - segment.p_vaddr, size, segment.p_filesz))
      continue;
    *offset = segment.p_offset + (address - segment.p_vaddr);
    return true;
  }
  return false;
}

bool lt_elf_read(const lt_elf *elf, uint64_t address, void *value, size_t size) {
  size_t offset;
  if (!lt_elf_locate(elf, address, size, &offset)) return false;
  memcpy(value, elf->bytes + offset, size);
  return true;
}

bool lt_elf_loads(const lt_elf *elf, uint64_t address, uint64_t size, unsigned flags) {
  for (size_t i = 0; i < elf->header.e_phnum; i++) {
    Elf64_Phdr segment = lt_elf_segment(elf, i);
    if (segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags &&
        address >= segment.p_vaddr && lt_fits(address - segment.p_vaddr, size, segment.p_memsz))
      return true;
  }
  return false;
}
