#include "binary/space.h"

// The table that the loader uses. Nothing states its length, so it runs to the end of its segment.
static lt_symbol_table dynamic_symbols(const lt_elf *elf, const lt_dynamic *dynamic) {
  uint64_t address = lt_dynamic_value(dynamic, DT_SYMTAB);
  return (lt_symbol_table){.symbols = address ? lt_dynamic_bytes_at(elf, address) : (lt_bytes){0},
                           .strings = dynamic->strings};
}

lt_status lt_space_open(const lt_elf *elf, lt_budget *budget, lt_space *space) {
  lt_space opened = {.elf = *elf, .budget = budget};
  if (lt_space_is_object(&opened)) {
    LT_TRY(lt_symbols_of_section(elf, SHT_SYMTAB, &opened.symbols));
  } else {
    LT_TRY(lt_dynamic_open(elf, &opened.dynamic));
    opened.symbols = dynamic_symbols(elf, &opened.dynamic);
  }
  *space = opened;
  return LT_OK;
}

void lt_space_close(lt_space *space) { LT_VECTOR_FREE(space->pointers); }

lt_bytes lt_space_from(const lt_space *space, uint64_t address) {
  if (!address) return (lt_bytes){0};
  if (!lt_space_is_object(space)) return lt_dynamic_bytes_at(&space->elf, address);
  return lt_bytes_from((lt_bytes){space->elf.bytes, space->elf.size}, address);
}

uint64_t lt_space_section_address(const lt_space *space, const Elf64_Shdr *section) {
  if (!lt_space_is_object(space)) return section->sh_addr;
  return section->sh_type == SHT_NOBITS ? LT_ADDRESS_ELSEWHERE : section->sh_offset;
}

uint64_t lt_space_symbol_address(const lt_space *space, const lt_elf_symbol *symbol) {
  if (!symbol->section) return LT_ADDRESS_ELSEWHERE;
  if (!lt_space_is_object(space)) return symbol->value;
  if (symbol->section >= space->elf.section_count) return LT_ADDRESS_ELSEWHERE;
  Elf64_Shdr section = lt_elf_section(&space->elf, symbol->section);
  return lt_space_section_address(space, &section) + symbol->value;
}

// elf.h has these from glibc 2.36 on.
enum { TAG_RELR_SIZE = 35, TAG_RELR = 36 };

typedef struct {
  const lt_space *space;
  lt_relocation_visitor *visit;
  void *argument;
} visit_state;

static bool stores_pointer(uint16_t machine, uint64_t type) {
  switch (machine) {
  case EM_X86_64: return type == R_X86_64_64 || type == R_X86_64_RELATIVE;
  case EM_AARCH64: return type == R_AARCH64_ABS64 || type == R_AARCH64_RELATIVE;
  case EM_PPC64: return type == R_PPC64_ADDR64 || type == R_PPC64_RELATIVE;
  case EM_RISCV: return type == R_RISCV_64 || type == R_RISCV_RELATIVE;
  default: return false;
  }
}

static lt_status visit_table(const visit_state *state, lt_bytes table, uint64_t base) {
  const lt_space *space = state->space;
  if (table.size % sizeof(Elf64_Rela))
    return lt_fail("a table of its relocations ends within an entry");
  LT_TRY(lt_budget_spend(space->budget, table.size));
  LT_ELF_FOR_EACH(Elf64_Rela, stored, table) {
    lt_relocation relocation = {
        .place = base + stored.r_offset,
        .addend = (uint64_t)stored.r_addend,
        .stores_pointer = stores_pointer(space->elf.header.e_machine, ELF64_R_TYPE(stored.r_info)),
        .has_symbol = ELF64_R_SYM(stored.r_info) != 0};
    if (relocation.has_symbol)
      LT_TRY(lt_symbols_read(&space->symbols, ELF64_R_SYM(stored.r_info), &relocation.symbol));
    LT_TRY(state->visit(&relocation, state->argument));
  }
  return LT_OK;
}

static lt_status visit_in_place(const visit_state *state, uint64_t place) {
  lt_relocation relocation = {.place = place, .stores_pointer = true};
  if (!lt_elf_read(&state->space->elf, place, &relocation.addend, sizeof relocation.addend))
    return lt_fail("one of its packed relocations lies outside its segments");
  LT_TRY(lt_budget_spend(state->space->budget, sizeof(lt_pointer)));
  return state->visit(&relocation, state->argument);
}

// An even word is a place. An odd one has a bit for each of the 63 words that come next.
static lt_status visit_packed(const visit_state *state, lt_bytes table) {
  uint64_t next = 0;
  LT_ELF_FOR_EACH(uint64_t, word, table) {
    if (word % 2 == 0) {
      LT_TRY(visit_in_place(state, word));
      next = word + sizeof word;
      continue;
    }
    for (unsigned bit = 1; bit < 64; bit++, next += sizeof word)
      if (word >> bit & 1) LT_TRY(visit_in_place(state, next));
  }
  return LT_OK;
}

static lt_status visit_linked(const visit_state *state) {
  static const struct {
    int address, size;
  } tags[] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}, {TAG_RELR, TAG_RELR_SIZE}};
  const lt_space *space = state->space;
  for (size_t i = 0; i < LT_COUNT_OF(tags); i++) {
    uint64_t size = lt_dynamic_value(&space->dynamic, tags[i].size);
    lt_bytes table = lt_bytes_part(
        lt_space_from(space, lt_dynamic_value(&space->dynamic, tags[i].address)), 0, size);
    if (table.size != size) return lt_fail("a table of its relocations lies outside its segments");
    LT_TRY(tags[i].address == TAG_RELR ? visit_packed(state, table) : visit_table(state, table, 0));
  }
  return LT_OK;
}

static lt_status visit_object(const visit_state *state) {
  const lt_elf *elf = &state->space->elf;
  LT_ELF_FOR_EACH(Elf64_Shdr, table, lt_elf_sections(elf)) {
    if (table.sh_type != SHT_RELA) continue;
    if (table.sh_info >= elf->section_count)
      return lt_fail("it has relocations for a section that does not exist");
    Elf64_Shdr target = lt_elf_section(elf, table.sh_info);
    if (target.sh_flags & SHF_ALLOC)
      LT_TRY(visit_table(state, lt_elf_section_bytes(elf, &table), target.sh_offset));
  }
  return LT_OK;
}

lt_status lt_space_visit_relocations(const lt_space *space, lt_relocation_visitor *visit,
                                     void *argument) {
  visit_state state = {space, visit, argument};
  return lt_space_is_object(space) ? visit_object(&state) : visit_linked(&state);
}

// After a link with -r, the bounds of the table of entries are still left to the final link.
static lt_status find_bound(lt_space *space, const char *name, uint64_t *address) {
  bool is_start = strncmp(name, "__start_", 8) == 0, is_stop = strncmp(name, "__stop_", 7) == 0;
  if (!is_start && !is_stop) return LT_OK;
  size_t length = strlen(name);
  LT_TRY(lt_budget_spend(space->budget, length));
  if (!strstr(name, "offload")) return LT_OK;
  LT_TRY(lt_budget_spend(space->budget, space->elf.section_count * (1 + length / 64)));
  Elf64_Shdr section;
  if (lt_elf_find_section(&space->elf, name + (is_start ? 8 : 7), &section))
    *address = lt_space_section_address(space, &section) + (is_stop ? section.sh_size : 0);
  return LT_OK;
}

static lt_status add_pointer(const lt_relocation *relocation, void *argument) {
  lt_space *space = argument;
  if (!relocation->stores_pointer) return LT_OK;
  uint64_t base = relocation->has_symbol ? lt_space_symbol_address(space, &relocation->symbol) : 0;
  if (relocation->has_symbol && !relocation->symbol.is_defined && lt_space_is_object(space))
    LT_TRY(find_bound(space, relocation->symbol.name, &base));
  if (!LT_VECTOR_RESERVE(space->pointers, 1)) return lt_out_of_memory();
  LT_VECTOR_NEXT(space->pointers) = (lt_pointer){relocation->place, base + relocation->addend};
  return LT_OK;
}

static int compare_places(const void *left, const void *right) {
  const lt_pointer *one = left, *other = right;
  return (one->place > other->place) - (one->place < other->place);
}

lt_status lt_space_relocate(lt_space *space) {
  LT_TRY(lt_space_visit_relocations(space, add_pointer, space));
  if (space->pointers.count)
    qsort(space->pointers.at, space->pointers.count, sizeof(lt_pointer), compare_places);
  return LT_OK;
}

static const lt_pointer *find_pointer(const lt_space *space, uint64_t place) {
  if (!space->pointers.count) return NULL;
  return bsearch(&(lt_pointer){place, 0}, space->pointers.at, space->pointers.count,
                 sizeof(lt_pointer), compare_places);
}

bool lt_space_read(const lt_space *space, uint64_t address, void *value, size_t size) {
  if (!lt_bytes_read(lt_space_from(space, address), 0, value, size)) return false;
  for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
    const lt_pointer *pointer = find_pointer(space, address + at);
    if (pointer) memcpy((char *)value + at, &pointer->value, sizeof pointer->value);
  }
  return true;
}

uint64_t lt_space_pointer(const lt_space *space, uint64_t place) {
  uint64_t value = 0;
  if (space->elf.header.e_type == ET_EXEC || find_pointer(space, place))
    lt_space_read(space, place, &value, sizeof value);
  return value;
}
