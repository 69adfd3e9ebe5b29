#include "front/gcc/debug/files.h"

#include "base/intern.h"
#include "base/source.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

static lt_debug_file *files;

static void index_static(lt_debug_file *file, Dwarf_Die *entry) {
  Dwarf_Attribute location;
  Dwarf_Op *steps;
  size_t count;
  Dwarf_Die type;
  Dwarf_Word size = 0;
  if (!dwarf_attr(entry, DW_AT_location, &location) ||
      dwarf_getlocation(&location, &steps, &count) != 0 || count != 1 ||
      steps->atom != DW_OP_addr || !dwarf_diename(entry) || !LT_VECTOR_RESERVE(file->statics, 1))
    return;
  if (!lt_debug_follow(entry, DW_AT_type, &type) || dwarf_aggregate_size(&type, &size)) size = 0;
  LT_VECTOR_NEXT(file->statics) =
      (lt_debug_static){steps->number, size, dwarf_diename(entry), *entry};
}

static void index_function(lt_debug_file *file, Dwarf_Die *entry) {
  Dwarf_Addr base, begin, end;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &begin, &end)) > 0;)
    if (begin && LT_VECTOR_RESERVE(file->functions, 1))
      LT_VECTOR_NEXT(file->functions) = (lt_debug_code){begin, end, *entry};
}

// An outlined region's entry lies within its function's, though its code does not.
static void index_scope(lt_debug_file *file, Dwarf_Die *scope, unsigned depth) {
  enum { DEEPEST = 100 };
  LT_FOR_EACH_CHILD(child, scope) {
    int tag = dwarf_tag(&child);
    if (tag == DW_TAG_variable) index_static(file, &child);
    if (tag == DW_TAG_subprogram) index_function(file, &child);
    if (tag != DW_TAG_inlined_subroutine && depth < DEEPEST) index_scope(file, &child, depth + 1);
  }
}

static void index_symbols(lt_debug_file *file, Elf *elf) {
  GElf_Shdr header;
  GElf_Sym symbol;
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB) continue;
    Elf_Data *symbols = elf_getdata(section, NULL);
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
      const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
      if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || !name || !lt_source_symbol_is_users(name))
        continue;
      name = lt_intern(lt_source_symbol_variable(name).text);
      if (name && LT_VECTOR_RESERVE(file->statics, 1))
        LT_VECTOR_NEXT(file->statics) =
            (lt_debug_static){.address = symbol.st_value, .size = symbol.st_size, .name = name};
    }
  }
}

static void index_file(lt_debug_file *file, int descriptor) {
  elf_version(EV_CURRENT);
  Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
  if (!elf) return;
  Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
  Dwarf_Die unit;
  for (Dwarf_CU *next = NULL;
       dwarf && dwarf_get_units(dwarf, next, &next, NULL, NULL, &unit, NULL) == 0;)
    if (unit.addr) index_scope(file, &unit, 0);
  index_symbols(file, elf);
  elf_cntl(elf, ELF_C_FDDONE);
}

static bool is_same(const struct stat *one, const struct stat *other) {
  return one->st_dev == other->st_dev && one->st_ino == other->st_ino &&
         memcmp(&one->st_mtim, &other->st_mtim, sizeof one->st_mtim) == 0;
}

const lt_debug_file *lt_debug_file_open(const char *path) {
  struct stat status;
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return NULL;
  bool is_plain = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
  lt_debug_file *file = is_plain ? files : NULL;
  while (file && !is_same(&file->status, &status)) file = file->next;
  if (is_plain && !file && (file = malloc(sizeof *file))) {
    *file = (lt_debug_file){.next = files, .status = status};
    index_file(file, descriptor);
    files = file;
  }
  close(descriptor);
  return file;
}

void lt_debug_files_forget(void) { files = NULL; }

bool lt_debug_function_at(const lt_debug_file *file, uintptr_t address, Dwarf_Die *function) {
  LT_FOR_EACH(const lt_debug_code, code, file->functions) {
    if (address < code->begin || address >= code->end) continue;
    *function = code->entry;
    return true;
  }
  return false;
}
