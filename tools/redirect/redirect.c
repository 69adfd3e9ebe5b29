// An audit module (see rtld-audit) that sends every search for libomptarget to the Lighter beside
// it. Unlike LD_LIBRARY_PATH it wins over an RPATH; unlike LD_PRELOAD it serves every soname, and
// leaves programs that do not offload as they are. A search for libgomp goes on until it has found
// a file, and then gets tools/gomp, which asks for that file under an alias.
//
// Every process under `lighter run` loads it, so it uses no C library, which would be a second
// copy.
#include <link.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

#define EXPORT __attribute__((visibility("default")))

static char runtime[PATH_MAX + sizeof LIGHTER_RUNTIME_FILE];
static char stand_in[PATH_MAX + sizeof LIGHTER_GOMP_FILE], libgomp[PATH_MAX];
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

static void join(char *path, const char *folder, const char *folder_end, const char *file) {
  while (folder < folder_end) *path++ = *folder++;
  while ((*path++ = *file++)) continue;
}

static void find_runtime_in(const char *modules) {
  while (*modules) {
    const char *name = file_name(modules, ':'), *end = after(name, LIGHTER_REDIRECT_FILE);
    if (end && (!*end || *end == ':') && name - modules < PATH_MAX) {
      join(runtime, modules, name, LIGHTER_RUNTIME_FILE);
      join(stand_in, modules, name, LIGHTER_GOMP_FILE);
      return;
    }
    while (*modules && *modules++ != ':') continue;
  }
}

static bool equals(const char *text, const char *other) {
  const char *rest = after(text, other);
  return rest && !*rest;
}

#ifdef __x86_64__
static long call_linux(long number, long first, long second, long third) {
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(first), "S"(second), "d"(third)
                   : "rcx", "r11", "memory");
  return number;
}

// The loader would pass over one for another processor.
static bool is_loadable(const char *path) {
  Elf64_Ehdr header;
  header.e_machine = EM_NONE;
  long file = call_linux(SYS_open, (long)path, 0, 0);
  if (file < 0) return false;
  call_linux(SYS_read, file, (long)&header, sizeof header);
  call_linux(SYS_close, file, 0, 0);
  return header.e_machine == EM_X86_64;
}
#else
#define is_loadable(path) false // GCC's programs are left alone
#endif

static const char *search_for_libgomp(const char *name, const char *file) {
  if (*libgomp) return equals(name, LIGHTER_GOMP_ALIAS) ? libgomp : name;
  if (!*stand_in || file == name || file - name >= PATH_MAX - (long)sizeof "libgomp.so.1" ||
      !equals(file, "libgomp.so.1") || !is_loadable(name))
    return name;
  join(libgomp, name, file, file);
  return stand_in;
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
  if (!version) return (char *)search_for_libgomp(name, file);
  if (!*runtime || (*version && *version != '.')) return (char *)name;
  // The loader only learns a second soname of a loaded file if its search goes on under that name.
  if (is_loaded && stage == LA_SER_ORIG && file == name) return (char *)name;
  is_loaded = true;
  return runtime;
}

// The loader names a file after the place where it was looking, which would mislead a debugger.
static struct link_map *renamed;
static uintptr_t *renamed_cookie;
static char *earlier_name;

EXPORT unsigned la_objopen(struct link_map *map, Lmid_t space, uintptr_t *cookie) {
  (void)space;
  if (renamed || !*libgomp || !(equals(map->l_name, libgomp) || equals(map->l_name, stand_in)))
    return 0;
  renamed = map;
  renamed_cookie = cookie;
  earlier_name = map->l_name;
  map->l_name = stand_in;
  return 0;
}

// After a dlopen that fails. The loader is about to free the name.
EXPORT unsigned la_objclose(uintptr_t *cookie) {
  if (cookie != renamed_cookie) return 0;
  renamed->l_name = earlier_name;
  renamed = NULL;
  renamed_cookie = NULL;
  *libgomp = '\0';
  return 0;
}
