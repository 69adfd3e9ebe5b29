#include "base/module.h"

#include "base/object.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

lt_status lt_module_find(const char *file, const char *symbol, const void **table) {
  char path[PATH_MAX];
  if (*file == '/') snprintf(path, sizeof path, "%s", file);
  else lt_object_path_beside_lighter(file, path);
  void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  const void *found = module ? dlsym(module, symbol) : NULL;
  if (!found) return lt_fail("cannot load a part of Lighter " LIGHTER_VERSION ": %s", dlerror());
  *table = found;
  return LT_OK;
}

lt_status lt_module_load(const char *file, const char *symbol, const void **table) {
  const void *found = NULL;
  LT_TRY(lt_module_find(file, symbol, &found));
  const char *version = *(const char *const *)found;
  if (strcmp(version, LIGHTER_VERSION) != 0)
    return lt_fail("%s is of Lighter %s, not %s", file, version, LIGHTER_VERSION);
  *table = found;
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
