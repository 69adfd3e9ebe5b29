#include "binary/image_names.h"

#include "binary/entry_table.h"
#include "image/shared_object.h"

#include <ctype.h>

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

static lt_bytes take_word(lt_bytes *line) {
  size_t start = 0;
  while (start < line->size && isspace(line->at[start])) start++;
  size_t end = start;
  while (end < line->size &&
         (isalnum(line->at[end]) || (line->at[end] && strchr("._$%", line->at[end]))))
    end++;
  lt_bytes word = lt_bytes_part(*line, start, end - start);
  *line = lt_bytes_from(*line, end);
  return word;
}

static bool is(lt_bytes word, const char *text) {
  return word.size == strlen(text) && lt_bytes_start_with(word, text);
}

static uint64_t read_number(lt_bytes text) {
  char digits[20];
  lt_bytes_copy_word(text, "0123456789", digits, sizeof digits);
  return strtoull(digits, NULL, 10);
}

// `*line` is left after the name. Empty if the line defines nothing.
static lt_bytes take_declaration(lt_bytes *line, lt_elf_symbol *symbol) {
  uint64_t lanes = 1;
  lt_bytes word = take_word(line);
  for (; lt_bytes_start_with(word, "."); word = take_word(line)) {
    uint64_t number = read_number(lt_bytes_from(word, 2));
    if (is(word, ".visible")) symbol->binding = STB_GLOBAL;
    else if (is(word, ".weak") || is(word, ".common")) symbol->binding = STB_WEAK;
    else if (is(word, ".entry")) symbol->type = STT_FUNC;
    else if (is(word, ".global") || is(word, ".const")) symbol->type = STT_OBJECT;
    else if (is(word, ".align")) take_word(line);
    else if (number && word.at[1] == 'v') lanes = number;
    else if (number) symbol->size = lanes * (number / 8);
    else return (lt_bytes){0};
  }
  return symbol->type == STT_NOTYPE ? (lt_bytes){0} : word;
}

static lt_status read_line(lt_bytes line, lt_budget *budget, lt_names *names) {
  lt_elf_symbol symbol = {.other = LT_SYMBOL_IS_CUDA_KERNEL, .is_defined = true};
  lt_bytes word = take_declaration(&line, &symbol);
  if (!word.size) return LT_OK;
  for (; lt_bytes_start_with(line, "["); line = lt_bytes_after(line, "]"))
    symbol.size *= read_number(lt_bytes_from(line, 1));
  char *name = strndup((const char *)word.at, word.size);
  if (!name) return lt_out_of_memory();
  symbol.name = name;
  lt_status status =
      lt_symbol_evidence_add(&symbol, (lt_symbol_origin){.machine = EM_CUDA}, names, budget);
  free(name);
  return status;
}

// Compilers put each declaration at the start of a line:
//   .weak .entry NAME(
//   .visible .global .align 4 .b8 NAME[16] = ...
lt_status lt_ptx_read_names(lt_bytes text, lt_budget *budget, lt_names *names) {
  for (lt_bytes rest; text.size; text = rest) {
    rest = lt_bytes_after(text, "\n");
    if (*text.at == '.')
      LT_TRY(read_line((lt_bytes){text.at, text.size - rest.size}, budget, names));
  }
  return LT_OK;
}

static bool is_gpu(const lt_elf *elf) { return lt_machine_is_gpu(elf->header.e_machine); }

static bool is_entry_symbol(const lt_elf_symbol *symbol) {
  return symbol->is_defined && symbol->type == STT_OBJECT &&
         (lt_text_starts_with(symbol->name, LT_ENTRY_PREFIX) ||
          lt_text_starts_with(symbol->name, LT_OLD_ENTRY_PREFIX));
}

// With no section headers, only the hash table tells how many symbols there are.
static lt_status open_exported(const lt_space *space, lt_symbol_table *table) {
  const lt_elf *elf = &space->elf;
  if (elf->section_count || !lt_machine_is_cpu(elf->header.e_machine) ||
      !space->dynamic.entries.size)
    return lt_symbols_of_section(elf, lt_space_is_object(space) ? SHT_SYMTAB : SHT_DYNSYM, table);
  lt_shared_object object;
  LT_TRY(lt_shared_object_open(elf, &object));
  *table = space->symbols;
  table->symbols = lt_bytes_part(table->symbols, 0, object.symbol_count * sizeof(Elf64_Sym));
  return LT_OK;
}

static lt_status read_symbols(const lt_space *space, const lt_symbol_table *symbols,
                              lt_entry_table *found) {
  lt_symbol_origin origin = {
      .machine = space->elf.header.e_machine,
      .registers_statics = lt_bytes_after(symbols->strings, "omptarget_device_environment").size};
  for (size_t i = 1; i < lt_symbols_count(symbols); i++) {
    lt_elf_symbol symbol;
    LT_TRY(lt_symbols_read(symbols, i, &symbol));
    if (!symbol.is_defined) continue;
    if (!is_gpu(&space->elf) && is_entry_symbol(&symbol))
      LT_TRY(lt_entry_table_read_one(space, lt_space_symbol_address(space, &symbol), found));
    else LT_TRY(lt_symbol_evidence_add(&symbol, origin, &found->names, space->budget));
  }
  return LT_OK;
}

static lt_status read_elf(lt_space *space, lt_entry_table *found) {
  const lt_elf *elf = &space->elf;
  lt_symbol_table symbols;
  if (lt_machine_is_cpu(elf->header.e_machine) && !lt_space_is_object(space))
    LT_TRY(lt_shared_object_open(elf, &(lt_shared_object){0}));
  if (!is_gpu(elf)) {
    LT_TRY(lt_space_relocate(space));
    LT_TRY(lt_entry_table_read_sections(space, found));
  }
  LT_TRY(open_exported(space, &symbols));
  LT_TRY(read_symbols(space, &symbols, found));
  if (lt_space_is_object(space)) return LT_OK;
  LT_TRY(lt_symbols_of_section(elf, SHT_SYMTAB, &symbols));
  return read_symbols(space, &symbols, found);
}

lt_status lt_image_names_read(const lt_image *image, lt_budget *budget, lt_names *names) {
  lt_entry_table found = {0};
  lt_status status = LT_OK;
  if (image->format == LT_IMAGE_PTX) {
    status = lt_ptx_read_names(image->bytes, budget, &found.names);
  } else if (image->format == LT_IMAGE_ELF) {
    // A GPU's dynamic section is its driver's business.
    lt_space space = {.elf = image->elf, .budget = budget};
    if (!is_gpu(&image->elf)) status = lt_space_open(&image->elf, budget, &space);
    if (!status) status = read_elf(&space, &found);
    lt_space_close(&space);
  } else {
    return LT_OK;
  }
  lt_names_settle(&found.names);
  if (status) lt_names_free(&found.names);
  else *names = found.names;
  return status;
}

// The host's copies of kernels are never exported. An image with variables alone differs from the
// host's library only in binding them to itself.
lt_status lt_image_names_recognize(const lt_space *space, bool *is_image) {
  *is_image = false;
  lt_bytes strings = space->symbols.strings;
  if (space->elf.header.e_type == ET_EXEC || (!lt_bytes_after(strings, "offloading").size &&
                                              !lt_bytes_after(strings, LT_CELL_SUFFIX).size))
    return LT_OK;
  bool has_kernel = false, has_globals = false, is_hosts = false;
  bool binds_itself = lt_dynamic_value(&space->dynamic, DT_FLAGS) & DF_SYMBOLIC;
  lt_symbol_table symbols;
  LT_TRY(open_exported(space, &symbols));
  for (size_t i = 1; i < lt_symbols_count(&symbols); i++) {
    lt_elf_symbol symbol;
    LT_TRY(lt_symbols_read(&symbols, i, &symbol));
    if (symbol.binding == STB_LOCAL) continue;
    LT_TRY(lt_budget_spend(space->budget, strlen(symbol.name)));
    has_kernel |= symbol.is_defined && symbol.type == STT_FUNC &&
                  lt_text_starts_with(symbol.name, LT_KERNEL_PREFIX);
    has_globals |= is_entry_symbol(&symbol) || lt_entry_names_cell(symbol.name);
    binds_itself |= ELF64_ST_VISIBILITY(symbol.other) == STV_PROTECTED;
    is_hosts |= lt_text_starts_with(symbol.name, "." LT_KERNEL_PREFIX) ||
                lt_text_starts_with(symbol.name, "__tgt_register_");
  }
  *is_image = !is_hosts && (has_kernel || (has_globals && binds_itself));
  return LT_OK;
}
