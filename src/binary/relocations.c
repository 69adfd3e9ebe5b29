#include "binary/relocations.h"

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
  Elf64_Rela stored;
  if (table.size % sizeof stored) return lt_fail("a table of its relocations ends within an entry");
  LT_TRY(lt_budget_spend(space->budget, table.size));
  for (size_t at = 0; lt_bytes_read(table, at, &stored, sizeof stored); at += sizeof stored) {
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
  uint64_t word, next = 0;
  for (size_t at = 0; lt_bytes_read(table, at, &word, sizeof word); at += sizeof word) {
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
  for (size_t i = 1; i < elf->section_count; i++) {
    Elf64_Shdr table = lt_elf_section(elf, i);
    if (table.sh_type != SHT_RELA) continue;
    if (table.sh_info >= elf->section_count)
      return lt_fail("it has relocations for a section that does not exist");
    Elf64_Shdr target = lt_elf_section(elf, table.sh_info);
    if (target.sh_flags & SHF_ALLOC)
      LT_TRY(visit_table(state, lt_elf_section_bytes(elf, &table), target.sh_offset));
  }
  return LT_OK;
}

lt_status lt_relocations_visit(const lt_space *space, lt_relocation_visitor *visit,
                               void *argument) {
  visit_state state = {space, visit, argument};
  return lt_space_is_object(space) ? visit_object(&state) : visit_linked(&state);
}
