#include "libraries.h"

#include "backend/remote/libraries.h"
#include "base/mutex.h"
#include "base/vector.h"
#include "confinement.h"
#include "host/host.h"
#include "image/shared_object.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

void (*lt_libraries_after_load)(void);

static lt_mutex lock;
static LT_VECTOR(void *) programs; // handles of its own libraries, in the order of their loading

static bool is_of_system(const void *address) {
  lt_object object;
  return lt_object_containing((uintptr_t)address, &object) && !lt_object_is_image(&object) &&
         !(*object.path && lt_remote_library_is_programs(object.path));
}

// Memory passes between these and the C library, so they must stay its own.
static bool must_stay_systems(const char *name) {
  return *name == '_' || strstr(name, "alloc") || strstr(name, "free") || strstr(name, "memalign");
}

static char *definition_in_program(const char *name) {
  LT_FOR_EACH(void *, library, programs) {
    char *found = dlsym(*library, name);
    if (found && !is_of_system(found)) return found;
  }
  return NULL;
}

static void prefer_programs(lt_object_import import, void *argument) {
  const lt_object *user = argument;
  Dl_info bound;
  if (import.is_versioned || must_stay_systems(import.name) || lt_is_openmp_routine(import.name) ||
      (import.is_own && lt_object_is_image(user)))
    return;
  bool is_lazy = lt_object_holds(user, (uintptr_t)*import.slot, 1, PF_X);
  char *wanted = is_lazy || is_of_system(*import.slot) ? definition_in_program(import.name) : NULL;
  if (!wanted) return;
  // A pointer in data may be to the middle of an array.
  if (!is_lazy && dladdr(*import.slot, &bound) && bound.dli_saddr &&
      strcmp(bound.dli_sname, import.name) == 0)
    wanted += (char *)*import.slot - (char *)bound.dli_saddr;
  *import.slot = wanted;
}

lt_status lt_libraries_rebind(const lt_object *user) {
  lt_mutex_lock(&lock);
  bool has_any = programs.count > 0;
  lt_status status = has_any ? lt_object_unprotect(user) : LT_OK;
  if (has_any && !status) {
    lt_object_imports(user, "", prefer_programs, (void *)user);
    lt_object_protect(user);
  }
  dlerror();
  lt_mutex_unlock(&lock);
  return status;
}

// The libraries that came with it follow it in the loader's list.
static lt_status adopt_programs(void *library) {
  struct link_map *link = NULL;
  lt_object object;
  lt_mutex_lock(&lock);
  bool has_room = LT_VECTOR_RESERVE(programs, 1);
  if (has_room) LT_VECTOR_NEXT(programs) = library;
  lt_mutex_unlock(&lock);
  if (!has_room) return lt_out_of_memory();
  for (dlinfo(library, RTLD_DI_LINKMAP, (void *)&link); link; link = link->l_next)
    if (lt_object_containing((uintptr_t)link->l_ld, &object) && !is_of_system(link->l_ld) &&
        !lt_object_is_image(&object))
      LT_TRY(lt_libraries_rebind(&object));
  return LT_OK;
}

typedef struct {
  const char *path;
  int flags;
  void *library;
} opening;

static void open_library(void *argument) {
  opening *wanted = argument;
  const char *name = strrchr(wanted->path, '/');
  wanted->library = dlopen(wanted->path, wanted->flags);
  // Another node may keep it elsewhere.
  if (!wanted->library && name) wanted->library = dlopen(name + 1, wanted->flags);
}

lt_status lt_libraries_open(const char *path, bool is_programs) {
  opening wanted = {path, RTLD_LAZY | RTLD_GLOBAL | (is_programs ? RTLD_NOLOAD : 0), NULL};
  open_library(&wanted);
  if (!wanted.library && is_programs) {
    wanted.flags &= ~RTLD_NOLOAD;
    LT_TRY(lt_confinement_run(open_library, &wanted));
    if (wanted.library && lt_libraries_after_load) lt_libraries_after_load();
    if (wanted.library) LT_TRY(adopt_programs(wanted.library));
  }
  void *library = wanted.library;
  lt_mutex_lock(&lock);
  lt_status status = library ? lt_host.adopt(library) : LT_OK;
  lt_mutex_unlock(&lock);
  dlerror();
  return status;
}

bool lt_libraries_subdue(void) {
  // Their constructors must start no devices of their own.
  if (setenv("OMP_TARGET_OFFLOAD", "disabled", 1) != 0) return false;
  // libgomp's idle threads would spin for milliseconds, on cores that the program needs.
  if (!getenv("OMP_WAIT_POLICY") && setenv("GOMP_SPINCOUNT", "3000", 0) != 0) return false;
  // Tools and reports would otherwise run twice.
  unsetenv("OMP_DISPLAY_ENV");
  unsetenv("KMP_SETTINGS");
  return setenv("OMP_TOOL", "disabled", 1) == 0;
}
