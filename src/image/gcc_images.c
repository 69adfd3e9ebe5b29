#include "image/gcc_images.h"

#include "image/outline.h"
#include "image/symbols.h"
#include "image/x86.h"

bool lt_gcc_is_launch(const char *routine) {
  return strcmp(routine, "GOMP_target_ext") == 0 || strcmp(routine, "GOACC_parallel_keyed") == 0;
}

static lt_status find_imports(const lt_elf *elf, lt_gcc_images *images, uint64_t *slot) {
  static const char *const tables[] = {".rela.dyn", ".rela.plt"};
  lt_symbol_table symbols;
  LT_TRY(lt_symbols_of_section(elf, SHT_DYNSYM, &symbols));
  for (size_t i = 0; lt_bytes_after(symbols.strings, "libgomp.so").size && i < LT_COUNT_OF(tables);
       i++) {
    LT_ELF_FOR_EACH(Elf64_Rela, relocation, lt_elf_bytes_of(elf, tables[i])) {
      lt_elf_symbol symbol;
      if (!ELF64_R_SYM(relocation.r_info)) continue;
      LT_TRY(lt_symbols_read(&symbols, ELF64_R_SYM(relocation.r_info), &symbol));
      images->has_regions |= !symbol.is_defined && lt_gcc_is_launch(symbol.name);
      if (strcmp(symbol.name, "GOMP_offload_register_ver") == 0) *slot = relocation.r_offset;
    }
  }
  return LT_OK;
}

// The arguments are the version, the host's table, the kind and the image, all of them constants.
static void read_constructor(const lt_elf *elf, const lt_landmark *function, uint64_t slot,
                             lt_gcc_images *images) {
  enum { RCX = 1, RDX = 2, RDI = 7, FIRST_WITH_REQUIRES = 2, SHARED_MEMORY = 0x20 };
  uint64_t values[16] = {0}, required = 0;
  lt_x86_instruction next;
  for (uint64_t at = function->begin; at < function->end; at += next.length) {
    lt_bytes code = lt_elf_bytes_at(elf, at, function->end - at);
    if (!lt_x86_decode(code, &next)) return;
    uint64_t target = lt_x86_target(&next, at);
    lt_x86_track(&next, code.at, at, values);
    if ((!lt_x86_is_call(&next) && !lt_x86_never_goes_on(&next)) ||
        (next.is_branch ? lt_x86_slot_of_stub(elf, target) : target) != slot ||
        (values[RDX] != LT_GCC_NVPTX && values[RDX] != LT_GCC_AMDGCN) ||
        images->count == LT_COUNT_OF(images->at))
      continue;
    images->at[images->count++] = (lt_gcc_image){
        (int)values[RDX], values[RDI] >> 16 >= FIRST_WITH_REQUIRES &&
                              lt_elf_read(elf, values[RCX], &required, sizeof required) &&
                              (required & SHARED_MEMORY)};
  }
}

lt_status lt_gcc_images_find(const lt_elf *elf, lt_gcc_images *images) {
  enum { LONGEST_CONSTRUCTOR = 256 };
  uint64_t slot = 0;
  lt_outline outline = {0};
  *images = (lt_gcc_images){0};
  if (elf->header.e_machine != EM_X86_64) return LT_OK;
  LT_TRY(find_imports(elf, images, &slot));
  lt_status status = slot ? lt_outline_read(elf, &outline) : LT_OK;
  LT_FOR_EACH(const lt_landmark, function, outline.functions)
    if (!status && function->end - function->begin <= LONGEST_CONSTRUCTOR)
      read_constructor(elf, function, slot, images);
  lt_outline_free(&outline);
  return status;
}
