#include "image/references.h"

#include "image/symbols.h"

enum {
  LEA = 0x8d,
  LARGEST_SCALAR = 8,
  NEAR = 64,       // how far outside any array its address may be taken
  FAR_SHARE = 8,   // or for a large one, this part of its size before it
  NEIGHBOURS = 32, // that are looked at on each side
  LOOK_AHEAD = 48, // instructions, for the first use of an address
};

// A function or a variable.
typedef struct {
  uint64_t begin, end;
  const char *name;
  uintptr_t shift;   // added to its addresses; 0 if it stays
  uint64_t taken_in; // the last function that was seen to take its address
} span;

typedef LT_VECTOR(span) spans;

typedef struct {
  const lt_elf *elf;
  const lt_moved_variables *moved;
  spans functions, variables;
  lt_references *found;
  const char *doubt;
} search;

static int compare_with_moved(const void *address, const void *element) {
  const lt_moved_variable *variable = element;
  uint64_t wanted = *(const uint64_t *)address;
  return wanted < variable->address ? -1 : wanted - variable->address >= variable->size;
}

uintptr_t lt_moved_destination(const lt_moved_variables *moved, uint64_t address) {
  const lt_moved_variable *variable =
      bsearch(&address, moved->at, moved->count, sizeof *moved->at, compare_with_moved);
  return variable ? variable->destination + (address - variable->address) : 0;
}

static uintptr_t shift_at(const search *state, uint64_t address) {
  uintptr_t destination = lt_moved_destination(state->moved, address);
  return destination ? destination - address : 0;
}

static int by_begin(const void *one, const void *other) {
  uint64_t first = ((const span *)one)->begin, second = ((const span *)other)->begin;
  return (first > second) - (first < second);
}

static void sort_without_aliases(spans *all) {
  size_t kept = 0;
  if (all->count) qsort(all->at, all->count, sizeof *all->at, by_begin);
  LT_FOR_EACH(const span, next, *all)
    if (!kept || next->begin >= all->at[kept - 1].end) all->at[kept++] = *next;
  all->count = kept;
}

static lt_status list_spans(search *state, const lt_symbol_table *table) {
  for (size_t i = 0; i < lt_symbols_count(table); i++) {
    lt_elf_symbol symbol;
    LT_TRY(lt_symbols_read(table, i, &symbol));
    bool is_function = symbol.type == STT_FUNC;
    if (strcmp(symbol.name, "__dso_handle") == 0) symbol.size = sizeof(uint64_t);
    spans *list = is_function ? &state->functions : &state->variables;
    if (!symbol.section || !symbol.size || (!is_function && symbol.type != STT_OBJECT) ||
        !lt_elf_loads(state->elf, symbol.value, symbol.size, is_function ? PF_X : PF_W))
      continue;
    if (!LT_VECTOR_RESERVE(*list, 1)) return lt_out_of_memory();
    LT_VECTOR_NEXT(*list) = (span){symbol.value, symbol.value + symbol.size, symbol.name,
                                   shift_at(state, symbol.value), 0};
  }
  sort_without_aliases(&state->functions);
  sort_without_aliases(&state->variables);
  return LT_OK;
}

// The index of the first that ends above the address.
static size_t rank_of(const spans *all, uint64_t address) {
  size_t low = 0;
  for (size_t high = all->count; low < high;) {
    size_t middle = low + (high - low) / 2;
    if (all->at[middle].end <= address) low = middle + 1;
    else high = middle;
  }
  return low;
}

static span *holder_of(const spans *all, uint64_t address) {
  size_t at = rank_of(all, address);
  return at < all->count && all->at[at].begin <= address ? &all->at[at] : NULL;
}

static bool decode(const search *state, const span *function, uint64_t address,
                   lt_x86_instruction *instruction) {
  size_t offset, size = function->end - address;
  return address < function->end && lt_elf_locate(state->elf, address, size, &offset) &&
         lt_x86_decode((lt_bytes){state->elf->bytes + offset, size}, instruction);
}

// The first instruction that uses what a `lea` has loaded, if it is an access with that as its
// base.
static bool find_access(const search *state, const span *function, const lt_reference *taking,
                        lt_x86_instruction *next) {
  int loaded = taking->instruction.reg;
  uint64_t address = taking->address + taking->instruction.length;
  for (int i = 0; i < LOOK_AHEAD && decode(state, function, address, next); i++) {
    bool is_padding = next->map == 1 && next->opcode == 0x1f;
    if (next->base == loaded && !is_padding) return !lt_x86_is(next, LEA);
    if (lt_x86_is_call(next) || lt_x86_never_goes_on(next) ||
        (next->map == 0 && (next->reg == loaded || next->rm == loaded)))
      return false;
    address += next->length;
  }
  return false;
}

static bool is_array(const span *variable) {
  return variable->end - variable->begin > LARGEST_SCALAR;
}

// Whether the address, which is outside the variable, may have been derived from it.
static bool is_within_reach(const span *variable, uint64_t address, bool starts_another) {
  uint64_t size = variable->end - variable->begin;
  if (!is_array(variable)) return false;
  if (address >= variable->end) return address - variable->end <= (starts_another ? 0 : NEAR);
  return variable->begin - address <= (starts_another ? NEAR : LT_MAX(NEAR, size / FAR_SHARE));
}

// Whether a neighbour is as likely to be meant as the variable that holds the address.
static bool is_rival(const span *neighbour, const span *holder, uint64_t address,
                     const span *function) {
  bool is_start = holder && holder->begin == address;
  if (neighbour == holder || !is_within_reach(neighbour, address, is_start)) return false;
  // A function that strays outside a variable nearly always takes its true address as well.
  if (neighbour->taken_in == function->begin) return true;
  return !is_start && (!holder || holder->taken_in != function->begin);
}

static uintptr_t shift_of_taken(search *state, const span *function, const lt_reference *taking) {
  uint64_t address = lt_x86_target(&taking->instruction, taking->address);
  const span *holder = holder_of(&state->variables, address), *meant = holder;
  lt_x86_instruction access;
  // The compiler's own variables, such as locks, are only ever passed to the runtime.
  if (holder && holder->begin == address && *holder->name == '.') return holder->shift;
  if (find_access(state, function, taking, &access)) {
    uint64_t accessed = address + (uint64_t)(int64_t)access.displacement;
    if (access.index == LT_X86_NO_REGISTER) return shift_at(state, accessed);
    if (holder && holder->begin == address && is_array(holder)) return holder->shift;
  }
  size_t at = rank_of(&state->variables, address);
  for (size_t i = at - LT_MIN(at, NEIGHBOURS); i < at + NEIGHBOURS && i < state->variables.count;
       i++) {
    const span *neighbour = &state->variables.at[i];
    if (!is_rival(neighbour, holder, address, function)) continue;
    if (!meant) meant = neighbour;
    if (neighbour->shift != meant->shift)
      state->doubt = neighbour->shift ? neighbour->name : meant->name;
  }
  return meant ? meant->shift : 0;
}

static void note_taken(const search *state, const span *function, uint64_t address) {
  span *holder = holder_of(&state->variables, address);
  if (!holder) return;
  const span *next = holder + 1;
  if (address == holder->begin || next == state->variables.at + state->variables.count ||
      !is_within_reach(next, address, false))
    holder->taken_in = function->begin;
}

// Lists all that are relative to the instruction pointer, with no destination yet.
static lt_status list_operands(search *state, const span *function) {
  lt_reference next = {.address = function->begin};
  for (; next.address < function->end; next.address += next.instruction.length) {
    if (!decode(state, function, next.address, &next.instruction))
      return lt_fail("its function %s has an instruction of an unknown kind", function->name);
    uint64_t target = lt_x86_target(&next.instruction, next.address);
    if (!next.instruction.is_rip_relative) continue;
    if (!LT_VECTOR_RESERVE(*state->found, 1)) return lt_out_of_memory();
    LT_VECTOR_NEXT(*state->found) = next;
    if (lt_x86_is(&next.instruction, LEA)) note_taken(state, function, target);
  }
  return LT_OK;
}

static void aim(lt_reference *reference, uintptr_t shift) {
  reference->destination =
      shift ? lt_x86_target(&reference->instruction, reference->address) + shift : 0;
}

// Code, constants and the loader's slots, which mostly have no symbols.
static bool is_fixed(const lt_elf *elf, uint64_t address) {
  for (size_t i = 1; i < elf->section_count; i++) {
    Elf64_Shdr section = lt_elf_section(elf, i);
    if ((section.sh_flags & (SHF_ALLOC | SHF_TLS)) != SHF_ALLOC ||
        address - section.sh_addr >= section.sh_size)
      continue;
    const char *name = lt_elf_section_name(elf, &section);
    return !(section.sh_flags & SHF_WRITE) || strcmp(name, ".got") == 0 ||
           strcmp(name, ".data.rel.ro") == 0;
  }
  return false;
}

static lt_status search_function(search *state, const span *function) {
  size_t first = state->found->count;
  LT_TRY(list_operands(state, function));
  for (size_t i = first; i < state->found->count; i++) {
    lt_reference *reference = &state->found->at[i];
    uint64_t target = lt_x86_target(&reference->instruction, reference->address);
    bool is_taken = lt_x86_is(&reference->instruction, LEA) && !is_fixed(state->elf, target);
    aim(reference, is_taken ? shift_of_taken(state, function, reference) : shift_at(state, target));
  }
  return LT_OK;
}

static int compare_with_reference(const void *address, const void *element) {
  const lt_reference *reference = element;
  uint64_t wanted = *(const uint64_t *)address;
  return wanted < reference->address ? -1
                                     : wanted - reference->address >= reference->instruction.length;
}

static lt_status follow_relocations(search *state, const lt_symbol_table *table,
                                    lt_bytes relocations) {
  lt_references *found = state->found;
  Elf64_Rela relocation;
  for (size_t at = 0; lt_bytes_read(relocations, at, &relocation, sizeof relocation);
       at += sizeof relocation) {
    lt_elf_symbol symbol;
    lt_reference *reference = found->count ? bsearch(&relocation.r_offset, found->at, found->count,
                                                     sizeof *found->at, compare_with_reference)
                                           : NULL;
    if (!reference || !lt_x86_is(&reference->instruction, LEA)) continue;
    LT_TRY(lt_symbols_read(table, ELF64_R_SYM(relocation.r_info), &symbol));
    aim(reference, symbol.type == STT_OBJECT ? shift_at(state, symbol.value) : 0);
  }
  state->doubt = NULL;
  return LT_OK;
}

static lt_status search_image(search *state) {
  lt_symbol_table table;
  LT_TRY(lt_symbols_of_section(state->elf, SHT_SYMTAB, &table));
  if (!lt_symbols_count(&table)) return lt_fail("it was linked without its symbols");
  LT_TRY(list_spans(state, &table));
  LT_FOR_EACH(const span, function, state->functions) LT_TRY(search_function(state, function));
  lt_bytes relocations = lt_elf_bytes_of(state->elf, ".rela.text");
  return relocations.size ? follow_relocations(state, &table, relocations) : LT_OK;
}

lt_status lt_references_find(const lt_elf *elf, const lt_moved_variables *moved,
                             lt_references *references, const char **doubt) {
  search state = {.elf = elf, .moved = moved, .found = references};
  lt_status status = search_image(&state);
  size_t kept = 0;
  LT_FOR_EACH(const lt_reference, reference, *references)
    if (reference->destination) references->at[kept++] = *reference;
  references->count = kept;
  *doubt = state.doubt;
  LT_VECTOR_FREE(state.functions);
  LT_VECTOR_FREE(state.variables);
  return status;
}
