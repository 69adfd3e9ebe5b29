#include "twin.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_TWINS = 16 };

static const void *twins[MOST_TWINS];
static int twin_count = -1;

static uint64_t word_at(const char *bytes, uint64_t offset) {
  uint64_t word;
  memcpy(&word, bytes + offset, sizeof word);
  return word;
}

// The section is a row of containers, each with its size, and a record that locates its image.
static void add_twins_of(const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  const char *elf = mmap(NULL, (size_t)lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  const Elf64_Shdr *section = elf == MAP_FAILED ? NULL : core_elf_section(elf, ".llvm.offloading");
  for (uint64_t at = 0; section && at < section->sh_size && twin_count < MOST_TWINS;) {
    const char *container = elf + section->sh_offset + at;
    if (memcmp(container, "\x10\xff\x10\xad", 4) != 0) {
      at++;
      continue;
    }
    const Elf64_Ehdr *image =
        (const void *)(container + word_at(container, word_at(container, 16) + 24));
    if (image->e_machine == EM_X86_64) twins[twin_count++] = image;
    at += word_at(container, 8);
  }
}

static void find_all_twins(void) {
  const char *setting = getenv("STAND_IN_TWINS");
  char *paths = strdup(setting ? setting : "/proc/self/exe"), *rest = NULL;
  twin_count = 0;
  for (char *path = strtok_r(paths, ":", &rest); path; path = strtok_r(NULL, ":", &rest))
    add_twins_of(path);
  free(paths);
}

static int names_in_common(const void *image, const void *twin) {
  int count = 0;
  symbol_table table = elf_symbols(image);
  for (const Elf64_Sym *symbol = table.first; symbol != table.end; symbol++)
    count += symbol->st_size && core_elf_symbol(twin, table.names + symbol->st_name);
  return count;
}

const void *twin_find(const void *image) {
  if (twin_count < 0) find_all_twins();
  const void *best = NULL;
  for (int i = 0, most = 0; i < twin_count; i++) {
    int count = names_in_common(image, twins[i]);
    if (count > most) best = twins[i], most = count;
  }
  return best;
}

size_t twin_size(const void *twin) {
  size_t size = 0;
  for (int i = 0; i < ((const Elf64_Ehdr *)twin)->e_phnum; i++) {
    const Elf64_Phdr *segment = &elf_segments(twin)[i];
    if (segment->p_type == PT_LOAD) size = segment->p_vaddr + segment->p_memsz;
  }
  return size;
}

void twin_place(const void *twin, uintptr_t base) {
  for (int i = 0; i < ((const Elf64_Ehdr *)twin)->e_phnum; i++) {
    const Elf64_Phdr *segment = &elf_segments(twin)[i];
    if (segment->p_type == PT_LOAD)
      memcpy((void *)(base + segment->p_vaddr), (const char *)twin + segment->p_offset,
             segment->p_filesz);
  }
}

static void relocate_one(const Elf64_Rela *relocation, symbol_table table, uintptr_t base) {
  const Elf64_Sym *symbol = &table.first[ELF64_R_SYM(relocation->r_info)];
  uintptr_t value = (uintptr_t)relocation->r_addend;
  switch (ELF64_R_TYPE(relocation->r_info)) {
  case R_X86_64_RELATIVE: value += base; break;
  case R_X86_64_64:
  case R_X86_64_GLOB_DAT:
  case R_X86_64_JUMP_SLOT:
    value += symbol->st_shndx == SHN_UNDEF ? (uintptr_t)import_named(table.names + symbol->st_name)
                                           : base + symbol->st_value;
    break;
  default: core_reject("a twin has a relocation that the core does not know"); return;
  }
  memcpy((void *)(base + relocation->r_offset), &value, sizeof value);
}

void twin_relocate(const void *twin, uintptr_t base) {
  const Elf64_Shdr *sections = elf_sections(twin);
  for (int i = 0; i < ((const Elf64_Ehdr *)twin)->e_shnum; i++) {
    if (sections[i].sh_type != SHT_RELA) continue;
    const Elf64_Rela *relocations = (const void *)((const char *)twin + sections[i].sh_offset);
    symbol_table table = elf_symbols_in(twin, &sections[sections[i].sh_link]);
    for (size_t j = 0; j < sections[i].sh_size / sizeof *relocations; j++)
      relocate_one(&relocations[j], table, base);
  }
}
