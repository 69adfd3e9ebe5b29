#include "symbols.h"

#include <string.h>

const Elf64_Shdr *elf_sections(const void *elf) {
  return (const void *)((const char *)elf + ((const Elf64_Ehdr *)elf)->e_shoff);
}

const Elf64_Phdr *elf_segments(const void *elf) {
  return (const void *)((const char *)elf + ((const Elf64_Ehdr *)elf)->e_phoff);
}

static size_t larger(size_t a, size_t b) { return a > b ? a : b; }

size_t core_elf_size(const void *elf) {
  const Elf64_Ehdr *header = elf;
  size_t size = larger(header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr),
                       header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr));
  for (int i = 0; i < header->e_shnum; i++) {
    const Elf64_Shdr *section = &elf_sections(elf)[i];
    if (section->sh_type != SHT_NOBITS) size = larger(size, section->sh_offset + section->sh_size);
  }
  return size;
}

const Elf64_Shdr *core_elf_section(const void *elf, const char *name) {
  const Elf64_Ehdr *header = elf;
  const Elf64_Shdr *sections = elf_sections(elf);
  const char *names = (const char *)elf + sections[header->e_shstrndx].sh_offset;
  for (int i = 0; i < header->e_shnum; i++)
    if (strcmp(names + sections[i].sh_name, name) == 0) return &sections[i];
  return NULL;
}

symbol_table elf_symbols_in(const void *elf, const Elf64_Shdr *section) {
  const Elf64_Sym *first = (const void *)((const char *)elf + section->sh_offset);
  size_t count = section->sh_size / sizeof *first;
  return (symbol_table){first, first + count,
                        (const char *)elf + elf_sections(elf)[section->sh_link].sh_offset};
}

symbol_table elf_symbols(const void *elf) {
  const Elf64_Shdr *section = core_elf_section(elf, ".symtab");
  if (!section) section = core_elf_section(elf, ".dynsym");
  return section ? elf_symbols_in(elf, section) : (symbol_table){0};
}

const Elf64_Sym *core_elf_symbol(const void *elf, const char *name) {
  symbol_table table = elf_symbols(elf);
  for (const Elf64_Sym *symbol = table.first; symbol != table.end; symbol++)
    if (symbol->st_shndx != SHN_UNDEF && strcmp(table.names + symbol->st_name, name) == 0)
      return symbol;
  return NULL;
}

const void *elf_contents(const void *elf, const Elf64_Sym *symbol) {
  const Elf64_Shdr *section = &elf_sections(elf)[symbol->st_shndx];
  if (section->sh_type == SHT_NOBITS) return NULL;
  return (const char *)elf + section->sh_offset + (symbol->st_value - section->sh_addr);
}
