#include "binary/calls.h"

#include "binary/relocations.h"

// The compiler writes `mov $BITS,%edi`, perhaps a `pop`, and then a call or a jump.
enum { MOVE_TO_EDI = 0xbf, MOVE_SIZE = 5, LONGEST_LEAD = MOVE_SIZE + 3 };

typedef struct {
  uint8_t bits;
  size_t operand; // where the branch's 32-bit displacement is
  bool is_indirect;
} call_site;

typedef struct {
  const lt_space *space;
  lt_runtime_calls calls;
  uint64_t slots[2]; // those of the GOT and the PLT that get __tgt_register_requires
} search;

static bool decode_site(lt_bytes code, call_site *site) {
  unsigned char bytes[LONGEST_LEAD];
  if (!lt_bytes_read(code, 0, bytes, sizeof bytes) || bytes[0] != MOVE_TO_EDI || bytes[2] ||
      bytes[3] || bytes[4])
    return false;
  bool pops = bytes[MOVE_SIZE] >= 0x58 && bytes[MOVE_SIZE] <= 0x5e;
  size_t branch = MOVE_SIZE + (size_t)pops;
  bool is_direct = bytes[branch] == 0xe8 || bytes[branch] == 0xe9;
  *site = (call_site){bytes[1], branch + (is_direct ? 1 : 2), !is_direct};
  return is_direct ||
         (bytes[branch] == 0xff && (bytes[branch + 1] == 0x15 || bytes[branch + 1] == 0x25));
}

static uint64_t follow(const lt_space *space, uint64_t operand) {
  int32_t displacement;
  if (!lt_elf_read(&space->elf, operand, &displacement, sizeof displacement)) return 0;
  return operand + sizeof displacement + (uint64_t)(int64_t)displacement;
}

// An entry of the PLT jumps through its slot, after endbr64, mold's `mov $N,%r11d` or `bnd`.
static uint64_t slot_of_stub(const lt_space *space, uint64_t stub) {
  if (lt_bytes_start_with(lt_space_from(space, stub), "\xf3\x0f\x1e\xfa")) stub += 4;
  if (lt_bytes_start_with(lt_space_from(space, stub), "\x41\xbb")) stub += 6;
  if (lt_bytes_start_with(lt_space_from(space, stub), "\xf2")) stub++;
  return lt_bytes_start_with(lt_space_from(space, stub), "\xff\x25") ? follow(space, stub + 2) : 0;
}

static void search_code(search *state, lt_bytes code, uint64_t address) {
  for (size_t at = 0; at < code.size; at++) {
    call_site site;
    if (code.at[at] != MOVE_TO_EDI || !decode_site(lt_bytes_from(code, at), &site)) continue;
    uint64_t target = follow(state->space, address + at + site.operand);
    uint64_t slot = site.is_indirect ? target : slot_of_stub(state->space, target);
    if (slot && (slot == state->slots[0] || slot == state->slots[1]))
      state->calls.requirements |= site.bits;
  }
}

static void read_site_before(search *state, uint64_t operand) {
  for (size_t lead = MOVE_SIZE + 1; lead <= LONGEST_LEAD; lead++) {
    call_site site;
    if (decode_site(lt_space_from(state->space, operand - lead), &site) && site.operand == lead)
      state->calls.requirements |= site.bits;
  }
}

static lt_status note_import(const lt_relocation *relocation, void *argument) {
  search *state = argument;
  if (!relocation->has_symbol || relocation->symbol.is_defined) return LT_OK;
  const char *name = relocation->symbol.name;
  state->calls.registers |= strcmp(name, "__tgt_register_lib") == 0;
  state->calls.launches |= strncmp(name, "__tgt_target", 12) == 0 &&
                           strncmp(name, "__tgt_target_data", 17) != 0 &&
                           relocation->symbol.binding != STB_WEAK;
  if (state->space->elf.header.e_machine != EM_X86_64 ||
      strcmp(name, "__tgt_register_requires") != 0)
    return LT_OK;
  if (lt_space_is_object(state->space)) read_site_before(state, relocation->place);
  else state->slots[state->slots[0] != 0] = relocation->place;
  return LT_OK;
}

lt_status lt_calls_find(const lt_space *space, lt_runtime_calls *calls) {
  search state = {.space = space};
  LT_TRY(lt_relocations_visit(space, note_import, &state));
  for (size_t i = 0; state.slots[0] && i < space->elf.header.e_phnum; i++) {
    Elf64_Phdr segment = lt_elf_segment(&space->elf, i);
    if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) || !segment.p_filesz) continue;
    LT_TRY(lt_budget_spend(space->budget, segment.p_filesz));
    search_code(&state, (lt_bytes){space->elf.bytes + segment.p_offset, segment.p_filesz},
                segment.p_vaddr);
  }
  *calls = state.calls;
  return LT_OK;
}
