// Finds what code imports, and answers the calls that retarget.py adds.
#include "lane.h"

#include <string.h>

static void enter(uint32_t site) {
  if (now.lane->depth < MOST_DEPTH) now.lane->sites[now.lane->depth] = site;
  now.lane->depth++;
}

static void leave(void) { now.lane->depth--; }
static void converge_at(uint32_t site) { converge(site, 0); }
static void trap(void) { stop_launch(STOPPED, "a trap", "", 0); }

static const import own_imports[] = {IMPORT("gpu.site", now.site),
                                     IMPORT("gpu.kernel_id", now.kernel_id),
                                     IMPORT("gpu.enter", enter),
                                     IMPORT("gpu.leave", leave),
                                     IMPORT("gpu.loop", enter_loop),
                                     IMPORT("gpu.converge", converge_at),
                                     IMPORT("gpu.give_way", give_way),
                                     IMPORT("gpu.trap", trap),
                                     IMPORT("gpu.debugtrap", trap),
                                     IMPORT("gpu.readcyclecounter", nanoseconds),
                                     IMPORT("gpu.readsteadycounter", nanoseconds),
                                     {0}};

static bool matches(const char *pattern, const char *name) {
  size_t length = strcspn(pattern, "*");
  return strncmp(pattern, name, length) == 0 && (pattern[length] || !name[length]);
}

void *simulated_import(const char *name) {
  static const import *const tables[] = {own_imports,    memory_imports, library_imports,
                                         nvidia_imports, amd_imports,    math_imports};
  if (strcmp(name, "gpu.dynamic_shared") == 0)
    return (void *)(simulated_shared_memory() + MOST_STATIC_SHARED);
  for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
    for (const import *each = tables[i]; each->name; each++)
      if (matches(each->name, name)) return each->address;
  return NULL;
}

_Noreturn void simulated_lack(const char *name) {
  stop_launch(STOPPED, "the simulator does not model ", name, 0);
}
