#include "static_tls.h"

#include "base/settings.h"
#include "base/thread.h"
#include "child.h"
#include "image/shared_object.h"
#include "image/symbols.h"
#include "needed.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>

static int compare_names(const void *left, const void *right) { return strcmp(left, right); }

static void keep_name(void *name) { (void)name; }

static bool uses_static_tls(const lt_contents *file) {
  return file->kind == LT_FILE_EXECUTABLE ||
         (lt_dynamic_value(&file->dynamic, DT_FLAGS) & DF_STATIC_TLS);
}

static lt_status note_imports(const lt_elf *elf, void **imports) {
  lt_symbol_table table;
  lt_elf_symbol symbol;
  LT_TRY(lt_symbols_of_section(elf, SHT_DYNSYM, &table));
  for (size_t i = 0; i < lt_symbols_count(&table); i++) {
    LT_TRY(lt_symbols_read(&table, i, &symbol));
    if (symbol.type == STT_TLS && !symbol.is_defined &&
        !tsearch(symbol.name, imports, compare_names))
      return lt_out_of_memory();
  }
  return LT_OK;
}

// As when a program uses a `threadprivate` variable of its library.
static lt_status find_import(const lt_elf *elf, void *imports, bool *is_found) {
  lt_symbol_table table;
  lt_elf_symbol symbol;
  LT_TRY(lt_symbols_of_section(elf, SHT_DYNSYM, &table));
  for (size_t i = 0; i < lt_symbols_count(&table) && !*is_found; i++) {
    LT_TRY(lt_symbols_read(&table, i, &symbol));
    *is_found =
        symbol.type == STT_TLS && symbol.is_defined && tfind(symbol.name, &imports, compare_names);
  }
  return LT_OK;
}

static uint64_t tls_size(const lt_elf *elf) {
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(elf))
    if (segment.p_type == PT_TLS) return segment.p_memsz + segment.p_align;
  return 0;
}

static lt_status add_up(const lt_survey *survey, void **imports, uint64_t *sum) {
  LT_FOR_EACH(const lt_surveyed_file, file, survey->files)
    if (uses_static_tls(&file->contents)) LT_TRY(note_imports(&file->contents.elf, imports));
  for (size_t i = 1; i < survey->files.count; i++) {
    const lt_contents *library = &survey->files.at[i].contents;
    uint64_t size = tls_size(&library->elf);
    bool is_static = uses_static_tls(library);
    if (size && !is_static && *imports) LT_TRY(find_import(&library->elf, *imports, &is_static));
    if (is_static) *sum += size;
  }
  return LT_OK;
}

// Most programs have no others, and reading these would add a tenth to their start.
static bool needs_little(const char *library) {
  return lt_is_system_library(library) || lt_text_starts_with(library, "libomp");
}

// What is wrong with a file is for the loader to say.
static uint64_t need_of(const char *path) {
  lt_survey survey = {.skips_device_code = true, .skips_library = needs_little};
  void *imports = NULL;
  uint64_t sum = 0;
  lt_status status = lt_survey_add(&survey, path);
  if (!status) status = lt_needed_follow(&survey);
  if (!status && survey.files.count > 1) status = add_up(&survey, &imports, &sum);
  lt_status_free(status);
  tdestroy(imports, keep_name);
  lt_survey_free(&survey);
  return sum;
}

lt_status lt_static_tls_make_room(char **command) {
  char path[PATH_MAX], *raised;
  uint64_t need = 0;
  for (size_t i = 0; i < LT_CHILD_MOST_WORDS && command[i]; i++) {
    uint64_t own = lt_child_find_program(command[i], path) ? need_of(path) : 0;
    need = LT_MAX(need, own);
  }
  const char *before = lt_environment("GLIBC_TUNABLES");
  uint64_t reserve = lt_thread_tls_reserve();
  if (need <= reserve) return LT_OK;
  if (asprintf(&raised, "%s:" LT_STATIC_TLS_TUNABLE "=%" PRIu64, before, reserve + need) < 0)
    return lt_out_of_memory();
  int failed = setenv("GLIBC_TUNABLES", raised, 1);
  free(raised);
  return failed ? lt_out_of_memory() : LT_OK;
}
