#include "environment.h"

#include "base/settings.h"
#include "base/thread.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static lt_status find_runtime(char directory[PATH_MAX]) {
  char command[PATH_MAX], relative[PATH_MAX + 32];
  if (!realpath("/proc/self/exe", command))
    return lt_fail("cannot tell where this command is installed: %s", strerror(errno));
  *strrchr(command, '/') = '\0';
  snprintf(relative, sizeof relative, "%s/../lib/lighter", command);
  if (!realpath(relative, directory))
    return lt_fail("cannot find the runtime in %s: %s", relative, strerror(errno));
  if (strpbrk(directory, ":;"))
    return lt_fail("the dynamic loader cannot use %s, because the path holds ':' or ';'",
                   directory);
  return LT_OK;
}

static lt_status prepend_with(char separator, const char *variable, const char *value) {
  const char *before = lt_environment(variable);
  size_t length = strlen(value);
  // Already there under another `lighter run`.
  if (before && strncmp(before, value, length) == 0 &&
      (!before[length] || before[length] == separator))
    return LT_OK;
  char *joined;
  if (asprintf(&joined, "%s%.*s%s", value, before ? 1 : 0, &separator, before ? before : "") < 0)
    return lt_out_of_memory();
  int failed = setenv(variable, joined, 1);
  free(joined);
  return failed ? lt_out_of_memory() : LT_OK;
}

static lt_status prepend(const char *variable, const char *value) {
  return prepend_with(':', variable, value);
}

static lt_status find_part(const char *directory, const char *name, char path[PATH_MAX]) {
  if (snprintf(path, PATH_MAX, "%s/%s", directory, name) >= PATH_MAX)
    return lt_fail("the path of %s is too long", name);
  return access(path, R_OK) == 0 ? LT_OK : lt_fail("cannot read %s: %s", path, strerror(errno));
}

lt_status lt_environment_find_part(const char *name, char path[PATH_MAX]) {
  char directory[PATH_MAX];
  LT_TRY(find_runtime(directory));
  return find_part(directory, name, path);
}

lt_status lt_environment_select_lighter(void) {
  char directory[PATH_MAX], path[PATH_MAX];
  LT_TRY(find_runtime(directory));
  LT_TRY(find_part(directory, LIGHTER_RUNTIME_FILE, path));
  LT_TRY(find_part(directory, LIGHTER_REDIRECT_FILE, path));
  // The search path serves most programs. The audit module also wins over an RPATH, and over a
  // script that sets a search path of its own.
  LT_TRY(prepend("LD_LIBRARY_PATH", directory));
  LT_TRY(prepend("LD_AUDIT", path));
  // libomp is not instrumented, and never joins the first of its helper threads.
  LT_TRY(prepend("TSAN_OPTIONS", "ignore_noninstrumented_modules=1:report_thread_leaks=0"));
  // A worker's kernels share the program's output, and gfortran would buffer that for a file.
  if (setenv("GFORTRAN_UNBUFFERED_PRECONNECTED", "y", 0) != 0) return lt_out_of_memory();
  // With an audit module, the clean-up that Valgrind asks of glibc frees blocks that never came
  // from malloc.
  LT_TRY(prepend_with(' ', "VALGRIND_OPTS", "--run-libc-freeres=no"));
  // For the programs behind a script. It comes out of every thread's stack, so much more would
  // break those with the smallest.
  return prepend("GLIBC_TUNABLES", LT_STATIC_TLS_TUNABLE "=4096");
}

lt_status lt_environment_preload(const char *module) {
  char path[PATH_MAX];
  LT_TRY(lt_environment_find_part(module, path));
  // The loader splits this list at spaces too, but looks for a bare name in the search path.
  LT_TRY(prepend("LD_PRELOAD", strchr(path, ' ') ? module : path));
  // AddressSanitizer otherwise stops a program in which its library is not the first.
  return prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
}
