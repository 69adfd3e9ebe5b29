// libomp loads Archer unasked, but only by its bare name, which no search path leads to as a rule.
// That name is also matched against the libraries that are loaded, so this finds it beside the
// sanitizer's own.
#include "host/libomp/archer.h"

#include "base/log.h"
#include "base/object.h"
#include "base/sanitizers.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_missing;

static bool loads(const char *path) {
  if (dlopen(path, RTLD_LAZY | RTLD_LOCAL)) return true;
  dlerror();
  return false;
}

static bool loads_beside_sanitizer(void) {
  char sanitizer[PATH_MAX], archer[PATH_MAX + 16];
  if (!lt_object_path_of((void *)__tsan_acquire, sanitizer)) return false;
  // It lies in LLVM's lib/clang/VERSION/lib/SYSTEM.
  const char *end = strstr(sanitizer, "/clang/");
  if (!end) return false;
  snprintf(archer, sizeof archer, "%.*s/libarcher.so", (int)(end - sanitizer), sanitizer);
  return loads(archer);
}

__attribute__((constructor)) static void load_archer(void) {
  if (!lt_races_are_checked() || loads_beside_sanitizer() || loads("libarcher.so")) return;
  const char *tools = getenv("OMP_TOOL_LIBRARIES");
  is_missing = !tools || !*tools;
}

void lt_archer_warn_if_missing(void) {
  if (is_missing)
    lt_log_warning(NULL, &is_missing,
                   lt_fail("LLVM's libarcher.so was not found, so ThreadSanitizer will report "
                           "false races; name it in OMP_TOOL_LIBRARIES"));
}
