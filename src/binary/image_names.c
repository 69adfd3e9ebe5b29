#include "binary/image_names.h"

#include "binary/entry_table.h"
#include "binary/ptx.h"
#include "binary/symbol_evidence.h"
#include "image/shared_object.h"

static bool is_gpu(const lt_elf *elf) {
  return elf->header.e_machine == EM_CUDA || elf->header.e_machine == EM_AMDGPU;
}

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
