#include "front/gcc/reach.h"

#include "image/gcc_images.h"
#include "image/symbols.h"
#include "image/twin.h"
#include "image/x86.h"

enum { LEA = 0x8d, RSI = 6, RDI = 7, REGISTERS = 16 };
enum { LARGEST_SCALAR = 8, LARGEST_ELEMENT = 16, NEAR = 64, NEIGHBOURS = 64 };

typedef struct {
  lt_gcc_original *file;
  uint64_t address; // in that file
  lt_naming naming;
  bool is_taken; // and not accessed, so it may lie outside what is meant
} reference;

typedef struct {
  const lt_gcc_originals *originals;
  bool (*may_enter)(const lt_gcc_original *, const lt_gcc_original *);
  LT_VECTOR(reference) pending;
  lt_btree followed; // by the host's address, the naming
  bool calls_pointers, is_short_of_memory;
} search;

static void extend(lt_range *range, const Elf64_Shdr *section) {
  if (!range->size) range->address = section->sh_addr;
  range->size = section->sh_addr + section->sh_size - range->address;
}

static lt_status open_file(lt_gcc_original *file) {
  lt_gcc_reach *reach = &file->reach;
  if (reach->namings) return LT_OK;
  LT_TRY(lt_outline_read(&file->elf, &reach->outline));
  reach->namings = calloc(reach->outline.variables.count + 1, sizeof *reach->namings);
  if (!reach->namings) return lt_out_of_memory();
  LT_ELF_FOR_EACH(Elf64_Shdr, section, lt_elf_sections(&file->elf)) {
    lt_bytes bytes = lt_elf_section_bytes(&file->elf, &section);
    const char *name = lt_elf_section_name(&file->elf, &section);
    if (strncmp(name, ".plt", strlen(".plt")) == 0) extend(&reach->stubs, &section);
    if (strcmp(name, ".got.plt") == 0 || (!reach->got && strcmp(name, ".got") == 0))
      reach->got = section.sh_addr;
    if (strncmp(name, ".got", strlen(".got")) == 0) extend(&reach->slots, &section);
    if (strcmp(name, ".text") == 0) extend(&reach->text, &section);
    reach->has_plain_pointers |= strcmp(name, ".relr.dyn") == 0;
    if (section.sh_type != SHT_RELA || !(section.sh_flags & SHF_ALLOC)) continue;
    for (size_t at = 0; at + sizeof(Elf64_Rela) <= bytes.size; at += sizeof(Elf64_Rela)) {
      uint64_t slot;
      memcpy(&slot, bytes.at + at, sizeof slot);
      if (slot && slot != UINT64_MAX &&
          !lt_btree_put(&reach->relocations, slot, (void *)(bytes.at + at)))
        return lt_out_of_memory();
    }
  }
  reach->has_plain_pointers |= lt_twin_is_fixed(&file->elf);
  return LT_OK;
}

static lt_bytes bytes_of(const lt_gcc_original *file, const lt_landmark *place) {
  return lt_elf_bytes_at(&file->elf, place->begin, place->end - place->begin);
}

// False if the loader leaves that place alone. The name is empty for the file's own address.
static bool read_relocation(const lt_gcc_original *file, uint64_t slot, Elf64_Rela *relocation,
                            const char **name) {
  const void *found = slot ? lt_btree_find(&file->reach.relocations, slot).value : NULL;
  lt_symbol_table table;
  lt_elf_symbol symbol = {.name = ""};
  if (!found) return false;
  memcpy(relocation, found, sizeof *relocation);
  size_t index = ELF64_R_SYM(relocation->r_info);
  lt_status damage = index ? lt_symbols_of_section(&file->elf, SHT_DYNSYM, &table) : LT_OK;
  if (index && !damage) damage = lt_symbols_read(&table, index, &symbol);
  lt_status_free(damage);
  *name = symbol.name;
  return !damage;
}

static uint64_t slot_of_stub(const lt_gcc_original *file, uint64_t address) {
  lt_range stubs = file->reach.stubs;
  return address - stubs.address < stubs.size ? lt_x86_slot_of_stub(&file->elf, address) : 0;
}

// The value that an instruction ends with, or loads; 0 if it has none that can be an address.
static uint64_t immediate_of(const lt_x86_instruction *decoded, const unsigned char *code) {
  size_t size = decoded->length - decoded->opcode_at - 1U;
  uint8_t opcode = decoded->opcode;
  uint64_t value = 0;
  if (decoded->map) return 0;
  if (opcode >> 3 == 0xb8 >> 3 || opcode >> 2 == 0xa0 >> 2)
    memcpy(&value, code + decoded->opcode_at + 1, LT_MIN(size, sizeof value));
  else if (size >= 4 && (opcode == 0xc7 || opcode == 0x81 || opcode == 0x68 || opcode == 0x05 ||
                         opcode == 0x3d || opcode == 0x2d))
    memcpy(&value, code + decoded->length - 4, 4);
  return value;
}

typedef struct {
  lt_x86_instruction decoded;
  const unsigned char *code;
  uint64_t address;
} instruction;

typedef void reference_visitor(reference found, const instruction *by, void *argument);

// Visits each instruction at least once, with an address of 0 if it has none. False if some are of
// an unknown kind.
static bool read_function(lt_gcc_original *file, const lt_landmark *function,
                          reference_visitor *visit, void *argument) {
  enum { LONG_IMMEDIATE = 9 };
  lt_bytes code = bytes_of(file, function);
  bool is_fixed = lt_twin_is_fixed(&file->elf);
  lt_x86_instruction next;
  for (size_t at = 0; at < code.size; at += next.length) {
    if (!lt_x86_decode(lt_bytes_from(code, at), &next)) return false;
    reference found = {file, 0, LT_NAMED, lt_x86_is(&next, LEA)};
    if (next.is_rip_relative || next.is_branch) {
      found.address = lt_x86_target(&next, function->begin + at);
    } else if (is_fixed && next.displacement > 0 &&
               lt_elf_loads(&file->elf, (uint64_t)next.displacement, 0, PF_R)) {
      found.address = (uint64_t)next.displacement;
      found.is_taken |= next.base != LT_X86_NO_REGISTER || next.index != LT_X86_NO_REGISTER;
    }
    instruction by = {next, code.at + at, function->begin + at};
    visit(found, &by, argument);
    uint64_t value = immediate_of(&next, code.at + at);
    // With -mcmodel=medium, large variables are found by their distance from the GOT.
    bool is_distance =
        !is_fixed && !next.modrm_at && next.length - next.opcode_at == LONG_IMMEDIATE;
    if (is_distance) value += file->reach.got;
    if (value && (is_fixed || is_distance) && lt_elf_loads(&file->elf, value, 0, PF_R))
      visit((reference){file, value, LT_NAMED, true}, &by, argument);
  }
  return code.size;
}

static void refer(search *state, reference next) {
  if (!LT_VECTOR_RESERVE(state->pending, 1)) state->is_short_of_memory = true;
  else LT_VECTOR_NEXT(state->pending) = next;
}

static bool is_first_visit(search *state, reference at) {
  uintptr_t host = at.file->object.bias + at.address;
  if ((uintptr_t)lt_btree_find(&state->followed, host).value >= at.naming) return false;
  state->is_short_of_memory |= !lt_btree_put(&state->followed, host, (void *)(uintptr_t)at.naming);
  return !state->is_short_of_memory;
}

// As it was when the program started.
static void follow_pointer(search *state, reference slot) {
  const lt_object *object = &slot.file->object;
  Elf64_Rela relocation;
  const char *name;
  uintptr_t host = 0;
  if (!read_relocation(slot.file, slot.address, &relocation, &name)) {
    if (slot.file->reach.has_plain_pointers &&
        lt_elf_read(&slot.file->elf, slot.address, &host, sizeof host) && host &&
        lt_elf_loads(&slot.file->elf, host, 1, PF_R))
      refer(state, (reference){slot.file, host, LT_PERHAPS_NAMED, false});
    return;
  }
  size_t type = ELF64_R_TYPE(relocation.r_info);
  if (type == R_X86_64_RELATIVE) host = object->bias + (uint64_t)relocation.r_addend;
  else if (type == R_X86_64_GLOB_DAT)
    memcpy(&host, (const void *)(object->bias + slot.address), sizeof host);
  else if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_64)
    host = lt_object_look_up((void *)lt_object_identity(object), name);
  lt_gcc_original *holder = lt_gcc_originals_find(state->originals, host);
  if (holder && holder->elf.bytes && (holder == slot.file || state->may_enter(slot.file, holder)))
    refer(state, (reference){holder, host - holder->object.bias, slot.naming, false});
}

static bool is_variable(const lt_gcc_original *file, uint64_t address) {
  return lt_elf_loads(&file->elf, address, 1, PF_W) &&
         !lt_object_is_constant(&file->object, file->object.bias + address);
}

static void name_variable(search *state, lt_gcc_original *file, const lt_landmark *variable,
                          lt_naming naming) {
  lt_gcc_reach *reach = &file->reach;
  reference at = {file, variable->begin, naming, false};
  if (!is_first_visit(state, at)) return;
  if (is_variable(file, variable->begin))
    reach->namings[variable - reach->outline.variables.at] = naming;
  if (reach->has_plain_pointers && bytes_of(file, variable).size)
    for (; at.address + sizeof(void *) <= variable->end; at.address += sizeof(void *))
      follow_pointer(state, at);
  for (at.address = variable->begin - 1;
       (at.address = lt_btree_above(&reach->relocations, at.address).key) &&
       at.address < variable->end;)
    follow_pointer(state, at);
}

// A compiler takes addresses past an array's end, and before its start where indexes begin at 1.
static bool may_be_meant(const lt_landmark *variable, uint64_t address, bool starts_another) {
  uint64_t size = variable->end - variable->begin;
  if (size <= LARGEST_SCALAR) return false;
  if (address >= variable->end) return !starts_another && address - variable->end <= NEAR;
  return address < variable->begin &&
         variable->begin - address <= (starts_another ? LARGEST_ELEMENT : LT_MAX(size, NEAR));
}

static void follow_data(search *state, reference at) {
  lt_gcc_reach *reach = &at.file->reach;
  const lt_landmarks *variables = &reach->outline.variables;
  const lt_landmark *holder = lt_landmarks_find(variables, at.address);
  bool is_start = holder && holder->begin == at.address;
  if (holder)
    name_variable(state, at.file, holder, is_start || !at.is_taken ? at.naming : LT_PERHAPS_NAMED);
  else if (is_first_visit(state, at)) follow_pointer(state, at);
  if (at.address - reach->slots.address < reach->slots.size && !at.is_taken) return;
  if (at.address == reach->got) return;
  if (!holder && (reach->outline.is_stripped || !at.is_taken) && is_variable(at.file, at.address))
    reach->names_unknown = true;
  size_t rank = lt_landmarks_rank(variables, at.address);
  for (size_t i = rank - LT_MIN(rank, NEIGHBOURS);
       at.is_taken && i < LT_MIN(rank + NEIGHBOURS, variables->count); i++)
    if (may_be_meant(&variables->at[i], at.address, is_start))
      name_variable(state, at.file, &variables->at[i],
                    !is_start && variables->at[i].begin - at.address <= LARGEST_ELEMENT
                        ? at.naming
                        : LT_PERHAPS_NAMED);
}

typedef struct {
  search *state;
  const lt_landmark *function;
  lt_naming naming;
  bool follows_addition; // as the jump of a `switch` does
} reading;

static void note_reference(reference found, const instruction *by, void *argument) {
  enum { ADD = 0x01, INDIRECT = 0xff };
  reading *read = argument;
  const lt_x86_instruction *decoded = &by->decoded;
  bool is_last_call = lt_x86_never_goes_on(decoded) && !read->follows_addition &&
                      decoded->index == LT_X86_NO_REGISTER;
  if (lt_x86_is(decoded, INDIRECT) && (lt_x86_is_call(decoded) || is_last_call) &&
      found.address - found.file->reach.slots.address >= found.file->reach.slots.size)
    read->state->calls_pointers = true;
  read->follows_addition = lt_x86_is(decoded, ADD);
  found.naming = read->naming;
  if (found.address &&
      (found.address < read->function->begin || found.address >= read->function->end))
    refer(read->state, found);
}

static lt_status follow(search *state, reference at) {
  lt_gcc_reach *reach = &at.file->reach;
  LT_TRY(open_file(at.file));
  reach->is_reached = true;
  uint64_t slot = slot_of_stub(at.file, at.address);
  const lt_landmark *function = lt_landmarks_find(&reach->outline.functions, at.address);
  if (slot) {
    at.address = slot;
    if (is_first_visit(state, at)) follow_pointer(state, at);
  } else if (function) {
    at.address = function->begin;
    if (is_first_visit(state, at) && !read_function(at.file, function, note_reference,
                                                    &(reading){state, function, at.naming, false}))
      reach->is_lost = true;
  } else if (!at.is_taken && at.address - reach->text.address < reach->text.size) {
    reach->is_lost = true;
  } else {
    follow_data(state, at);
  }
  return LT_OK;
}

typedef struct {
  search *state;
  lt_gcc_original *file;
  uint64_t slots[4]; // of the routines that launch a kernel
  size_t slot_count;
  bool has_found_any;

  // Of the function that is being read.
  const lt_landmark *function, *other_part;
  uint64_t loaded[REGISTERS]; // the function whose address each holds
  LT_VECTOR(reference) taken;
} launch_search;

static void note_launch_slot(lt_object_import import, void *argument) {
  launch_search *launches = argument;
  if (lt_gcc_is_launch(import.name) && launches->slot_count < LT_COUNT_OF(launches->slots))
    launches->slots[launches->slot_count++] = (uintptr_t)import.slot - launches->file->object.bias;
}

static bool leads_to_launch(const launch_search *launches, uint64_t target) {
  uint64_t slot = slot_of_stub(launches->file, target);
  for (size_t i = 0; i < launches->slot_count; i++)
    if (launches->slots[i] == (slot ? slot : target)) return true;
  return false;
}

// Much faster than decoding, and right but for chance.
static bool may_launch(const launch_search *launches, const lt_landmark *function) {
  lt_bytes code = bytes_of(launches->file, function);
  for (size_t at = 1; at + sizeof(int32_t) <= code.size; at++) {
    unsigned char before = code.at[at - 1];
    int32_t distance;
    uint64_t value;
    if (before >> 3 == 0xb8 >> 3 && lt_bytes_read(code, at, &value, sizeof value) &&
        (leads_to_launch(launches, value) ||
         leads_to_launch(launches, value + launches->file->reach.got)))
      return true;
    if (before != 0xe8 && before != 0xe9 && (before & 0xc7) != 0x05) continue;
    memcpy(&distance, code.at + at, sizeof distance);
    if (leads_to_launch(launches,
                        function->begin + at + sizeof distance + (uint64_t)(int64_t)distance))
      return true;
  }
  return false;
}

static void settle(launch_search *launches, uint64_t function, lt_naming naming) {
  LT_FOR_EACH(reference, taken, launches->taken)
    if (taken->address == function && taken->naming != LT_NAMED) taken->naming = naming;
}

// A kernel is a launch's second argument, and the body of a host's construct another call's first.
// A function that is seen as neither may have come by way of the stack or a branch.
static void watch_arguments(reference found, const instruction *by, void *argument) {
  launch_search *launches = argument;
  uint64_t *loaded = launches->loaded;
  const lt_landmark *function =
      lt_landmarks_find(&found.file->reach.outline.functions, found.address);
  if (found.is_taken && function && function->begin == found.address) {
    bool is_region = !*function->name || strstr(function->name, "_omp_fn.");
    found.naming = LT_PERHAPS_NAMED;
    if (!LT_VECTOR_RESERVE(launches->taken, 1)) launches->state->is_short_of_memory = true;
    else if (is_region) LT_VECTOR_NEXT(launches->taken) = found;
  } else if (lt_x86_is_call(&by->decoded) || lt_x86_never_goes_on(&by->decoded)) {
    if (found.address && leads_to_launch(launches, found.address)) {
      settle(launches, loaded[RSI], LT_NAMED);
      launches->has_found_any = true;
    } else if (lt_x86_is_call(&by->decoded)) {
      settle(launches, loaded[RDI], LT_UNNAMED);
    }
    loaded[RSI] = loaded[RDI] = 0;
  } else if (found.address && leads_to_launch(launches, found.address)) {
    found.file->reach.is_lost = true; // it is called through a register
  }
  lt_x86_track(&by->decoded, by->code, by->address, loaded);
}

// The compiler moves what seldom runs into a function of its own, which it reaches by jumps.
static void note_other_part(reference found, const instruction *by, void *argument) {
  launch_search *launches = argument;
  const lt_landmark *part = lt_landmarks_find(&found.file->reach.outline.functions, found.address);
  if (by->decoded.is_branch && part && part->begin != found.address && part != launches->function &&
      !slot_of_stub(found.file, found.address))
    launches->other_part = part;
}

static void find_kernels(search *state, lt_gcc_original *file) {
  launch_search launches = {.state = state, .file = file};
  lt_object_imports(&file->object, "GO", note_launch_slot, &launches);
  if (!launches.slot_count) return;
  LT_FOR_EACH(const lt_landmark, function, file->reach.outline.functions) {
    lt_range stubs = file->reach.stubs;
    if (function->begin - stubs.address < stubs.size || !may_launch(&launches, function)) continue;
    memset(launches.loaded, 0, sizeof launches.loaded);
    launches.taken.count = 0;
    launches.function = function;
    launches.other_part = NULL;
    if (read_function(file, function, note_other_part, &launches) && launches.other_part)
      read_function(file, launches.other_part, watch_arguments, &launches);
    file->reach.is_lost |= !read_function(file, function, watch_arguments, &launches);
    LT_FOR_EACH(const reference, taken, launches.taken)
      if (taken->naming) refer(state, *taken);
  }
  file->reach.is_lost |= !launches.has_found_any;
  LT_VECTOR_FREE(launches.taken);
}

lt_status lt_gcc_reach_follow(const lt_gcc_originals *originals,
                              bool (*may_enter)(const lt_gcc_original *, const lt_gcc_original *)) {
  search state = {.originals = originals, .may_enter = may_enter};
  lt_status status = LT_OK;
  LT_FOR_EACH(lt_gcc_original, file, *originals) {
    if (status || !file->needs_twin || file->has_twin || !file->elf.bytes) continue;
    status = open_file(file);
    if (!status) find_kernels(&state, file);
  }
  while (!status && state.pending.count)
    status = follow(&state, state.pending.at[--state.pending.count]);
  LT_FOR_EACH(lt_gcc_original, file, *originals) file->reach.calls_pointers = state.calls_pointers;
  LT_VECTOR_FREE(state.pending);
  lt_btree_clear(&state.followed);
  return !status && state.is_short_of_memory ? lt_out_of_memory() : status;
}

typedef struct {
  void (*visit)(lt_gcc_original *, const lt_landmark *);
} initializer_search;

static void note_mention(reference found, LT_UNUSED const instruction *by, void *argument) {
  lt_gcc_original *file = found.file;
  Elf64_Rela relocation;
  const char *name;
  if (read_relocation(file, found.address, &relocation, &name) &&
      ELF64_R_TYPE(relocation.r_info) == R_X86_64_GLOB_DAT)
    found.address = *(const uintptr_t *)(file->object.bias + found.address) - file->object.bias;
  const lt_landmark *variable = lt_landmarks_find(&file->reach.outline.variables, found.address);
  if (variable && !bytes_of(file, variable).size &&
      !read_relocation(file, variable->begin, &relocation, &name))
    ((const initializer_search *)argument)->visit(file, variable);
}

lt_status lt_gcc_reach_constructed(lt_gcc_original *original,
                                   void (*visit)(lt_gcc_original *, const lt_landmark *)) {
  LT_TRY(open_file(original));
  LT_FOR_EACH(const lt_landmark, function, original->reach.outline.functions)
    if (strstr(function->name, "_GLOBAL__sub_I") ||
        strstr(function->name, "__static_initialization_and_destruction"))
      read_function(original, function, note_mention, &(initializer_search){visit});
  return LT_OK;
}
