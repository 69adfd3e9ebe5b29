#include "image/twin.h"

#include <stdlib.h>

static bool is_unwanted(Elf64_Sxword tag) {
  static const Elf64_Sxword unwanted[] = {
      DT_INIT,         DT_INIT_ARRAY,    DT_INIT_ARRAYSZ,    DT_FINI,   DT_FINI_ARRAY,
      DT_FINI_ARRAYSZ, DT_PREINIT_ARRAY, DT_PREINIT_ARRAYSZ, DT_SONAME, DT_FLAGS_1};
  for (size_t i = 0; i < LT_COUNT_OF(unwanted); i++)
    if (tag == unwanted[i]) return true;
  return false;
}

static void drop_tags(const lt_shared_object *object, unsigned char *file) {
  static const Elf64_Dyn ignored = {.d_tag = DT_CHECKSUM};
  Elf64_Dyn entry = {.d_tag = DT_NUM};
  for (size_t at = object->first_tag; entry.d_tag != DT_NULL; at += sizeof entry) {
    memcpy(&entry, file + at, sizeof entry);
    if (is_unwanted(entry.d_tag)) memcpy(file + at, &ignored, sizeof ignored);
  }
}

typedef struct {
  unsigned char *file;
  lt_twin_binding_test *test;
  void *argument;
} making;

static void set_binding(Elf64_Sym *symbol, unsigned binding) {
  symbol->st_info = (unsigned char)ELF64_ST_INFO(binding, ELF64_ST_TYPE(symbol->st_info));
}

// The loader fills a program's copy of a library's variable from another definition than its own.
static void settle_definition(const lt_symbol_use *use, void *argument) {
  const making *twin = argument;
  const Elf64_Rela *at = &use->relocation;
  Elf64_Sym symbol = use->symbol;
  size_t type = ELF64_R_TYPE(at->r_info);
  if (symbol.st_shndx == SHN_UNDEF || type == R_X86_64_COPY) return;
  if ((type == R_X86_64_GLOB_DAT || type == R_X86_64_64) &&
      twin->test(at->r_offset, (uint64_t)at->r_addend, twin->argument)) {
    symbol = (Elf64_Sym){.st_name = symbol.st_name, .st_info = symbol.st_info};
    set_binding(&symbol, STB_GLOBAL);
  } else {
    // C++ would else have one instance of it in the process.
    if (ELF64_ST_BIND(symbol.st_info) == STB_GNU_UNIQUE) set_binding(&symbol, STB_WEAK);
    if (ELF64_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT) symbol.st_other |= STV_PROTECTED;
  }
  memcpy(twin->file + use->symbol_at, &symbol, sizeof symbol);
}

lt_status lt_twin_make(unsigned char *file, size_t size, lt_twin_binding_test *test,
                       void *argument) {
  static const Elf64_Half type = ET_DYN;
  lt_elf elf;
  lt_shared_object object;
  LT_TRY(lt_elf_open(file, size, &elf));
  memcpy(file + offsetof(Elf64_Ehdr, e_type), &type, sizeof type);
  elf.header.e_type = type;
  LT_TRY(lt_shared_object_open(&elf, &object));
  drop_tags(&object, file);
  lt_shared_object_uses(&object, settle_definition, &(making){file, test, argument});
  return LT_OK;
}

static void weaken(const lt_symbol_use *use, void *copy) {
  Elf64_Sym symbol = use->symbol;
  if (symbol.st_shndx != SHN_UNDEF && ELF64_R_TYPE(use->relocation.r_info) != R_X86_64_COPY) return;
  set_binding(&symbol, STB_WEAK);
  memcpy((unsigned char *)copy + use->symbol_at, &symbol, sizeof symbol);
}

void lt_twin_weaken_imports(const lt_shared_object *object, unsigned char *copy) {
  lt_shared_object_uses(object, weaken, copy);
}

bool lt_twin_is_fixed(const lt_elf *elf) {
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(elf))
    if (segment.p_type == PT_LOAD) return segment.p_vaddr != 0;
  return false;
}

uint64_t lt_twin_place_in(const char *name) {
  const char *mark = strrchr(name, '@');
  return mark ? strtoull(mark + 1, NULL, 16) : 0;
}
