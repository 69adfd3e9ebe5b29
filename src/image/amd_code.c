#include "image/amd_code.h"

#include "image/symbols.h"

typedef bool name_test(const char *name, const char *wanted);

static bool is_named(const char *name, const char *wanted) { return strcmp(name, wanted) == 0; }

static bool is_kernels(const char *name, const char *suffix) {
  static const char prefix[] = "__omp_offloading_";
  enum { LONGEST_NAME = 1 << 16 };
  if (strncmp(name, prefix, sizeof prefix - 1) != 0) return false;
  size_t length = strnlen(name, LONGEST_NAME);
  return length > strlen(suffix) && strcmp(name + length - strlen(suffix), suffix) == 0;
}

static lt_symbol_table symbols_of(const lt_elf *elf) {
  lt_symbol_table table = {0};
  lt_status damage = lt_symbols_of_section(elf, SHT_DYNSYM, &table);
  lt_status_free(damage);
  return damage ? (lt_symbol_table){0} : table;
}

// The index of the first variable that passes, or 0.
static size_t find_variable(const lt_symbol_table *table, name_test *passes, const char *wanted,
                            lt_elf_symbol *symbol) {
  for (size_t index = 1; index < lt_symbols_count(table); index++) {
    lt_status damage = lt_symbols_read(table, index, symbol);
    lt_status_free(damage);
    if (!damage && symbol->type != STT_FUNC && passes(symbol->name, wanted)) return index;
  }
  return 0;
}

// Code adds a literal to the program counter, which it has read a few bytes before. Every word is
// taken for such a literal, so this needs no generation's encodings and errs only towards true.
static bool is_addressed(const lt_elf *elf, const lt_elf_symbol *variable) {
  enum { LEAST_DISTANCE = 4, MOST_DISTANCE = 16 };
  uint64_t end_of_last = 0; // so that no byte is read twice
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(elf)) {
    if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X)) continue;
    if (segment.p_offset < end_of_last) return true;
    end_of_last = segment.p_offset + segment.p_filesz;
    uint64_t place = segment.p_vaddr - variable->value - LEAST_DISTANCE;
    LT_ELF_FOR_EACH(int32_t, literal, lt_elf_segment_bytes(elf, &segment)) {
      if (place + (uint64_t)literal < variable->size + MOST_DISTANCE - LEAST_DISTANCE) return true;
      place += sizeof literal;
    }
  }
  return false;
}

// By the global offset table, or by another variable.
static bool is_pointed_at(const lt_elf *elf, size_t index, const lt_elf_symbol *variable) {
  LT_ELF_FOR_EACH(Elf64_Rela, relocation, lt_elf_bytes_of(elf, ".rela.dyn")) {
    size_t named = ELF64_R_SYM(relocation.r_info);
    if (named ? named == index : (uint64_t)relocation.r_addend - variable->value < variable->size)
      return true;
  }
  return false;
}

bool lt_amd_code_may_use(const lt_elf *elf, const char *variable) {
  lt_symbol_table table = symbols_of(elf);
  lt_elf_symbol symbol;
  if (!lt_symbols_count(&table)) return true;
  size_t index = find_variable(&table, is_named, variable, &symbol);
  return index && (is_pointed_at(elf, index, &symbol) || is_addressed(elf, &symbol));
}

// Only ROCm's compilers give each kernel a team size. Their name in .comment proves nothing, since
// it also comes with ROCm's device libraries. Later releases add their own calls to LLVM's RPC.
lt_status lt_amd_code_check_host_calls(const lt_elf *elf) {
  lt_symbol_table table = symbols_of(elf);
  lt_elf_symbol symbol;
  if (find_variable(&table, is_named, "__needs_host_services", &symbol) ||
      find_variable(&table, is_named, "needs_hostcall_buffer", &symbol) ||
      (find_variable(&table, is_kernels, "_wg_size", &symbol) &&
       lt_amd_code_may_use(elf, "__llvm_rpc_client")))
    return lt_fail("it is from ROCm's amdclang or amdflang, and needs ROCm's host services (for "
                   "printf, malloc or Fortran I/O), which Lighter lacks; build it with LLVM's "
                   "clang or flang");
  return LT_OK;
}
