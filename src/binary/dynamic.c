#include "binary/dynamic.h"

lt_bytes lt_dynamic_bytes_at(const lt_elf *elf, uint64_t address) {
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(elf)) {
    uint64_t skipped = address - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && address >= segment.p_vaddr && skipped < segment.p_filesz)
      return (lt_bytes){elf->bytes + segment.p_offset + skipped, segment.p_filesz - skipped};
  }
  return (lt_bytes){0};
}

// Null if no entry from `*position` on has the tag.
static const char *next_text(const lt_dynamic *dynamic, int64_t tag, size_t *position) {
  LT_ELF_FOR_EACH(Elf64_Dyn, entry, lt_bytes_from(dynamic->entries, *position)) {
    *position += sizeof entry;
    if (entry.d_tag == tag) return (const char *)dynamic->strings.at + entry.d_un.d_val;
  }
  return NULL;
}

const char *lt_dynamic_next_needed(const lt_dynamic *dynamic, size_t *position) {
  return next_text(dynamic, DT_NEEDED, position);
}

uint64_t lt_dynamic_value(const lt_dynamic *dynamic, int64_t tag) {
  LT_ELF_FOR_EACH(Elf64_Dyn, entry, dynamic->entries)
    if (entry.d_tag == tag) return entry.d_un.d_val;
  return 0;
}

static lt_bytes before_null_tag(lt_bytes entries) {
  size_t size = 0;
  LT_ELF_FOR_EACH(Elf64_Dyn, entry, entries) {
    if (entry.d_tag == DT_NULL) break;
    size += sizeof entry;
  }
  return (lt_bytes){entries.at, size};
}

static lt_status check_texts(const lt_dynamic *dynamic) {
  if (!dynamic->strings.size || dynamic->strings.at[dynamic->strings.size - 1])
    return lt_fail("its table of dynamic strings is damaged");
  LT_ELF_FOR_EACH(Elf64_Dyn, entry, dynamic->entries) {
    bool is_text = entry.d_tag == DT_NEEDED || entry.d_tag == DT_SONAME ||
                   entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH;
    if (is_text && entry.d_un.d_val >= dynamic->strings.size)
      return lt_fail("its dynamic section names a string outside its table of strings");
  }
  return LT_OK;
}

lt_status lt_dynamic_open(const lt_elf *elf, lt_dynamic *dynamic) {
  lt_dynamic opened = {0};
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(elf)) {
    if (segment.p_type != PT_DYNAMIC || !segment.p_filesz) continue;
    opened.entries = lt_bytes_part(lt_dynamic_bytes_at(elf, segment.p_vaddr), 0, segment.p_filesz);
    if (!opened.entries.size) return lt_fail("its dynamic section lies outside its segments");
  }
  if (opened.entries.size) {
    opened.entries = before_null_tag(opened.entries);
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
