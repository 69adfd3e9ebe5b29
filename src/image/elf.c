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

lt_bytes lt_elf_segment_bytes(const lt_elf *elf, const Elf64_Phdr *segment) {
  return lt_bytes_part((lt_bytes){elf->bytes, elf->size}, segment->p_offset, segment->p_filesz);
}

static lt_status cut_short(const lt_elf *elf, const char *part) {
  return lt_fail("it ends after %zu bytes, before the end of its %s", elf->size, part);
}

Elf64_Shdr lt_elf_section(const lt_elf *elf, size_t index) {
  Elf64_Shdr section;
  memcpy(&section, elf->bytes + elf->header.e_shoff + index * sizeof section, sizeof section);
  return section;
}

lt_bytes lt_elf_section_bytes(const lt_elf *elf, const Elf64_Shdr *section) {
  if (section->sh_type == SHT_NULL || section->sh_type == SHT_NOBITS) return (lt_bytes){0};
  return lt_bytes_part((lt_bytes){elf->bytes, elf->size}, section->sh_offset, section->sh_size);
}

const char *lt_elf_section_name(const lt_elf *elf, const Elf64_Shdr *section) {
  if (section->sh_name >= elf->section_names.size) return "";
  return (const char *)elf->section_names.at + section->sh_name;
}

static lt_status check_segments(const lt_elf *elf) {
  const Elf64_Ehdr *header = &elf->header;
  if (header->e_phnum && header->e_phentsize != sizeof(Elf64_Phdr))
    return lt_fail("its ELF header gives a wrong size for program headers");
  if (header->e_phnum > LT_ELF_MOST_SEGMENTS)
    return lt_fail("it has %d segments, and the limit is %d", header->e_phnum,
                   LT_ELF_MOST_SEGMENTS);
  if (!lt_fits(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), elf->size))
    return cut_short(elf, "program headers");
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(elf)) {
    if (segment.p_filesz && !lt_fits(segment.p_offset, segment.p_filesz, elf->size))
      return cut_short(elf, "segments");
  }
  return LT_OK;
}

static lt_status find_section_names(lt_elf *elf) {
  size_t index = elf->header.e_shstrndx;
  if (index == SHN_XINDEX) index = lt_elf_section(elf, 0).sh_link;
  if (index == SHN_UNDEF) return LT_OK;
  Elf64_Shdr table = index < elf->section_count ? lt_elf_section(elf, index) : (Elf64_Shdr){0};
  lt_bytes names = lt_elf_section_bytes(elf, &table);
  if (!names.size || names.at[names.size - 1] != '\0')
    return lt_fail("its table of section names is damaged");
  elf->section_names = names;
  return LT_OK;
}

static lt_status read_sections(lt_elf *elf) {
  const Elf64_Ehdr *header = &elf->header;
  if (!header->e_shoff && !header->e_shnum) return LT_OK;
  if (header->e_shentsize != sizeof(Elf64_Shdr))
    return lt_fail("its ELF header gives a wrong size for section headers");
  if (!lt_fits(header->e_shoff, sizeof(Elf64_Shdr), elf->size))
    return cut_short(elf, "section headers");
  elf->section_count = header->e_shnum ? header->e_shnum : lt_elf_section(elf, 0).sh_size;
  if (elf->section_count > (elf->size - header->e_shoff) / sizeof(Elf64_Shdr))
    return cut_short(elf, "section headers");
  lt_bytes headers = {elf->bytes + header->e_shoff, elf->section_count * sizeof(Elf64_Shdr)};
  LT_ELF_FOR_EACH(Elf64_Shdr, section, headers) {
    // NVIDIA has types of its own for sections with no bytes.
    bool has_bytes = section.sh_type != SHT_NULL && section.sh_type != SHT_NOBITS &&
                     section.sh_type < SHT_LOPROC && section.sh_size;
    if (has_bytes && !lt_fits(section.sh_offset, section.sh_size, elf->size))
      return cut_short(elf, "sections");
  }
  return find_section_names(elf);
}

lt_status lt_elf_open(const void *bytes, size_t size, lt_elf *elf) {
  lt_elf opened = {.bytes = bytes, .size = size};
  if (size < sizeof opened.header) return cut_short(&opened, "ELF header");
  memcpy(&opened.header, bytes, sizeof opened.header);
  if (!lt_elf_has_magic(bytes, size) || opened.header.e_ident[EI_CLASS] != ELFCLASS64 ||
      opened.header.e_ident[EI_DATA] != ELFDATA2LSB)
    return lt_fail("it is not a 64-bit little-endian ELF file");
  LT_TRY(check_segments(&opened));
  LT_TRY(read_sections(&opened));
  *elf = opened;
  return LT_OK;
}

bool lt_elf_find_section(const lt_elf *elf, const char *name, Elf64_Shdr *section) {
  LT_ELF_FOR_EACH(Elf64_Shdr, candidate, lt_elf_sections(elf)) {
    if (strcmp(lt_elf_section_name(elf, &candidate), name) != 0) continue;
    *section = candidate;
    return true;
  }
  return false;
}

lt_bytes lt_elf_bytes_of(const lt_elf *elf, const char *section_name) {
  Elf64_Shdr section;
  if (!lt_elf_find_section(elf, section_name, &section)) return (lt_bytes){0};
  return lt_elf_section_bytes(elf, &section);
}

static lt_bytes find_note(lt_bytes notes, size_t alignment, const char *owner, uint32_t type) {
  Elf64_Nhdr note;
  for (size_t at = 0; lt_bytes_read(notes, at, &note, sizeof note);) {
    size_t contents = lt_round_up(at + sizeof note + note.n_namesz, alignment);
    lt_bytes name = lt_bytes_part(notes, at + sizeof note, note.n_namesz);
    if (note.n_type == type && name.size == strlen(owner) + 1 && lt_bytes_start_with(name, owner))
      return lt_bytes_part(notes, contents, note.n_descsz);
    at = lt_round_up(contents + note.n_descsz, alignment);
  }
  return (lt_bytes){0};
}

lt_bytes lt_elf_note(const lt_elf *elf, const char *owner, uint32_t type) {
  lt_bytes found = {0};
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(elf))
    if (!found.size && segment.p_type == PT_NOTE)
      found =
          find_note(lt_elf_segment_bytes(elf, &segment), segment.p_align == 8 ? 8 : 4, owner, type);
  return found;
}

bool lt_elf_locate(const lt_elf *elf, uint64_t address, uint64_t size, size_t *offset) {
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(elf)) {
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
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(elf)) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags &&
        address >= segment.p_vaddr && lt_fits(address - segment.p_vaddr, size, segment.p_memsz))
      return true;
  }
  return false;
}
