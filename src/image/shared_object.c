#include "image/shared_object.h"

#include <string.h>

enum { SMALLEST_PAGE = 4096, VERSION_INDEX_MASK = 0x7fff };
#define LINKED_MARK UINT64_MAX // as the size of an undefined symbol, which the loader ignores
#define LARGEST_ADDRESS ((uint64_t)1 << 46)

static const struct {
  int address_tag, size_tag;
} relocation_tables[] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};

typedef struct {
  uint32_t none, relative, absolute, got_slot, plt_slot, tls_descriptor;
} relocation_types;

static const relocation_types *types_of(const lt_shared_object *object) {
  static const relocation_types of_x86 = {R_X86_64_NONE,     R_X86_64_RELATIVE,  R_X86_64_64,
                                          R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT, R_X86_64_TLSDESC};
  static const relocation_types of_arm = {R_AARCH64_NONE,      R_AARCH64_RELATIVE,
                                          R_AARCH64_ABS64,     R_AARCH64_GLOB_DAT,
                                          R_AARCH64_JUMP_SLOT, R_AARCH64_TLSDESC};
  return object->elf.header.e_machine == EM_AARCH64 ? &of_arm : &of_x86;
}

static lt_status damaged(const char *part) { return lt_fail("its %s is damaged", part); }
static uint64_t tag(const lt_shared_object *object, int name) { return object->tags[name].value; }
static bool has(const lt_shared_object *object, int name) { return object->tags[name].file_offset; }

static const char *string_at(const lt_shared_object *object, size_t index) {
  return (const char *)object->elf.bytes + object->strings + index;
}

static bool in_file(const lt_shared_object *object, uint64_t address, uint64_t size) {
  size_t offset;
  return lt_elf_locate(&object->elf, address, size, &offset);
}

static bool is_sound_load(const Elf64_Phdr *segment, uint64_t earlier_end) {
  bool may_end_in_zeros = segment->p_flags & PF_W;
  return (may_end_in_zeros ? segment->p_filesz <= segment->p_memsz
                           : segment->p_filesz == segment->p_memsz) &&
         segment->p_vaddr >= earlier_end &&
         lt_fits(segment->p_vaddr, segment->p_memsz, LARGEST_ADDRESS) &&
         (segment->p_vaddr - segment->p_offset) % SMALLEST_PAGE == 0 && (segment->p_flags & PF_R) &&
         segment->p_align <= LT_GIB;
}

static bool is_sound_annex(const lt_elf *elf, const Elf64_Phdr *segment) {
  switch (segment->p_type) {
  case PT_DYNAMIC: return lt_elf_loads(elf, segment->p_vaddr, segment->p_filesz, PF_W);
  case PT_GNU_RELRO: // lld lets it run on to the end of a page
    return lt_elf_loads(elf, segment->p_vaddr,
                        segment->p_memsz - LT_MIN(segment->p_memsz, SMALLEST_PAGE), PF_W);
  case PT_TLS:
    return segment->p_filesz <= segment->p_memsz && segment->p_memsz <= LT_GIB &&
           segment->p_align && !(segment->p_align & (segment->p_align - 1)) &&
           (!segment->p_filesz || lt_elf_loads(elf, segment->p_vaddr, segment->p_filesz, 0));
  case PT_PHDR: {
    size_t offset;
    return lt_elf_locate(elf, segment->p_vaddr, segment->p_memsz, &offset) &&
           offset == elf->header.e_phoff;
  }
  case PT_NOTE:
  case PT_GNU_PROPERTY:
  case PT_GNU_EH_FRAME: return lt_elf_loads(elf, segment->p_vaddr, segment->p_memsz, 0);
  default: return true;
  }
}

static lt_status check_segments(const lt_elf *elf, Elf64_Phdr *dynamic) {
  uint64_t end = 0;
  for (size_t i = 0; i < elf->header.e_phnum; i++) {
    Elf64_Phdr segment = lt_elf_segment(elf, i);
    bool is_load = segment.p_type == PT_LOAD;
    if (is_load ? !is_sound_load(&segment, end) : !is_sound_annex(elf, &segment))
      return damaged("segment table");
    if (is_load) end = segment.p_vaddr + segment.p_memsz;
    if (segment.p_type == PT_DYNAMIC) *dynamic = segment;
  }
  return LT_OK;
}

static lt_status read_tags(lt_shared_object *object, const Elf64_Phdr *dynamic) {
  size_t start;
  uint64_t last_name = 0;
  if (!lt_elf_locate(&object->elf, dynamic->p_vaddr, dynamic->p_filesz, &start))
    return damaged("dynamic section");
  object->first_tag = start;
  for (size_t at = start; at + sizeof(Elf64_Dyn) <= start + dynamic->p_filesz;
       at += sizeof(Elf64_Dyn)) {
    Elf64_Dyn entry;
    memcpy(&entry, object->elf.bytes + at, sizeof entry);
    uint64_t value = entry.d_un.d_val;
    if (entry.d_tag >= 0 && entry.d_tag < DT_NUM)
      object->tags[entry.d_tag] = (lt_dynamic_tag){value, at + offsetof(Elf64_Dyn, d_un)};
    switch (entry.d_tag) {
    case DT_NULL: return last_name < tag(object, DT_STRSZ) ? LT_OK : damaged("string table");
    case DT_NEEDED:
    case DT_SONAME:
    case DT_RPATH:
    case DT_RUNPATH: last_name = LT_MAX(last_name, value); break;
    case DT_GNU_HASH: object->gnu_hash = value; break;
    case DT_VERSYM: object->symbol_versions = value; break;
    case DT_VERNEED: object->needed_versions = value; break;
    case DT_VERDEF: object->defines_versions = true; break;
    case DT_RELACOUNT:
      object->relative_count = value;
      object->relative_count_at = at + offsetof(Elf64_Dyn, d_un);
      break;
    default: break;
    }
  }
  return damaged("dynamic section");
}

static lt_status find_strings(lt_shared_object *object) {
  size_t offset, size = tag(object, DT_STRSZ);
  if (!has(object, DT_STRTAB) ||
      !lt_elf_locate(&object->elf, tag(object, DT_STRTAB), size, &offset) ||
      object->elf.bytes[offset + size - 1] != '\0')
    return damaged("string table");
  object->strings = offset;
  return LT_OK;
}

// The last chain of the hash table ends at the last symbol that it holds.
static bool count_by_gnu_hash(lt_shared_object *object) {
  struct {
    uint32_t buckets, first_symbol, filter_words, filter_shift;
  } header;
  const lt_elf *elf = &object->elf;
  if (!lt_elf_read(elf, object->gnu_hash, &header, sizeof header) || !header.filter_words ||
      (header.filter_words & (header.filter_words - 1)))
    return false;
  uint64_t buckets = object->gnu_hash + sizeof header + 8 * (uint64_t)header.filter_words;
  uint64_t chains = buckets + 4 * (uint64_t)header.buckets, last = 0;
  if (!in_file(object, object->gnu_hash, chains - object->gnu_hash)) return false;
  uint32_t word = 0;
  for (uint64_t at = buckets; at < chains; at += sizeof word) {
    if (!lt_elf_read(elf, at, &word, sizeof word) || (word && word < header.first_symbol))
      return false;
    last = LT_MAX(last, word);
  }
  for (word = last == 0; !(word & 1); last++)
    if (!lt_elf_read(elf, chains + 4 * (last - header.first_symbol), &word, sizeof word))
      return false;
  object->symbol_count = LT_MAX(last, header.first_symbol);
  return true;
}

static bool count_by_old_hash(lt_shared_object *object) {
  uint32_t sizes[2], link;
  uint64_t table = tag(object, DT_HASH);
  if (!has(object, DT_HASH) || !lt_elf_read(&object->elf, table, sizes, sizeof sizes)) return false;
  for (uint64_t i = 0; i < (uint64_t)sizes[0] + sizes[1]; i++)
    if (!lt_elf_read(&object->elf, table + 8 + 4 * i, &link, sizeof link) || link >= sizes[1])
      return false;
  object->symbol_count = sizes[1];
  return true;
}

static bool read_symbol(const lt_shared_object *object, size_t index, Elf64_Sym *symbol) {
  return lt_elf_read(&object->elf, tag(object, DT_SYMTAB) + index * sizeof *symbol, symbol,
                     sizeof *symbol) &&
         symbol->st_name < tag(object, DT_STRSZ);
}

static bool read_version(const lt_shared_object *object, size_t index, Elf64_Half *version) {
  Elf64_Half stored = 0;
  if (object->symbol_versions &&
      !lt_elf_read(&object->elf, object->symbol_versions + 2 * index, &stored, sizeof stored))
    return false;
  *version = stored & VERSION_INDEX_MASK;
  return *version < LT_VERSION_LIMIT;
}

static bool is_sound_symbol(const lt_shared_object *object, size_t index) {
  Elf64_Sym symbol;
  Elf64_Half version;
  if (!read_symbol(object, index, &symbol) || !read_version(object, index, &version)) return false;
  unsigned type = ELF64_ST_TYPE(symbol.st_info);
  bool is_placed = symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS &&
                   (type == STT_FUNC || type == STT_OBJECT);
  return !is_placed ||
         lt_elf_loads(&object->elf, symbol.st_value, symbol.st_size, type == STT_FUNC ? PF_X : 0);
}

static lt_status check_symbols(lt_shared_object *object) {
  if (!(object->gnu_hash ? count_by_gnu_hash(object) : count_by_old_hash(object)))
    return damaged("symbol hash table");
  if (!has(object, DT_SYMTAB)) return damaged("symbol table");
  for (size_t i = 0; i < object->symbol_count; i++)
    if (!is_sound_symbol(object, i)) return damaged("symbol table");
  return LT_OK;
}

bool lt_is_system_library(const char *file) {
  static const char *const prefixes[] = {"libc.so",        "libm.so",       "libmvec.so",
                                         "libgcc_s.so",    "libstdc++.so",  "libatomic.so",
                                         "ld-linux",       "libpthread.so", "libgfortran.so",
                                         "libquadmath.so", "libgomp.so",    LIGHTER_GOMP_FILE};
  for (size_t i = 0; i < LT_COUNT_OF(prefixes); i++)
    if (strncmp(file, prefixes[i], strlen(prefixes[i])) == 0) return true;
  return false;
}

bool lt_is_openmp_routine(const char *name) {
  static const char *const prefixes[] = {"__kmpc_", "omp_", "ompx_", "kmp_", "llvm_omp_"};
  for (size_t i = 0; i < LT_COUNT_OF(prefixes); i++)
    if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0) return true;
  return false;
}

static lt_status read_needed_versions(lt_shared_object *object) {
  size_t budget = LT_VERSION_LIMIT, strings = tag(object, DT_STRSZ);
  if ((object->symbol_versions != 0) != (object->needed_versions || object->defines_versions))
    return damaged("version table");
  Elf64_Verneed file;
  for (uint64_t at = object->needed_versions; at; at = file.vn_next ? at + file.vn_next : 0) {
    if (!lt_elf_read(&object->elf, at, &file, sizeof file) || file.vn_file >= strings)
      return damaged("version table");
    Elf64_Vernaux version = {.vna_next = file.vn_aux};
    for (uint64_t version_at = at; version_at == at || version.vna_next;) {
      version_at += version.vna_next;
      if (budget-- == 0 || !lt_elf_read(&object->elf, version_at, &version, sizeof version) ||
          version.vna_name >= strings || version.vna_other >= LT_VERSION_LIMIT)
        return damaged("version table");
      object->is_system_version[version.vna_other] =
          lt_is_system_library(string_at(object, file.vn_file));
    }
  }
  return LT_OK;
}

static bool read_relocation(const lt_shared_object *object, size_t table, size_t index,
                            Elf64_Rela *relocation) {
  uint64_t offset = index * sizeof *relocation;
  return offset < tag(object, relocation_tables[table].size_tag) &&
         lt_elf_read(&object->elf, tag(object, relocation_tables[table].address_tag) + offset,
                     relocation, sizeof *relocation);
}

static bool is_sound_relocation(const lt_shared_object *object, const Elf64_Rela *relocation) {
  const relocation_types *types = types_of(object);
  size_t type = ELF64_R_TYPE(relocation->r_info), size = type == types->tls_descriptor ? 16 : 8;
  if (type == types->none) return true;
  bool may_patch_code = has(object, DT_TEXTREL) || (tag(object, DT_FLAGS) & DF_TEXTREL);
  if (type == types->plt_slot && relocation->r_offset % 8) return false;
  size_t symbol = ELF64_R_SYM(relocation->r_info);
  // An image that exports nothing has no hash chain to count its imports by.
  return (symbol < object->symbol_count || is_sound_symbol(object, symbol)) &&
         lt_elf_loads(&object->elf, relocation->r_offset, size, may_patch_code ? 0 : PF_W);
}

static lt_status check_relocations(const lt_shared_object *object) {
  if ((has(object, DT_RELA) && tag(object, DT_RELAENT) != sizeof(Elf64_Rela)) ||
      has(object, DT_JMPREL) != (tag(object, DT_PLTREL) == DT_RELA) ||
      object->relative_count > tag(object, DT_RELASZ) / sizeof(Elf64_Rela) ||
      (has(object, DT_JMPREL) && !lt_elf_loads(&object->elf, tag(object, DT_PLTGOT), 24, PF_W)))
    return damaged("dynamic section");
  for (size_t table = 0; table < LT_COUNT_OF(relocation_tables); table++) {
    int address_tag = relocation_tables[table].address_tag;
    int size_tag = relocation_tables[table].size_tag;
    uint64_t size = tag(object, size_tag);
    if (has(object, address_tag) != has(object, size_tag) || size % sizeof(Elf64_Rela) ||
        tag(object, address_tag) % 8 || (size && !in_file(object, tag(object, address_tag), size)))
      return damaged("relocation table");
    Elf64_Rela relocation;
    for (size_t i = 0; read_relocation(object, table, i, &relocation); i++) {
      bool promised_relative = table == 0 && i < object->relative_count;
      if (!is_sound_relocation(object, &relocation) ||
          (promised_relative && ELF64_R_TYPE(relocation.r_info) != types_of(object)->relative))
        return damaged("relocation table");
    }
  }
  return LT_OK;
}

static bool is_sound_routine_list(const lt_shared_object *object, int single, int array, int size) {
  if (has(object, single) && !lt_elf_loads(&object->elf, tag(object, single), 1, PF_X))
    return false;
  if (has(object, array) != has(object, size) || tag(object, size) % 8) return false;
  return !tag(object, size) || in_file(object, tag(object, array), tag(object, size));
}

lt_status lt_shared_object_open(const lt_elf *elf, lt_shared_object *object) {
  if (elf->header.e_type != ET_DYN) return lt_fail("it is not a shared object");
  lt_shared_object opened = {.elf = *elf};
  Elf64_Phdr dynamic = {0};
  LT_TRY(check_segments(elf, &dynamic));
  LT_TRY(read_tags(&opened, &dynamic));
  LT_TRY(find_strings(&opened));
  LT_TRY(check_symbols(&opened));
  LT_TRY(read_needed_versions(&opened));
  LT_TRY(check_relocations(&opened));
  if (!is_sound_routine_list(&opened, DT_INIT, DT_INIT_ARRAY, DT_INIT_ARRAYSZ) ||
      !is_sound_routine_list(&opened, DT_FINI, DT_FINI_ARRAY, DT_FINI_ARRAYSZ))
    return damaged("list of constructors and destructors");
  *object = opened;
  return LT_OK;
}

void lt_shared_object_prefer_own(const lt_shared_object *object, unsigned char *copy) {
  if (has(object, DT_SYMBOLIC) || (tag(object, DT_FLAGS) & DF_SYMBOLIC)) return;
  Elf64_Sym symbol;
  size_t offset;
  for (size_t i = 0; i < object->symbol_count; i++)
    if (read_symbol(object, i, &symbol) && symbol.st_shndx != SHN_UNDEF &&
        ELF64_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT &&
        lt_elf_locate(&object->elf, tag(object, DT_SYMTAB) + i * sizeof symbol, sizeof symbol,
                      &offset))
      copy[offset + offsetof(Elf64_Sym, st_other)] |= STV_PROTECTED;
}

void lt_shared_object_uses(const lt_shared_object *object,
                           void (*visit)(const lt_symbol_use *use, void *argument),
                           void *argument) {
  for (size_t table = 0; table < LT_COUNT_OF(relocation_tables); table++) {
    lt_symbol_use use;
    for (size_t i = 0; read_relocation(object, table, i, &use.relocation); i++) {
      size_t index = ELF64_R_SYM(use.relocation.r_info);
      Elf64_Half version;
      if (!index || !read_symbol(object, index, &use.symbol) ||
          !read_version(object, index, &version) ||
          !lt_elf_locate(&object->elf, tag(object, DT_SYMTAB) + index * sizeof use.symbol,
                         sizeof use.symbol, &use.symbol_at))
        continue;
      use.name = string_at(object, use.symbol.st_name);
      use.is_system = object->is_system_version[version];
      visit(&use, argument);
    }
  }
}

typedef struct {
  const relocation_types *types;
  lt_import_visitor *visit;
  void *argument;
} import_walk;

static void visit_if_import(const lt_symbol_use *use, void *argument) {
  const import_walk *walk = argument;
  size_t type = ELF64_R_TYPE(use->relocation.r_info);
  bool takes_address = type == walk->types->plt_slot || type == walk->types->got_slot ||
                       type == walk->types->absolute;
  if (!takes_address || use->symbol.st_shndx != SHN_UNDEF) return;
  walk->visit(&(lt_import){use->name, use->relocation.r_offset, (uint64_t)use->relocation.r_addend,
                           ELF64_R_SYM(use->relocation.r_info),
                           ELF64_ST_BIND(use->symbol.st_info) == STB_WEAK, use->is_system,
                           use->symbol.st_size == LINKED_MARK},
              walk->argument);
}

void lt_shared_object_imports(const lt_shared_object *object, lt_import_visitor *visit,
                              void *argument) {
  lt_shared_object_uses(object, visit_if_import, &(import_walk){types_of(object), visit, argument});
}

void lt_shared_object_needs(const lt_shared_object *object,
                            void (*visit)(const char *name, void *argument), void *argument) {
  Elf64_Dyn entry = {.d_tag = DT_NUM};
  for (size_t at = object->first_tag; entry.d_tag != DT_NULL; at += sizeof entry) {
    memcpy(&entry, object->elf.bytes + at, sizeof entry);
    if (entry.d_tag == DT_NEEDED) visit(string_at(object, entry.d_un.d_val), argument);
  }
}

void lt_shared_object_own_pointers(const lt_shared_object *object,
                                   void (*visit)(const lt_own_pointer *pointer, void *argument),
                                   void *argument) {
  const relocation_types *types = types_of(object);
  size_t table = 0;
  Elf64_Rela relocation;
  lt_elf_locate(&object->elf, tag(object, DT_RELA), tag(object, DT_RELASZ), &table);
  for (size_t i = 0; read_relocation(object, 0, i, &relocation); i++) {
    size_t type = ELF64_R_TYPE(relocation.r_info), at = table + i * sizeof relocation;
    uint64_t addend = (uint64_t)relocation.r_addend;
    Elf64_Sym symbol;
    if (type == types->relative)
      visit(&(lt_own_pointer){relocation.r_offset, addend, 0, at}, argument);
    else if ((type == types->got_slot || type == types->absolute) &&
             read_symbol(object, ELF64_R_SYM(relocation.r_info), &symbol) &&
             symbol.st_shndx != SHN_UNDEF)
      visit(&(lt_own_pointer){relocation.r_offset, symbol.st_value, addend, at}, argument);
  }
}

void lt_shared_object_mark_linked(const lt_shared_object *object, size_t index,
                                  unsigned char *copy) {
  Elf64_Sym symbol;
  size_t offset;
  if (!read_symbol(object, index, &symbol) ||
      !lt_elf_locate(&object->elf, tag(object, DT_SYMTAB) + index * sizeof symbol, sizeof symbol,
                     &offset))
    return;
  symbol.st_info = (unsigned char)ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol.st_info));
  symbol.st_size = LINKED_MARK;
  memcpy(copy + offset, &symbol, sizeof symbol);
}

void lt_shared_object_keep_writable(const lt_shared_object *object, unsigned char *copy) {
  const Elf64_Ehdr *header = &object->elf.header;
  for (size_t i = 0; i < header->e_phnum; i++)
    if (lt_elf_segment(&object->elf, i).p_type == PT_GNU_RELRO)
      memset(copy + header->e_phoff + i * sizeof(Elf64_Phdr), 0, sizeof(Elf64_Phdr));
}

void lt_shared_object_fix_pointer(const lt_shared_object *object, const lt_own_pointer *pointer,
                                  uint64_t value, unsigned char *copy) {
  size_t slot;
  if (!lt_elf_locate(&object->elf, pointer->slot, sizeof value, &slot)) return;
  memcpy(copy + slot, &value, sizeof value);
  memset(copy + pointer->relocation + offsetof(Elf64_Rela, r_info), 0, sizeof(Elf64_Xword));
  if (object->relative_count_at) memset(copy + object->relative_count_at, 0, sizeof(Elf64_Xword));
}

static bool names_versions_of(const lt_shared_object *object, const char *library) {
  Elf64_Verneed file;
  for (uint64_t at = object->needed_versions;
       at && lt_elf_read(&object->elf, at, &file, sizeof file);
       at = file.vn_next ? at + file.vn_next : 0)
    if (strcmp(string_at(object, file.vn_file), library) == 0) return true;
  return false;
}

void lt_shared_object_drop_needs(const lt_shared_object *object, unsigned char *copy) {
  static const Elf64_Dyn ignored = {.d_tag = DT_CHECKSUM};
  Elf64_Dyn entry = {.d_tag = DT_NUM};
  for (size_t at = object->first_tag; entry.d_tag != DT_NULL; at += sizeof entry) {
    memcpy(&entry, object->elf.bytes + at, sizeof entry);
    const char *name = entry.d_tag == DT_NEEDED ? string_at(object, entry.d_un.d_val) : NULL;
    if (name && !lt_is_system_library(name) && !names_versions_of(object, name))
      memcpy(copy + at, &ignored, sizeof ignored);
  }
}
