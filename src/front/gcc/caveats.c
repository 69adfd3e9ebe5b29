#include "front/gcc/caveats.h"

#include "base/log.h"
#include "base/settings.h"
#include "front/gcc/reach.h"
#include "image/gcc_images.h"
#include "image/twin.h"
#include "runtime/checking.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_on_device(const lt_gcc_original *original, const lt_landmark *variable) {
  lt_gcc_table table = lt_gcc_original_table(original);
  for (size_t i = 0; i < table.count; i++)
    if (table.at[i].host == original->object.bias + variable->begin) return !table.at[i].is_link;
  const lt_gcc_reach *reach = &original->reach;
  return !table.exists && reach->namings[variable - reach->outline.variables.at] == LT_NAMED;
}

static void tell_of_constructor(lt_gcc_original *original, const lt_landmark *variable) {
  static const char topic;
  if (is_on_device(original, variable))
    lt_log_warning(NULL, &topic,
                   lt_fail("the declare target variable '%s' starts as zeros on a device, where no "
                           "constructor from GCC runs; give it a constant initializer, or send it "
                           "with 'target update to'",
                           variable->name));
}

static const char *some_device_variable(const lt_gcc_original *original) {
  LT_FOR_EACH(const lt_landmark, variable, original->reach.outline.variables)
    if (original->reach.namings && is_on_device(original, variable)) return variable->name;
  return NULL;
}

// A worker has no host's code, and leads such a call to the twin.
static void tell_of_pointers(const lt_gcc_original *original) {
  static const char topic;
  // In the large code model, every call is through a register.
  if (!original->reach.calls_pointers || original->reach.is_lost || lt_checking_is_wanted() ||
      lt_twin_is_fixed(&original->elf) || lt_setting_peek(LT_SETTING_ISOLATED) ||
      lt_setting_peek(LT_SETTING_CLUSTER))
    return;
  const char *variable = some_device_variable(original);
  if (variable)
    lt_log_warning(NULL, &topic,
                   lt_fail("kernels call through pointers, and a function pointer or virtual "
                           "function that comes from the host would use the host's '%s' and other "
                           "declare target variables; --isolated leads it to the device's",
                           variable));
}

static void tell_of_unshared(const lt_gcc_original *original) {
  static const char topic;
  const char *variable = some_device_variable(original);
  if (variable)
    lt_log_warning(
        NULL, &topic,
        lt_fail("the program requires unified_shared_memory, but a device has its own '%s' "
                "and other declare target variables; send them with 'target update'",
                variable));
}

// A routine whose calls GCC replaces with the host's answer.
typedef struct {
  const char *name;
  int since; // that version
  bool is_openacc;
} builtin;

static const builtin builtins[] = {{"omp_is_initial_device", 15, false},
                                   {"omp_get_num_devices", 16, false},
                                   {"omp_get_initial_device", 16, false},
                                   {"acc_on_device", 0, true}};

typedef struct {
  bool is_imported[LT_COUNT_OF(builtins)];
  bool has_openmp, has_openacc;
  bool wants_sharing, states_sharing; // in its source, and in its image
  int version, opens_left;
} suspicion;

static void note_import(lt_object_import import, void *argument) {
  suspicion *state = argument;
  state->has_openmp |= strncmp(import.name, "GOMP_target", strlen("GOMP_target")) == 0;
  state->has_openacc |= strncmp(import.name, "GOACC_", strlen("GOACC_")) == 0;
  for (size_t i = 0; i < LT_COUNT_OF(builtins); i++)
    state->is_imported[i] |= strncmp(import.name, builtins[i].name, strlen(builtins[i].name)) == 0;
}

static int newest_compiler(const lt_elf *elf) {
  int newest = 0;
  for (lt_bytes rest = lt_elf_bytes_of(elf, ".comment");
       (rest = lt_bytes_after(lt_bytes_after(rest, "GCC: ("), ") ")).size;) {
    char digits[4];
    lt_bytes_copy_word(rest, "0123456789", digits, sizeof digits);
    newest = LT_MAX(newest, (int)strtol(digits, NULL, 10));
  }
  return newest;
}

// In lower case, with no blanks and no comment.
static void squeeze(lt_bytes line, bool is_fortran, char *text, size_t size) {
  size_t length = 0;
  for (size_t i = 0; i < line.size && length + 1 < size; i++) {
    lt_bytes rest = {line.at + i, line.size - i};
    if (is_fortran ? *rest.at == '!' && !lt_bytes_start_with(rest, "!$")
                   : lt_bytes_start_with(rest, "//") || lt_bytes_start_with(rest, "/*") ||
                         (!length && lt_bytes_start_with(rest, "* ")))
      break;
    if (!isspace(*rest.at)) text[length++] = (char)tolower(*rest.at);
  }
  text[length] = '\0';
}

static void judge_line(suspicion *state, const char *text, const char *path, int line) {
  static const char variant_topic, requires_topic;
  for (size_t i = 0; i < LT_COUNT_OF(builtins); i++) {
    const builtin *routine = &builtins[i];
    const char *call = strstr(text, routine->name);
    if (call && call[strlen(routine->name)] == '(' && !state->is_imported[i] &&
        (*text != '#' || !strstr(text, "define")) && state->version >= routine->since &&
        (routine->is_openacc ? state->has_openacc : state->has_openmp))
      lt_log_warning(
          NULL, routine,
          lt_fail("%s:%d calls %s, for which GCC has put in the answer of a host with no "
                  "device; build with -fno-builtin-%s",
                  path, line, routine->name, routine->name));
  }
  if (strstr(text, "ompdeclarevariant") &&
      (strstr(text, "kind(nohost") || strstr(text, "kind(host")))
    lt_log_warning(NULL, &variant_topic,
                   lt_fail("%s:%d has a variant for a kind of device, and kernels get the host's "
                           "choice; test omp_is_initial_device() instead",
                           path, line));
  if (!strstr(text, "omprequires") || !strstr(text, "unified_shared_memory")) return;
  state->wants_sharing = true;
  if (!state->states_sharing && !lt_setting_peek(LT_SETTING_ZERO_COPY))
    lt_log_warning(NULL, &requires_topic,
                   lt_fail("%s:%d requires unified_shared_memory, which GCC does not pass on; run "
                           "with --zero-copy",
                           path, line));
}

static bool read_source(suspicion *state, const char *path) {
  struct stat facts;
  int file = state->opens_left-- > 0 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  if (file < 0) return false;
  void *bytes = fstat(file, &facts) == 0 && S_ISREG(facts.st_mode)
                    ? mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                    : MAP_FAILED;
  close(file);
  if (bytes == MAP_FAILED) return false;
  bool is_fortran = tolower(strrchr(path, '.')[1]) == 'f';
  lt_bytes rest = {bytes, (size_t)facts.st_size};
  for (int line = 1; rest.size; line++) {
    char text[256];
    const unsigned char *end = memchr(rest.at, '\n', rest.size);
    size_t length = end ? (size_t)(end - rest.at) : rest.size;
    squeeze(lt_bytes_part(rest, 0, length), is_fortran, text, sizeof text);
    if (strstr(text, "omp") || strstr(text, "acc_")) judge_line(state, text, path, line);
    rest = lt_bytes_from(rest, length + 1);
  }
  munmap(bytes, (size_t)facts.st_size);
  return true;
}

// Headers are left out, since a program uses little of what they have.
static bool is_source(const char *name) {
  static const char *const endings[] = {".c",   ".cc",  ".cpp", ".cxx", ".f",
                                        ".f90", ".f95", ".f03", ".f08"};
  const char *ending = strrchr(name, '.');
  for (size_t i = 0; ending && i < LT_COUNT_OF(endings); i++)
    if (strcasecmp(ending, endings[i]) == 0) return true;
  return false;
}

#define FOR_EACH_STRING(text, strings)                                                             \
  for (const char *text = (const char *)(strings).at;                                              \
       (text) < (const char *)(strings).at + (strings).size; (text) += strlen(text) + 1)

// The code has no trace of these, but with -g the names of its sources and their folders are known.
static void tell_of_sources(const lt_gcc_original *original, suspicion *state) {
  enum { MOST_OPENS = 2000 };
  lt_bytes names = lt_elf_bytes_of(&original->elf, ".debug_line_str");
  if (!names.size || names.at[names.size - 1]) return;
  state->version = newest_compiler(&original->elf);
  state->opens_left = MOST_OPENS;
  lt_object_imports(&original->object, "", note_import, state);
  FOR_EACH_STRING(name, names) {
    if (!is_source(name) || state->opens_left <= 0) continue;
    if (*name == '/') read_source(state, name);
    else FOR_EACH_STRING(folder, names) {
        char path[PATH_MAX];
        if (*folder == '/' && !is_source(folder) &&
            snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path &&
            read_source(state, path))
          break;
      }
  }
}

void lt_gcc_caveats_tell(lt_gcc_original *original) {
  lt_status_free(lt_gcc_reach_constructed(original, tell_of_constructor));
  tell_of_pointers(original);
  lt_gcc_images images;
  lt_status_free(lt_gcc_images_find(&original->elf, &images));
  suspicion state = {.states_sharing = images.count && images.at->requires_shared_memory};
  tell_of_sources(original, &state);
  if (state.states_sharing || state.wants_sharing) tell_of_unshared(original);
}
