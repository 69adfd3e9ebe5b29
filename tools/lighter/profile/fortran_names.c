#include "fortran_names.h"

#include "../file.h"
#include "binary/names.h"
#include "image/elf.h"
#include "observe/profile/format.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NEWEST_LLVM = 40, OLDEST_LLVM = 14, MOST_PARAMETERS = 256 };

// Of a kernel, in their order, without the plain scalars, which are passed by value.
typedef struct {
  size_t count;
  const char *names[MOST_PARAMETERS];
} parameter_list;

// Returns 0 if no version of the tool could be started.
static pid_t start_dump(char **environment, const char *object, int output) {
  char tool[32] = "llvm-dwarfdump";
  char kernels[] = "--name=^" LT_KERNEL_PREFIX "[^.]*$";
  char *command[] = {tool,           "--regex", kernels, "--show-children", "--recurse-depth=1",
                     (char *)object, NULL};
  posix_spawn_file_actions_t actions;
  pid_t process = 0;
  if (posix_spawn_file_actions_init(&actions) != 0) return 0;
  if (posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0 &&
      posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) == 0)
    for (int version = NEWEST_LLVM;
         posix_spawnp(&process, tool, &actions, NULL, command, environment) != 0; version--) {
      process = 0;
      if (version < OLDEST_LLVM) break;
      snprintf(tool, sizeof tool, "llvm-dwarfdump-%d", version);
    }
  posix_spawn_file_actions_destroy(&actions);
  return process;
}

// Cuts the quoted text out of a line of the dump. Null if it is not about this attribute.
static char *value_of(char *line, const char *attribute) {
  char *start = strstr(line, attribute) ? strchr(line, '"') : NULL;
  char *end = start ? strchr(start + 1, '"') : NULL;
  if (end) *end = '\0';
  return end ? start + 1 : NULL;
}

static bool is_plain_scalar(const char *type) {
  static const char *const kinds[] = {"integer", "real", "logical", "complex", "unsigned"};
  if (strpbrk(type, "[&") || type[strlen(type) - (*type != '\0')] == '*') return false;
  for (size_t i = 0; i < LT_COUNT_OF(kinds); i++)
    if (strncmp(type, kinds[i], strlen(kinds[i])) == 0 && strchr("(*", type[strlen(kinds[i])]))
      return true;
  return false;
}

static lt_status read_dump(lt_fortran_names *names, FILE *dump) {
  parameter_list *kernel = NULL;
  bool is_function = false, is_parameter = false;
  const char *name = NULL;
  for (char line[4096], *value; fgets(line, sizeof line, dump);) {
    if (strstr(line, " DW_TAG_")) {
      is_function = strstr(line, "DW_TAG_subprogram");
      is_parameter = strstr(line, "DW_TAG_formal_parameter");
      if (strstr(line, ": DW_TAG_")) kernel = NULL;
      name = NULL;
    } else if (is_function && (value = value_of(line, "DW_AT_name"))) {
      kernel = lt_dictionary_at(&names->kernels, value, strlen(value), sizeof *kernel);
      if (!kernel) return lt_out_of_memory();
      kernel->count = 0;
    } else if (kernel && is_parameter && (value = value_of(line, "DW_AT_name"))) {
      if (!(name = lt_dictionary_keep(&names->texts, value))) return lt_out_of_memory();
    } else if (name && (value = value_of(line, "DW_AT_type")) && !is_plain_scalar(value) &&
               kernel->count < MOST_PARAMETERS) {
      kernel->names[kernel->count++] = name;
    }
  }
  return LT_OK;
}

static lt_status read_object(lt_fortran_names *names, char **environment, const char *object) {
  bool *was_read = lt_dictionary_at(&names->objects, object, strlen(object), sizeof *was_read);
  if (!was_read) return lt_out_of_memory();
  if (*was_read) return LT_OK;
  *was_read = true;
  lt_unnamed_file file;
  lt_status status = lt_file_make_unnamed("lighter-names", (lt_bytes){0}, &file);
  lt_status_free(status);
  if (status) return LT_OK;
  pid_t process = start_dump(environment, object, file.descriptor);
  names->lacks_tool |= !process;
  if (process) waitpid(process, NULL, 0);
  FILE *dump = fopen(file.path, "re");
  close(file.descriptor);
  if (!dump) return LT_OK;
  status = read_dump(names, dump);
  fclose(dump);
  return status;
}

static const char *next_in(const char *list) {
  list += strcspn(list, ";");
  return list + (*list != '\0');
}

// As a whole or by a component.
static bool is_in_clause(const char *parameters, const char *name) {
  for (const char *each = parameters; *each; each = next_in(each))
    if (strcspn(each, ";%(") == strlen(name) && strncmp(each, name, strlen(name)) == 0) return true;
  return false;
}

// The debugging information lacks the parameters that were optimized away, and does not say where.
// So it is trusted only if it has just as many as the runtime saw.
static const char *match(const parameter_list *declared, const char *parameters, size_t number) {
  size_t unnamed = 0, wanted = SIZE_MAX, found = 0;
  for (const char *each = parameters; *each; each = next_in(each), number--) {
    if (*each != *LT_PROFILE_UNNAMED) continue;
    if (number == 1) wanted = unnamed;
    unnamed++;
  }
  const char *name = NULL;
  for (size_t i = 0; i < declared->count; i++)
    if (!is_in_clause(parameters, declared->names[i]) && found++ == wanted)
      name = declared->names[i];
  return found == unnamed ? name : NULL;
}

lt_status lt_fortran_names_find(lt_fortran_names *names, char **environment,
                                lt_fortran_kernel kernel, size_t number, const char **name) {
  LT_TRY(read_object(names, environment, kernel.object));
  const parameter_list *declared =
      lt_dictionary_find(&names->kernels, kernel.symbol, strlen(kernel.symbol));
  const char *found = declared ? match(declared, kernel.parameters, number) : NULL;
  if (found) *name = found;
  return LT_OK;
}

static bool is_in_name(unsigned char letter) { return isalnum(letter) || letter == '_'; }

lt_label lt_fortran_name_declared(lt_position position, lt_sources *sources) {
  enum { LONGEST_NAME = 63 };
  lt_label name = {""};
  lt_source_place place = {.line = position.line};
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s", position.file_length, position.file);
  if (*path) lt_status_free(lt_sources_add_as_given(sources, path, &place.file));
  lt_bytes line = lt_sources_line(place);
  size_t start = position.column - 1;
  // Anything else is a `use` statement or the like, or the file has changed since.
  if (start >= line.size || !memmem(line.at, start, "::", 2) || is_in_name(line.at[start - 1]))
    return name;
  for (size_t i = 0; i < LT_MIN(line.size - start, LONGEST_NAME) && is_in_name(line.at[start + i]);
       i++)
    name.text[i] = (char)tolower(line.at[start + i]);
  return name;
}

// Such a symbol is "_Q", its scopes, "E" and the name.
static lt_label find_symbol(const lt_elf *elf, uint64_t address) {
  lt_label name = {""};
  lt_bytes texts = lt_elf_bytes_of(elf, ".strtab");
  if (!texts.size || texts.at[texts.size - 1]) return name;
  LT_ELF_FOR_EACH(Elf64_Sym, symbol, lt_elf_bytes_of(elf, ".symtab")) {
    if (symbol.st_value != address || symbol.st_name >= texts.size) continue;
    const char *text = (const char *)texts.at + symbol.st_name, *mark = strrchr(text, 'E');
    if (strncmp(text, "_Q", 2) == 0 && mark && islower((unsigned char)mark[1]))
      snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(mark + 1, "."), mark + 1);
  }
  return name;
}

lt_label lt_fortran_name_static(const char *object, uint64_t address) {
  lt_mapped_file file = {0};
  lt_elf elf;
  lt_label name = {""};
  if (*object != '/') return name;
  lt_status status = lt_file_map(object, &file);
  if (!status) status = lt_elf_open(file.bytes.at, file.bytes.size, &elf);
  if (!status) name = find_symbol(&elf, address);
  lt_status_free(status);
  lt_file_unmap(&file);
  return name;
}

void lt_fortran_names_free(lt_fortran_names *names) {
  lt_dictionary_free(&names->objects);
  lt_dictionary_free(&names->kernels);
  lt_dictionary_free(&names->texts);
}
