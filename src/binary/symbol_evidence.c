#include "binary/symbol_evidence.h"

static bool ends_with(lt_bytes text, const char *suffix) {
  return lt_bytes_start_with(lt_bytes_from(text, text.size - strlen(suffix)), suffix);
}

static bool starts_with_any(const char *text, const char *const *prefixes) {
  while (*prefixes && !lt_text_starts_with(text, *prefixes)) prefixes++;
  return *prefixes != NULL;
}

static bool is_toolchains(lt_bytes text) {
  static const char *const prefixes[] = {"__omp_rtl_",
                                         "omptarget_",
                                         "__llvm_",
                                         "__init_array_",
                                         "__fini_array_",
                                         "__oclc_",
                                         "__unnamed_",
                                         "__nv_",
                                         "__cudart_",
                                         "__hip_",
                                         "__kmpc_",
                                         "__dso_handle",
                                         "_ZN4ompx",
                                         "_ZN4_OMP",
                                         "_ZT",
                                         "_ZG",
                                         "__const",
                                         "llvm.",
                                         "amdgcn.device",
                                         "nvptx$",
                                         ".",
                                         "$",
                                         NULL};
  const char *name = (const char *)text.at;
  if (!lt_text_starts_with(name, LT_KERNEL_PREFIX)) return starts_with_any(name, prefixes);
  // A kernel's companions may have a number appended, after a dot.
  text.size = strcspn(name, ".$");
  return ends_with(text, "_exec_mode") || ends_with(text, "_nested_parallelism") ||
         ends_with(text, "_kernel_environment") || ends_with(text, "_dynamic_environment");
}

static bool is_kernel(const lt_elf_symbol *symbol, uint16_t machine, lt_bytes text) {
  if (machine == EM_AMDGPU) return symbol->type == STT_OBJECT && ends_with(text, ".kd");
  if (symbol->type != STT_FUNC) return false;
  if (machine == EM_CUDA) return symbol->other & LT_SYMBOL_IS_CUDA_KERNEL;
  return symbol->binding != STB_LOCAL && lt_text_starts_with(symbol->name, LT_KERNEL_PREFIX);
}

static lt_name judge_kernel(lt_bytes text) {
  if (!lt_bytes_start_with(text, LT_KERNEL_PREFIX))
    return (lt_name){.evidence = LT_NAME_MAY_BE_ENTRY};
  return (lt_name){.flags = ends_with(text, "_ctor")   ? LT_OFFLOAD_CONSTRUCTOR
                            : ends_with(text, "_dtor") ? LT_OFFLOAD_DESTRUCTOR
                                                       : 0,
                   .evidence = LT_NAME_IS_ENTRY};
}

static lt_name_evidence judge_variable(const lt_elf_symbol *symbol, lt_symbol_origin origin) {
  // clang 22's own stdio.h declares these for the device alone.
  static const char *const streams[] = {"stdin" LT_CELL_SUFFIX, "stdout" LT_CELL_SUFFIX,
                                        "stderr" LT_CELL_SUFFIX, NULL};
  if (symbol->binding == STB_LOCAL)
    return origin.registers_statics && !strpbrk(symbol->name, ".$") ? LT_NAME_MAY_BE_ENTRY
                                                                    : LT_NAME_PRIVATE;
  if (lt_entry_names_cell(symbol->name))
    return starts_with_any(symbol->name, streams) ? LT_NAME_MAY_BE_ENTRY : LT_NAME_IS_ENTRY;
  if (origin.machine != EM_CUDA && origin.machine != EM_AMDGPU)
    return ELF64_ST_VISIBILITY(symbol->other) == STV_PROTECTED ? LT_NAME_MAY_BE_ENTRY
                                                               : LT_NAME_PRIVATE;
  bool is_reserved = lt_text_starts_with(symbol->name, "__") &&
                     !lt_text_starts_with(symbol->name, LT_KERNEL_PREFIX);
  return symbol->binding == STB_WEAK || is_reserved ? LT_NAME_MAY_BE_ENTRY : LT_NAME_IS_ENTRY;
}

lt_status lt_symbol_evidence_add(const lt_elf_symbol *symbol, lt_symbol_origin origin,
                                 lt_names *names, lt_budget *budget) {
  lt_bytes text = lt_bytes_of_text(symbol->name);
  LT_TRY(lt_budget_spend(budget, text.size));
  if (!text.size || is_toolchains(text)) return LT_OK;
  if (is_kernel(symbol, origin.machine, text)) {
    if (origin.machine == EM_AMDGPU) text.size -= strlen(".kd");
    return lt_names_add(names, text, judge_kernel(text), budget);
  }
  // Cubins from before CUDA 13 have a type of their own for variables.
  bool is_variable =
      symbol->type == STT_OBJECT || (origin.machine == EM_CUDA && symbol->type == STT_LOPROC);
  if (!is_variable || !symbol->size) return LT_OK;
  lt_name name = {.size = symbol->size, .evidence = judge_variable(symbol, origin)};
  return lt_names_add(names, text, name, budget);
}
