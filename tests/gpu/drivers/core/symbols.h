// Reads ELF files that a compiler made, so without bounds checks. It shares no code with the
// runtime's parser, whose mistakes it would otherwise repeat.
#ifndef LIGHTER_TESTS_DRIVERS_CORE_SYMBOLS_H
#define LIGHTER_TESTS_DRIVERS_CORE_SYMBOLS_H

#include "module.h"

typedef struct {
  const Elf64_Sym *first, *end;
  const char *names;
} symbol_table;

const Elf64_Shdr *elf_sections(const void *elf);
const Elf64_Phdr *elf_segments(const void *elf);
symbol_table elf_symbols_in(const void *elf, const Elf64_Shdr *section);
symbol_table elf_symbols(const void *elf); // all of them, or else the dynamic ones
const void *elf_contents(const void *elf, const Elf64_Sym *symbol); // null if it starts as zeros

#endif
