#include "base/module.h"

#include "base/object.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

static lt_status refuse(void) { return lt_fail("cannot load a part of Lighter: %s", dlerror()); }

static lt_status check_release(const char *path, const char *release) {
  if (strcmp(release, LIGHTER_VERSION) == 0) return LT_OK;
  return lt_fail("%s is of Lighter %s, not %s", path, release, LIGHTER_VERSION);
}

// Not where a plugin has brought it in.
static bool is_runtime_global(void) {
  void *program = dlopen(NULL, RTLD_LAZY | RTLD_NOLOAD);
  bool is_global = program && dlsym(program, "__lighter_lt_fail") == (void *)lt_fail;
  if (program) dlclose(program);
  return is_global;
}

// A module does not list the runtime among its libraries: at exit the loader would then end the
// runtime after all that came before the module, such as MPI or a driver. If it cannot find the
// runtime's services by itself, it is loaded through an empty library that lists both and goes
// again.
static lt_status open_part(const char *file, void **module) {
  char path[PATH_MAX], name[64];
  void *scope = NULL;
  if (!is_runtime_global()) {
    snprintf(name, sizeof name, "%.*s-scope.so", (int)strcspn(file, "."), file);
    lt_object_path_beside_lighter(name, path);
    if (!(scope = dlopen(path, RTLD_NOW | RTLD_LOCAL))) return refuse();
  }
  lt_object_path_beside_lighter(file, path);
  *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  const char *release = *module ? dlsym(*module, "lighter_release") : NULL;
  lt_status status = release ? check_release(path, release) : refuse();
  if (scope) dlclose(scope);
  return status;
}

lt_status lt_module_load(const char *file, const char *symbol, const void **table) {
  void *module = NULL;
  LT_TRY(open_part(file, &module));
  const void *found = dlsym(module, symbol);
  if (!found) return refuse();
  *table = found;
  return LT_OK;
}

lt_status lt_module_load_path(const char *path, const char *symbol, const void **table) {
  void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  const char *const *release = module ? (const char *const *)dlsym(module, symbol) : NULL;
  if (!release) return refuse();
  LT_TRY(check_release(path, *release));
  *table = (const void *)release;
  return LT_OK;
}

// The loader goes by the return address, so this must not become a tail call.
void *lt_module_look_up(const char *name) {
  void *volatile address = dlsym(RTLD_DEFAULT, name);
  return address;
}

lt_status lt_module_open_driver(const char *name, void **handle) {
  void *opened = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  // Only the text tells an absent library from one that is there and cannot be loaded.
  const char *reason = opened ? NULL : dlerror();
  if (reason && !(strncmp(reason, name, strlen(name)) == 0 && strstr(reason, strerror(ENOENT))))
    return lt_fail("cannot load %s: %s", name, reason);
  *handle = opened;
  return LT_OK;
}
