#include "binary/calls.h"

typedef struct {
  const lt_space *space;
  const lt_call_sites *sites; // null for a processor whose code is not read
  lt_runtime_calls calls;
  lt_call_slots slots; // of __tgt_register_requires
} search;

static const lt_call_sites *sites_of(uint16_t machine) {
  if (machine == EM_X86_64) return &lt_x86_call_sites;
  return machine == EM_AARCH64 ? &lt_arm_call_sites : NULL;
}

static lt_status note_import(const lt_relocation *relocation, void *argument) {
  search *state = argument;
  if (!relocation->has_symbol || relocation->symbol.is_defined) return LT_OK;
  const char *name = relocation->symbol.name;
  state->calls.registers |= strcmp(name, "__tgt_register_lib") == 0;
  state->calls.launches |= strncmp(name, "__tgt_target", 12) == 0 &&
                           strncmp(name, "__tgt_target_data", 17) != 0 &&
                           relocation->symbol.binding != STB_WEAK;
  if (!state->sites || strcmp(name, "__tgt_register_requires") != 0) return LT_OK;
  if (lt_space_is_object(state->space))
    state->calls.requirements |= state->sites->read(state->space, relocation->place);
  else state->slots.at[state->slots.at[0] != 0] = relocation->place;
  return LT_OK;
}

lt_status lt_calls_find(const lt_space *space, lt_runtime_calls *calls) {
  search state = {.space = space, .sites = sites_of(space->elf.header.e_machine)};
  LT_TRY(lt_space_visit_relocations(space, note_import, &state));
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(&space->elf)) {
    lt_bytes code = lt_elf_segment_bytes(&space->elf, &segment);
    if (!state.slots.at[0] || segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) || !code.size)
      continue;
    LT_TRY(lt_budget_spend(space->budget, code.size));
    state.calls.requirements |= state.sites->search(space, code, segment.p_vaddr, state.slots);
  }
  *calls = state.calls;
  return LT_OK;
}
