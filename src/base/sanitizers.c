#include "base/sanitizers.h"

#include <stdlib.h>
#include <string.h>

extern __attribute__((weak, visibility("default"))) size_t
__sanitizer_get_allocated_size(const void *);

// Valgrind puts a library of its own into every program.
bool lt_runs_under_valgrind(void) {
  const char *preloaded = getenv("LD_PRELOAD");
  return preloaded && strstr(preloaded, "/vgpreload_");
}

// Every sanitizer that replaces malloc has that routine.
bool lt_heap_is_checked(void) {
  const char *preloaded = lt_runs_under_valgrind() ? getenv("LD_PRELOAD") : NULL;
  // Callgrind and Cachegrind measure the program as it is, and have the core's library alone.
  const char *core = preloaded ? strstr(preloaded, "/vgpreload_") : NULL;
  return __sanitizer_get_allocated_size || (core && strstr(core + 1, "/vgpreload_"));
}
