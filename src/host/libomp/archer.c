// Archer is the OMPT tool that tells ThreadSanitizer of libomp's barriers, locks and tasks. libomp
// loads it unasked, but only by its bare name, which no search path leads to as a rule. That name
// is also matched against the libraries that are loaded, so this finds it beside the sanitizer's
// own.
#include "base/object.h"
#include "base/sanitizers.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

__attribute__((constructor)) static void load_archer(void) {
  char sanitizer[PATH_MAX], archer[PATH_MAX + 16];
  if (!lt_races_are_checked() || !lt_object_path_of((void *)__tsan_acquire, sanitizer)) return;
  // It lies in LLVM's lib/clang/VERSION/lib/SYSTEM.
  const char *end = strstr(sanitizer, "/clang/");
  if (!end) return;
  snprintf(archer, sizeof archer, "%.*s/libarcher.so", (int)(end - sanitizer), sanitizer);
  if (!dlopen(archer, RTLD_LAZY | RTLD_LOCAL)) dlerror();
}
