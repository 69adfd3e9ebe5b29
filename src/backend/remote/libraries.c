#include "backend/remote/libraries.h"

#include "base/module.h"
#include "base/object.h"
#include "image/shared_object.h"

#include <dlfcn.h>
#include <string.h>

#ifdef LIGHTER_ADDRESS_SANITIZER
enum { IS_WORKER_SANITIZED = true };
#else
enum { IS_WORKER_SANITIZED = false };
#endif

typedef struct {
  void (*visit)(const char *path, void *argument);
  void *argument;
} visitor;

static void visit_owner(const void *address, const visitor *then) {
  char path[PATH_MAX];
  if (address && lt_object_path_of(address, path) && strcmp(basename(path), LIGHTER_GOMP_FILE) != 0)
    then->visit(path, then->argument);
}

static void visit_needed(const char *name, void *then) {
  void *handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  struct link_map *link;
  if (!handle) return;
  if (dlinfo(handle, RTLD_DI_LINKMAP, (void *)&link) == 0) visit_owner(link->l_ld, then);
  // Lighter has answered to that name, and a worker needs only the real one.
  if (strcmp(name, "libgomp.so.1") == 0) visit_owner(dlsym(handle, "GOMP_parallel"), then);
  dlclose(handle);
}

// Inside the program, an image also finds what it does not list. A system library's names are left
// out, since an allocator or a sanitizer may stand in for them.
static void visit_provider(const lt_import *import, void *then) {
  if (!import->is_system && !import->is_weak) visit_owner(lt_module_look_up(import->name), then);
}

void lt_remote_libraries_of(const lt_elf *image, void (*visit)(const char *path, void *argument),
                            void *argument) {
  visitor then = {visit, argument};
  lt_shared_object object;
  lt_status damage = lt_shared_object_open(image, &object);
  if (!damage) {
    lt_shared_object_needs(&object, visit_needed, &then);
    lt_shared_object_imports(&object, visit_provider, &then);
    dlerror();
  }
  lt_status_free(damage); // the worker finds it too
}

bool lt_remote_library_is_programs(const char *path) {
  static const char *const of_compiler[] = {
      "libomp.so", "libomp-",      "libiomp5.so",  "libomptarget.so", "libclang_rt.",
      "libc++.so", "libc++abi.so", "libunwind.so", "libdl.so",        "librt.so"};
  const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path;
  for (size_t i = 0; i < LT_COUNT_OF(of_compiler); i++)
    if (strncmp(file, of_compiler[i], strlen(of_compiler[i])) == 0) return false;
  return !lt_is_system_library(file);
}

static void note_use(const lt_import *import, void *uses_any) {
  // Every shared object's start-up code asks for the last two.
  if (import->is_system || import->is_linked ||
      strncmp(import->name, "_ITM_", strlen("_ITM_")) == 0 ||
      strcmp(import->name, "__gmon_start__") == 0)
    return;
  lt_object owner;
  *(bool *)uses_any |= !lt_object_containing((uintptr_t)lt_module_look_up(import->name), &owner) ||
                       lt_remote_library_is_programs(owner.path);
}

void lt_remote_libraries_drop_unused(const lt_elf *copy) {
  lt_shared_object object;
  bool uses_any = false;
  lt_status damage = lt_shared_object_open(copy, &object);
  if (!damage) lt_shared_object_imports(&object, note_use, &uses_any);
  dlerror();
  if (!damage && !uses_any) lt_shared_object_drop_needs(&object, (unsigned char *)copy->bytes);
  lt_status_free(damage);
}

lt_status lt_remote_refuse_sanitizer(void) {
  return lt_fail("the program was built with a sanitizer, which cannot share the addresses of a "
                 "worker process; build it without -fsanitize, or use plain 'lighter run'");
}

static void find_sanitizer(const char *name, void *is_found) {
  *(bool *)is_found |=
      (strstr(name, "libclang_rt.") || strstr(name, "san.so")) && !strstr(name, "ubsan");
}

lt_status lt_remote_libraries_check(const lt_elf *image) {
  bool is_sanitized = false;
  if (!IS_WORKER_SANITIZED) lt_remote_libraries_of(image, find_sanitizer, &is_sanitized);
  return is_sanitized ? lt_remote_refuse_sanitizer() : LT_OK;
}
