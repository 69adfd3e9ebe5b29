// Preloaded into programs under qemu-user, so that those which they start run under it too. The
// kernel would see to that only with binfmt_misc, which a container seldom has.
#include "base/compiler.h"
#include "base/machine.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

enum { MOST_WORDS = 1024 };

typedef struct {
  char file[PATH_MAX];
  char *words[MOST_WORDS], *environment[MOST_WORDS];
} command;

static bool needs_qemu(const char *path) {
  Elf64_Ehdr header = {0};
  int file = open(path, O_RDONLY);
  if (file < 0) return false;
  bool is_whole = read(file, &header, sizeof header) == sizeof header;
  close(file);
  return is_whole && header.e_machine == LT_MACHINE;
}

static void append(char **list, char *word) {
  size_t count = 0;
  while (list[count]) count++;
  if (count + 1 == MOST_WORDS) abort();
  list[count] = word;
}

static bool wrap(const char *path, char *const *words, char *const *environment, command *made) {
  if (!realpath(path, made->file) || !needs_qemu(made->file)) return false;
  append(made->words, QEMU);
  // qemu's own loader must not see these.
  for (; *environment; environment++) {
    bool is_for_loader = strncmp(*environment, "LD_", 3) == 0;
    if (is_for_loader) append(made->words, "-E");
    append(is_for_loader ? made->words : made->environment, *environment);
  }
  append(made->words, "-0");
  append(made->words, *words);
  append(made->words, made->file);
  while (*++words) append(made->words, *words);
  return true;
}

EXPORT int execv(const char *path, char *const words[]) {
  command made = {0};
  return wrap(path, words, environ, &made) ? execve(QEMU, made.words, made.environment)
                                           : execve(path, words, environ);
}

EXPORT int execvp(const char *file, char *const words[]) {
  return strchr(file, '/') ? execv(file, words) : execvpe(file, words, environ);
}

EXPORT int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const words[],
                       char *const environment[]) {
  command made = {0};
  if (!wrap(path, words, environment, &made))
    return NEXT(posix_spawn)(child, path, actions, attributes, words, environment);
  return NEXT(posix_spawn)(child, QEMU, actions, attributes, made.words, made.environment);
}
