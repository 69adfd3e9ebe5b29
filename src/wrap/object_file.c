#include "wrap/object_file.h"

// The caller's sections follow these, and the relocations follow those. Symbol N + 1 stands for the
// caller's section N.
enum { GROUP = 1, SYMBOLS, STRINGS, FIRST_SECTION };

typedef struct {
  lt_object_file *object;
  lt_buffer file;
  Elf64_Shdr headers[FIRST_SECTION + 2 * LT_OBJECT_MOST_SECTIONS];
  uint32_t count;
} layout;

static size_t append(lt_object_file *object, lt_buffer *buffer, const void *bytes, size_t size) {
  size_t offset = buffer->count;
  if (!size) return offset;
  if (!LT_VECTOR_RESERVE(*buffer, size)) {
    object->lacks_memory = true;
    return offset;
  }
  if (bytes) memcpy(buffer->at + offset, bytes, size);
  else memset(buffer->at + offset, 0, size);
  buffer->count += size;
  return offset;
}

static void pad(lt_object_file *object, lt_buffer *buffer, size_t alignment) {
  append(object, buffer, NULL, lt_round_up(buffer->count, alignment) - buffer->count);
}

static uint32_t add_string(lt_object_file *object, const char *const parts[3]) {
  size_t offset = object->strings.count;
  for (size_t i = 0; i < 3; i++)
    if (parts[i]) append(object, &object->strings, parts[i], strlen(parts[i]));
  append(object, &object->strings, NULL, 1);
  return (uint32_t)offset;
}

static uint32_t add_symbol(lt_object_file *object, Elf64_Sym symbol) {
  return (uint32_t)(append(object, &object->symbols, &symbol, sizeof symbol) / sizeof symbol);
}

void lt_object_start(lt_object_file *object, const lt_section_kind *kinds, size_t count) {
  assert(count <= LT_OBJECT_MOST_SECTIONS);
  *object = (lt_object_file){.kinds = kinds, .section_count = count};
  append(object, &object->strings, NULL, 1);
  add_symbol(object, (Elf64_Sym){0});
  for (size_t i = 0; i < count; i++)
    add_symbol(object, (Elf64_Sym){.st_info = ELF64_ST_INFO(STB_LOCAL, STT_SECTION),
                                   .st_shndx = (uint16_t)(FIRST_SECTION + i)});
}

lt_place lt_object_append(lt_object_file *object, size_t section, const void *bytes, size_t size) {
  return (lt_place){section, append(object, &object->contents[section], bytes, size)};
}

lt_reference lt_object_refer(lt_place place) {
  return (lt_reference){(uint32_t)place.section + 1, place.offset};
}

lt_reference lt_object_import(lt_object_file *object, lt_import_name name) {
  Elf64_Sym symbol = {.st_name = add_string(object, name.parts),
                      .st_info = (unsigned char)ELF64_ST_INFO(name.binding, STT_NOTYPE),
                      .st_other = name.visibility};
  return (lt_reference){add_symbol(object, symbol), 0};
}

void lt_object_relocate(lt_object_file *object, lt_place place, uint32_t type,
                        lt_reference target) {
  Elf64_Rela relocation = {place.offset, ELF64_R_INFO(target.symbol, type), (int64_t)target.addend};
  if (target.symbol)
    append(object, &object->relocations[place.section], &relocation, sizeof relocation);
}

static void place_section(layout *out, uint32_t index, Elf64_Shdr header, const lt_buffer *bytes) {
  pad(out->object, &out->file, header.sh_addralign);
  header.sh_offset = append(out->object, &out->file, bytes->at, bytes->count);
  header.sh_size = bytes->count;
  out->headers[index] = header;
}

static uint32_t name_section(layout *out, const char *prefix, const char *name) {
  return add_string(out->object, (const char *[3]){prefix, name});
}

static void place_callers_sections(layout *out) {
  lt_object_file *object = out->object;
  for (uint32_t i = 0; i < object->section_count; i++) {
    const lt_section_kind *kind = &object->kinds[i];
    Elf64_Shdr header = {name_section(out, "", kind->name), kind->type, kind->flags,
                         .sh_addralign = kind->alignment};
    place_section(out, FIRST_SECTION + i, header, &object->contents[i]);
    if (!object->relocations[i].count) continue;
    header = (Elf64_Shdr){.sh_name = name_section(out, ".rela", kind->name),
                          .sh_type = SHT_RELA,
                          .sh_flags = SHF_INFO_LINK | (kind->flags & SHF_GROUP),
                          .sh_link = SYMBOLS,
                          .sh_info = FIRST_SECTION + i,
                          .sh_addralign = 8,
                          .sh_entsize = sizeof(Elf64_Rela)};
    place_section(out, out->count++, header, &object->relocations[i]);
  }
}

static void place_own_sections(layout *out, uint32_t key_symbol) {
  lt_object_file *object = out->object;
  uint32_t members[LT_COUNT_OF(out->headers)] = {GRP_COMDAT}, count = 1;
  for (uint32_t i = FIRST_SECTION; i < out->count; i++)
    if (out->headers[i].sh_flags & SHF_GROUP) members[count++] = i;
  Elf64_Shdr header = {
      name_section(out, "", ".group"), SHT_GROUP,         .sh_link = SYMBOLS,
      .sh_info = key_symbol,           .sh_addralign = 4, .sh_entsize = sizeof *members};
  place_section(out, GROUP, header,
                &(lt_buffer){.at = (unsigned char *)members, .count = count * sizeof *members});
  header = (Elf64_Shdr){name_section(out, "", ".symtab"),
                        SHT_SYMTAB,
                        .sh_link = STRINGS,
                        .sh_info = (uint32_t)object->section_count + 1,
                        .sh_addralign = 8,
                        .sh_entsize = sizeof(Elf64_Sym)};
  place_section(out, SYMBOLS, header, &object->symbols);
  header = (Elf64_Shdr){name_section(out, "", ".strtab"), SHT_STRTAB, .sh_addralign = 1};
  place_section(out, STRINGS, header, &object->strings);
}

static void place_headers(layout *out) {
  pad(out->object, &out->file, 8);
  Elf64_Ehdr header = {
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_REL,
      .e_machine = EM_X86_64,
      .e_version = EV_CURRENT,
      .e_shoff = append(out->object, &out->file, out->headers, out->count * sizeof(Elf64_Shdr)),
      .e_ehsize = sizeof header,
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = (uint16_t)out->count,
      .e_shstrndx = STRINGS};
  if (out->file.count >= sizeof header) memcpy(out->file.at, &header, sizeof header);
}

lt_status lt_object_finish(lt_object_file *object, const char *key, lt_place place,
                           lt_buffer *file) {
  layout out = {.object = object, .count = FIRST_SECTION + (uint32_t)object->section_count};
  Elf64_Sym symbol = {.st_name = add_string(object, (const char *[3]){key}),
                      .st_info = ELF64_ST_INFO(STB_WEAK, STT_OBJECT),
                      .st_other = STV_HIDDEN,
                      .st_shndx = (uint16_t)(FIRST_SECTION + place.section),
                      .st_value = place.offset};
  uint32_t key_symbol = add_symbol(object, symbol);
  append(object, &out.file, NULL, sizeof(Elf64_Ehdr));
  place_callers_sections(&out);
  place_own_sections(&out, key_symbol);
  place_headers(&out);
  lt_status status = object->lacks_memory ? lt_out_of_memory() : LT_OK;
  if (!status && object->strings.count > UINT32_MAX)
    status = lt_fail("the names of the kernels and globals take more than 4 GiB");
  for (size_t i = 0; i < object->section_count; i++) {
    LT_VECTOR_FREE(object->contents[i]);
    LT_VECTOR_FREE(object->relocations[i]);
  }
  LT_VECTOR_FREE(object->symbols);
  LT_VECTOR_FREE(object->strings);
  if (status) LT_VECTOR_FREE(out.file);
  else *file = out.file;
  return status;
}
