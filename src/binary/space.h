// The data of an executable, a library or an object, as it will be once it is relocated.
//
// A linked file is taken to load at its own addresses. In an object, an address is an offset in the
// file.
#ifndef LIGHTER_BINARY_SPACE_H
#define LIGHTER_BINARY_SPACE_H

#include "base/vector.h"
#include "binary/budget.h"
#include "binary/dynamic.h"
#include "image/symbols.h"

// Stands for an address that the file does not hold, such as that of an undefined symbol.
#define LT_ADDRESS_ELSEWHERE ((uint64_t)1 << 62)

typedef struct {
  uint64_t place, value;
} lt_pointer;

typedef struct {
  lt_elf elf;
  lt_dynamic dynamic;
  lt_symbol_table symbols; // those that its relocations refer to
  lt_budget *budget;
  LT_VECTOR(lt_pointer) pointers; // by place; empty until lt_space_relocate
} lt_space;

LT_MUST_USE lt_status lt_space_open(const lt_elf *elf, lt_budget *budget, lt_space *space);
LT_MUST_USE lt_status lt_space_relocate(lt_space *space);
void lt_space_close(lt_space *space);

static inline bool lt_space_is_object(const lt_space *space) {
  return space->elf.header.e_type == ET_REL;
}

// The file's own bytes, from `address` for as long as it has them.
lt_bytes lt_space_from(const lt_space *space, uint64_t address);

// Copies out relocated bytes. False if the file does not hold them all.
bool lt_space_read(const lt_space *space, uint64_t address, void *value, size_t size);

// 0 unless a pointer is stored there. Where the file can move, a number with no relocation is none.
uint64_t lt_space_pointer(const lt_space *space, uint64_t place);

uint64_t lt_space_section_address(const lt_space *space, const Elf64_Shdr *section);
uint64_t lt_space_symbol_address(const lt_space *space, const lt_elf_symbol *symbol);

typedef struct {
  uint64_t place, addend;
  bool stores_pointer; // the whole address of the symbol, or of the file itself, plus the addend
  bool has_symbol;
  lt_elf_symbol symbol;
} lt_relocation;

typedef lt_status lt_relocation_visitor(const lt_relocation *relocation, void *argument);

// In one form: those of an object's loaded sections, or RELA, RELR and the PLT's. A failure ends
// the visit.
LT_MUST_USE lt_status lt_space_visit_relocations(const lt_space *space,
                                                 lt_relocation_visitor *visit, void *argument);

#endif
