#include "base/module.h"

#include "base/object.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

lt_status lt_module_load(const char *file, const char *symbol, const void **table) {
  char path[PATH_MAX];
  if (*file == '/') snprintf(path, sizeof path, "%s", file);
  else lt_object_path_beside_lighter(file, path);
  void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  const char *const *version = module ? (const char *const *)dlsym(module, symbol) : NULL;
  if (!version) return lt_fail("cannot load a part of Lighter: %s", dlerror());
  if (strcmp(*version, LIGHTER_VERSION) != 0)
    return lt_fail("%s is of Lighter %s, not %s", path, *version, LIGHTER_VERSION);
  *table = (const void *)version;
  return LT_OK;
}
