#include "binary/dynamic.h"

lt_bytes lt_dynamic_bytes_at(const lt_elf *elf, uint64_t address) {
  for (size_t i = 0; i < elf->header.e_phnum; i++) {
    Elf64_Phdr segment = lt_elf_segment(elf, i);
    uint64_t skipped = address - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && address >= segment.p_vaddr && skipped < segment.p_filesz)
      return (lt_bytes){elf->bytes + segment.p_offset + skipped, segment.p_filesz - skipped};
  }
  return (lt_bytes){0};
}

static bool next_entry(const lt_dynamic *dynamic, size_t *position, Elf64_Dyn *entry) {
  if (!lt_bytes_read(dynamic->entries, *position, entry, sizeof *entry) || entry->d_tag == DT_NULL)
    return false;
  *position += sizeof *entry;
  return true;
}

static bool next_with_tag(const lt_dynamic *dynamic, int64_t tag, size_t *position,
                          uint64_t *value) {
  for (Elf64_Dyn entry; next_entry(dynamic, position, &entry);) {
    if (entry.d_tag != tag) continue;
    *value = entry.d_un.d_val;
    return true;
  }
  return false;
}

uint64_t lt_dynamic_value(const lt_dynamic *dynamic, int64_t tag) {
  uint64_t value = 0;
  next_with_tag(dynamic, tag, &(size_t){0}, &value);
  return value;
}

static const char *next_text(const lt_dynamic *dynamic, int64_t tag, size_t *position) {
  uint64_t offset;
  if (!next_with_tag(dynamic, tag, position, &offset)) return NULL;
  return (const char *)lt_bytes_from(dynamic->strings, offset).at;
}

const char *lt_dynamic_next_needed(const lt_dynamic *dynamic, size_t *position) {
  return next_text(dynamic, DT_NEEDED, position);
}

static lt_status check_texts(const lt_dynamic *dynamic) {
  if (!dynamic->strings.size || dynamic->strings.at[dynamic->strings.size - 1])
    return lt_fail("its table of dynamic strings is damaged");
  size_t position = 0;
  for (Elf64_Dyn entry; next_entry(dynamic, &position, &entry);) {
    bool is_text = entry.d_tag == DT_NEEDED || entry.d_tag == DT_SONAME ||
                   entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH;
    if (is_text && entry.d_un.d_val >= dynamic->strings.size)
      return lt_fail("its dynamic section names a string outside its table of strings");
  }
  return LT_OK;
}

lt_status lt_dynamic_open(const lt_elf *elf, lt_dynamic *dynamic) {
  lt_dynamic opened = {0};
  for (size_t i = 0; i < elf->header.e_phnum; i++) {
    Elf64_Phdr segment = lt_elf_segment(elf, i);
    if (segment.p_type != PT_DYNAMIC || !segment.p_filesz) continue;
    opened.entries = lt_bytes_part(lt_dynamic_bytes_at(elf, segment.p_vaddr), 0, segment.p_filesz);
    if (!opened.entries.size) return lt_fail("its dynamic section lies outside its segments");
  }
  if (opened.entries.size) {
    opened.strings = lt_bytes_part(lt_dynamic_bytes_at(elf, lt_dynamic_value(&opened, DT_STRTAB)),
                                   0, lt_dynamic_value(&opened, DT_STRSZ));
    LT_TRY(check_texts(&opened));
    opened.soname = next_text(&opened, DT_SONAME, &(size_t){0});
    opened.rpath = next_text(&opened, DT_RPATH, &(size_t){0});
    opened.runpath = next_text(&opened, DT_RUNPATH, &(size_t){0});
    opened.flags_1 = lt_dynamic_value(&opened, DT_FLAGS_1);
  }
  *dynamic = opened;
  return LT_OK;
}
