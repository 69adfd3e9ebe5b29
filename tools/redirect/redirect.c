// An audit module (see rtld-audit) that sends every search for libomptarget to the Lighter beside
// it. Unlike LD_LIBRARY_PATH it wins over an RPATH; unlike LD_PRELOAD it serves every soname, and
// leaves programs that do not offload as they are.
//
// Every process under `lighter run` loads it, so it uses no C library, which would be a second
// copy.
#include <link.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>

#define EXPORT __attribute__((visibility("default")))

static char runtime[PATH_MAX + sizeof LIGHTER_RUNTIME_FILE];
static bool is_loaded;

// What follows `prefix` in `text`, or null if it does not start so.
static const char *after(const char *text, const char *prefix) {
  for (; *prefix; text++, prefix++)
    if (*text != *prefix) return NULL;
  return text;
}

// The part of the path after its last slash. The path ends at `stop`, or with the string.
static const char *file_name(const char *path, char stop) {
  const char *name = path;
  for (; *path && *path != stop; path++)
    if (*path == '/') name = path + 1;
  return name;
}

static void find_runtime_in(const char *modules) {
  while (*modules) {
    const char *name = file_name(modules, ':'), *end = after(name, LIGHTER_REDIRECT_FILE);
    if (end && (!*end || *end == ':') && name - modules < PATH_MAX) {
      char *next = runtime;
      while (modules < name) *next++ = *modules++;
      for (const char *file = LIGHTER_RUNTIME_FILE; *file;) *next++ = *file++;
      return;
    }
    while (*modules && *modules++ != ':') continue;
  }
}

__attribute__((constructor)) static void find_runtime(int argc, char **argv, char **environment) {
  (void)argc;
  (void)argv;
  for (; environment && *environment; environment++)
    if (after(*environment, "LD_AUDIT=")) find_runtime_in(after(*environment, "LD_AUDIT="));
}

EXPORT unsigned la_version(unsigned version) {
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned stage) {
  (void)cookie;
  const char *file = file_name(name, '\0'), *version = after(file, "libomptarget.so");
  if (!*runtime || !version || (*version && *version != '.')) return (char *)name;
  // The loader only learns a second soname of a loaded file if its search goes on under that name.
  if (is_loaded && stage == LA_SER_ORIG && file == name) return (char *)name;
  is_loaded = true;
  return runtime;
}
