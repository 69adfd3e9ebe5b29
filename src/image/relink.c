#include "image/relink.h"

enum { PAGE = 4096, STUB_ROOM = 64, RBX = 3, RSI = 6, RDI = 7 };

typedef struct {
  const lt_shared_object *object;
  const lt_moved_variables *moved;
  unsigned char *file;
  lt_x86_writer stubs;
} rewriter;

// One that the instruction does not name. Only `cmpxchg` on a pair uses rbx unnamed.
static int spare_register(const lt_x86_instruction *instruction) {
  int spare = RSI;
  while (spare == instruction->reg % 8 || spare == instruction->vector % 8)
    spare = spare == RSI ? RDI : RBX;
  return spare;
}

static void load_address(lt_x86_writer *stub, int spare, uint64_t address) {
  LT_X86_PUT(stub, 0x48, (unsigned char)(0xb8 + spare)); // movabs $address, %spare
  lt_x86_put(stub, &address, sizeof address);
}

// The instruction itself, with 0(%spare) as its operand, which has the same length.
static void put_access(lt_x86_writer *stub, const lt_reference *reference,
                       const unsigned char *code) {
  const lt_x86_instruction *instruction = &reference->instruction;
  int spare = spare_register(instruction);
  LT_X86_PUT(stub, 0x48, 0x8d, 0x64, 0x24, 0x80);  // lea -128(%rsp), %rsp: past the red zone
  LT_X86_PUT(stub, (unsigned char)(0x50 + spare)); // push
  load_address(stub, spare, reference->destination);
  unsigned char *modrm = stub->next + instruction->modrm_at;
  lt_x86_put(stub, code, instruction->length);
  *modrm = (unsigned char)(0x80 | (*modrm & 0x38) | spare);
  memset(modrm + 1, 0, sizeof(int32_t));
  LT_X86_PUT(stub, (unsigned char)(0x58 + spare));         // pop
  LT_X86_PUT(stub, 0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0); // lea 128(%rsp), %rsp
}

static void put_push(lt_x86_writer *stub, uint64_t address) {
  LT_X86_PUT(stub, 0x56); // push %rsi
  load_address(stub, RSI, address);
  LT_X86_PUT(stub, 0x48, 0x8b, 0x36);       // mov (%rsi), %rsi
  LT_X86_PUT(stub, 0x48, 0x87, 0x34, 0x24); // xchg %rsi, (%rsp)
}

static void put_stub(lt_x86_writer *stub, const lt_reference *reference,
                     const unsigned char *code) {
  const lt_x86_instruction *instruction = &reference->instruction;
  uint64_t next = reference->address + instruction->length, address = reference->destination;
  if (lt_x86_is_call(instruction)) lt_x86_put_return_address(stub, next);
  if (lt_x86_is_call(instruction) || lt_x86_never_goes_on(instruction)) {
    LT_X86_PUT(stub, 0x49, 0xbb); // movabs $address, %r11
    lt_x86_put(stub, &address, sizeof address);
    LT_X86_PUT(stub, 0x41, 0xff, 0x23); // jmp *(%r11)
    return;
  }
  if (lt_x86_is(instruction, 0xff) && instruction->reg == 6) put_push(stub, address);
  else put_access(stub, reference, code);
  lt_x86_put_jump(stub, next);
}

static void redirect(rewriter *state, const lt_reference *reference) {
  const lt_x86_instruction *instruction = &reference->instruction;
  size_t offset = 0;
  lt_elf_locate(&state->object->elf, reference->address, instruction->length, &offset);
  lt_x86_writer site = {state->file + offset, reference->address}, stub = state->stubs;
  state->stubs.next += STUB_ROOM;
  state->stubs.address += STUB_ROOM;
  if (lt_x86_is(instruction, 0x8d)) { // `lea` becomes a load of the address
    site.next[instruction->opcode_at] = 0x8b;
    site.next += instruction->modrm_at + 1;
    site.address += instruction->modrm_at + 1U;
    lt_x86_put_distance(&site, stub.address);
    lt_x86_put(&stub, &reference->destination, sizeof reference->destination);
    return;
  }
  uint64_t entry = stub.address;
  put_stub(&stub, reference, site.next);
  memset(site.next, 0x90, instruction->length);
  lt_x86_put_jump(&site, entry);
}

static void redirect_pointer(const lt_own_pointer *pointer, void *argument) {
  const rewriter *state = argument;
  uintptr_t destination = lt_moved_destination(state->moved, pointer->target);
  if (destination)
    lt_shared_object_fix_pointer(state->object, pointer, destination + pointer->addend,
                                 state->file);
}

// There is no room for another header, so it takes one that the loader can do without.
static bool add_segment(const lt_elf *elf, Elf64_Phdr *added, unsigned char *file) {
  size_t spare = 0;
  for (size_t i = 0; i < elf->header.e_phnum; i++) {
    Elf64_Phdr segment = lt_elf_segment(elf, i);
    if (segment.p_type == PT_LOAD) {
      added->p_vaddr = added->p_paddr = lt_round_up(segment.p_vaddr + segment.p_memsz, PAGE);
      spare = 0;
    } else if (segment.p_type == PT_GNU_RELRO || segment.p_type == PT_NOTE ||
               segment.p_type == PT_NULL) {
      spare = i;
    }
  }
  if (spare) memcpy(file + elf->header.e_phoff + spare * sizeof *added, added, sizeof *added);
  return spare != 0;
}

static lt_status rewrite(rewriter *state, const lt_references *references, lt_bytes *relinked) {
  const lt_elf *elf = &state->object->elf;
  size_t offset = lt_round_up(elf->size, PAGE), room = (references->count + 1) * STUB_ROOM;
  Elf64_Phdr added = {PT_LOAD, PF_R | PF_X, offset, 0, 0, room, room, PAGE};
  state->file = calloc(1, offset + room);
  if (!state->file) return lt_out_of_memory();
  memcpy(state->file, elf->bytes, elf->size);
  if (!add_segment(elf, &added, state->file)) {
    free(state->file);
    return lt_fail("it has no room for another segment");
  }
  state->stubs = (lt_x86_writer){state->file + offset, added.p_vaddr};
  LT_FOR_EACH(const lt_reference, reference, *references) redirect(state, reference);
  lt_shared_object_own_pointers(state->object, redirect_pointer, state);
  *relinked = (lt_bytes){state->file, offset + room};
  return LT_OK;
}

lt_status lt_relink(const lt_shared_object *object, const lt_moved_variables *moved,
                    lt_bytes *relinked) {
  if (object->elf.header.e_machine != EM_X86_64) return lt_fail("it is not for x86-64");
  lt_references references = {0};
  const char *doubt = NULL;
  lt_status status = lt_references_find(&object->elf, moved, &references, &doubt);
  if (!status && doubt)
    status = lt_fail("its code does not show which addresses belong to %s; link it with "
                     "-Xoffload-linker --emit-relocs",
                     doubt);
  if (!status) status = rewrite(&(rewriter){object, moved, NULL, {0}}, &references, relinked);
  LT_VECTOR_FREE(references);
  return status;
}
