// The module that finds a construct's line and names, with libdw. A wrong name is worse than none.
#include "base/intern.h"
#include "base/mutex.h"
#include "base/source.h"
#include "front/gcc/debug/pairing.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static lt_mutex lock;

static void forget_parent(void) {
  if (lt_mutex_is_locked(&lock)) {
    lt_debug_files_forget();
    lt_intern_forget();
  }
  lock = (lt_mutex){0};
}

__attribute__((constructor)) static void follow_forks(void) {
  pthread_atfork(NULL, NULL, forget_parent);
}

static bool is_fortran(Dwarf_Die *unit) {
  int language = dwarf_srclang(unit);
  return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
         language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
         language == DW_LANG_Fortran08;
}

typedef struct {
  char file[PATH_MAX];
  unsigned line;
} position;

static bool locate(Dwarf_Die *unit, uintptr_t pc, position *found) {
  Dwarf_Attribute attribute;
  Dwarf_Line *row = dwarf_getsrc_die(unit, pc);
  const char *file = dwarf_linesrc(row, NULL, NULL);
  const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
  int line;
  if (!file || dwarf_lineno(row, &line) != 0 || line <= 0 || strchr(file, ';')) return false;
  if (*file == '/' || !folder || *folder != '/' || strchr(folder, ';')) folder = NULL;
  snprintf(found->file, sizeof found->file, "%s%s%s", folder ? folder : "", folder ? "/" : "",
           file);
  found->line = (unsigned)line;
  return true;
}

static bool read_directive(lt_scene *scene, uintptr_t pc, position *at) {
  position found;
  if (!locate(&scene->unit, pc, &found)) return false;
  bool is_read =
      lt_directive_read(scene->call, found.file, found.line, scene->is_fortran, &scene->directive);
  if (is_read) found.line = scene->directive.line;
  else lt_directive_free(&scene->directive);
  if (is_read || !at->line) *at = found;
  return is_read;
}

// Returns the function's name, or null.
static const char *survey(lt_scene *scene, position *at) {
  const lt_gcc_call *call = scene->call;
  lt_debug_frame frame = lt_debug_frame_of(call->caller, scene->bias);
  uintptr_t entry = (uintptr_t)call->kernel - scene->bias;
  Dwarf_Die function, kernel;
  if (!lt_debug_function_at(scene->file, frame.pc, &function) ||
      !dwarf_diecu(&function, &scene->unit, NULL, NULL))
    return NULL;
  scene->is_fortran = is_fortran(&scene->unit);
  bool has_kernel = call->kernel && lt_debug_function_at(scene->file, entry, &kernel);
  if (has_kernel) lt_variables_of_kernel(&kernel, &scene->of_kernel);
  if (!read_directive(scene, frame.pc, at) && has_kernel) read_directive(scene, entry, at);
  return lt_variables_of_caller(&frame, &function, &scene->locals);
}

static void name_maps(const lt_scene *scene, const position *at, lt_dialect dialect,
                      lt_gcc_naming *naming) {
  LT_FOR_EACH(const lt_subject, subject, scene->subjects) {
    const char *path = subject->is_in_doubt ? "" : subject->path;
    const char *text = subject->item ? subject->item->text : path;
    if (!subject->is_in_doubt) naming->types[subject->first] = subject->type;
    if (!*text) continue;
    const char *name = lt_source_make_name(text, at->file, at->line, dialect);
    // Its descriptor and its pointer have no section.
    const char *whole =
        lt_source_make_name(lt_source_variable(name).text, at->file, at->line, dialect);
    for (size_t i = subject->first; i < subject->end; i++)
      naming->names[i] = i == subject->first ? name : whole;
  }
}

static void find(const lt_gcc_call *call, const char *file, uintptr_t bias, lt_gcc_naming *naming) {
  lt_mutex_lock(&lock);
  lt_scene scene = {.call = call, .file = lt_debug_file_open(file), .bias = bias};
  if (scene.file) {
    position at = {"", 0};
    const char *function = survey(&scene, &at);
    lt_dialect dialect = LT_DIALECT_GCC | (call->is_openacc ? LT_DIALECT_OPENACC : 0) |
                         (scene.is_fortran ? LT_DIALECT_FORTRAN : 0);
    const char *site = lt_source_make_site(at.file, function, at.line, dialect);
    if (site) naming->site = site;
    lt_subjects_find(&scene);
    lt_pair_items(&scene);
    name_maps(&scene, &at, dialect, naming);
  }
  lt_mutex_unlock(&lock);
  LT_VECTOR_FREE(scene.locals);
  LT_VECTOR_FREE(scene.of_kernel);
  LT_VECTOR_FREE(scene.subjects);
  lt_directive_free(&scene.directive);
}

__attribute__((visibility("default"))) const lt_gcc_namer lighter_gcc_namer = {find};
