#include "image/definitions.h"

static int by_name(const void *one, const void *other) {
  return strcmp(((const lt_elf_symbol *)one)->name, ((const lt_elf_symbol *)other)->name);
}

static lt_status read_table(const lt_symbol_table *table, bool with_functions,
                            lt_definitions *definitions) {
  // lld keeps the visibility of what it hides. GNU ld lists it under a file with no name.
  bool is_of_no_file = false;
  for (size_t i = 0; i < lt_symbols_count(table); i++) {
    lt_elf_symbol symbol;
    LT_TRY(lt_symbols_read(table, i, &symbol));
    if (symbol.type == STT_FILE) is_of_no_file = !*symbol.name;
    bool was_global = symbol.binding != STB_LOCAL || is_of_no_file ||
                      ELF64_ST_VISIBILITY(symbol.other) != STV_DEFAULT;
    bool is_wanted = symbol.type == STT_OBJECT || (symbol.type == STT_FUNC && with_functions);
    if (!symbol.section || !was_global || !is_wanted) continue;
    if (!LT_VECTOR_RESERVE(definitions->symbols, 1)) return lt_out_of_memory();
    LT_VECTOR_NEXT(definitions->symbols) = symbol;
  }
  return LT_OK;
}

lt_status lt_definitions_read(const lt_image *image, bool with_functions,
                              lt_definitions *definitions) {
  lt_symbol_table table;
  if (definitions->is_read || image->format != LT_IMAGE_ELF) return LT_OK;
  LT_TRY(lt_symbols_of_section(&image->elf, SHT_SYMTAB, &table));
  definitions->is_stripped = !lt_symbols_count(&table);
  if (definitions->is_stripped) LT_TRY(lt_symbols_of_section(&image->elf, SHT_DYNSYM, &table));
  lt_status status = read_table(&table, with_functions, definitions);
  if (status) LT_VECTOR_FREE(definitions->symbols);
  if (definitions->symbols.count)
    qsort(definitions->symbols.at, definitions->symbols.count, sizeof(lt_elf_symbol), by_name);
  definitions->is_read = !status;
  return status;
}

const lt_elf_symbol *lt_definitions_find(const lt_definitions *definitions, const char *name) {
  if (!definitions->symbols.count) return NULL;
  return bsearch(&(lt_elf_symbol){.name = name}, definitions->symbols.at,
                 definitions->symbols.count, sizeof(lt_elf_symbol), by_name);
}
