// An ELF symbol table.
#ifndef LIGHTER_IMAGE_SYMBOLS_H
#define LIGHTER_IMAGE_SYMBOLS_H

#include "image/elf.h"

typedef struct {
  lt_bytes symbols;
  lt_bytes strings;      // ends with a null byte, or is empty
  lt_bytes wide_indexes; // of sections, in a file with 65,280 or more
} lt_symbol_table;

typedef struct {
  const char *name;
  uint64_t value, size;
  uint32_t section; // 0 unless it is defined in one
  uint8_t type, binding, other;
  bool is_defined;
} lt_elf_symbol;

// `type` is SHT_SYMTAB or SHT_DYNSYM. The table is empty if the file has no such section.
LT_MUST_USE lt_status lt_symbols_of_section(const lt_elf *elf, uint32_t type,
                                            lt_symbol_table *table);

static inline size_t lt_symbols_count(const lt_symbol_table *table) {
  return table->symbols.size / sizeof(Elf64_Sym);
}

LT_MUST_USE lt_status lt_symbols_read(const lt_symbol_table *table, size_t index,
                                      lt_elf_symbol *symbol);

#endif
