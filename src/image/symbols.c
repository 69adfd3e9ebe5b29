#include "image/symbols.h"

static bool find_section(const lt_elf *elf, uint32_t type, Elf64_Shdr *section) {
  LT_ELF_FOR_EACH(Elf64_Shdr, candidate, lt_elf_sections(elf))
    if ((*section = candidate).sh_type == type) return true;
  return false;
}

lt_status lt_symbols_of_section(const lt_elf *elf, uint32_t type, lt_symbol_table *table) {
  lt_symbol_table opened = {0};
  Elf64_Shdr section;
  if (find_section(elf, type, &section)) {
    if (section.sh_entsize != sizeof(Elf64_Sym) || section.sh_link >= elf->section_count)
      return lt_fail("the header of its symbol table is damaged");
    Elf64_Shdr strings = lt_elf_section(elf, section.sh_link);
    opened.symbols = lt_elf_section_bytes(elf, &section);
    opened.strings = lt_elf_section_bytes(elf, &strings);
    if (!opened.strings.size || opened.strings.at[opened.strings.size - 1])
      return lt_fail("its table of symbol names is damaged");
    if (type == SHT_SYMTAB && find_section(elf, SHT_SYMTAB_SHNDX, &section))
      opened.wide_indexes = lt_elf_section_bytes(elf, &section);
  }
  *table = opened;
  return LT_OK;
}

lt_status lt_symbols_read(const lt_symbol_table *table, size_t index, lt_elf_symbol *symbol) {
  Elf64_Sym stored;
  if (!lt_bytes_read(table->symbols, index * sizeof stored, &stored, sizeof stored))
    return lt_fail("it refers to symbol %zu, which is past the end of its symbol table", index);
  if (stored.st_name >= table->strings.size)
    return lt_fail("the name of its symbol %zu lies outside its table of names", index);
  uint32_t section = stored.st_shndx < SHN_LORESERVE ? stored.st_shndx : 0;
  if (stored.st_shndx == SHN_XINDEX)
    lt_bytes_read(table->wide_indexes, index * sizeof section, &section, sizeof section);
  *symbol = (lt_elf_symbol){.name = (const char *)table->strings.at + stored.st_name,
                            .value = stored.st_value,
                            .size = stored.st_size,
                            .section = section,
                            .type = ELF64_ST_TYPE(stored.st_info),
                            .binding = ELF64_ST_BIND(stored.st_info),
                            .other = stored.st_other,
                            .is_defined = stored.st_shndx != SHN_UNDEF};
  return LT_OK;
}
