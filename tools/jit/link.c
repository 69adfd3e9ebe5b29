#include "link.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

lt_status lt_link_unit(const lt_unit *unit, const char *output) {
  char object[32];
  int outcome = 0, file = memfd_create("object", 0);
  if (file < 0) return lt_fail("cannot create a file in memory: %s", strerror(errno));
  snprintf(object, sizeof object, "/proc/self/fd/%d", file);
  LT_TRY(lt_unit_emit(unit, false, object));
  const char *command[] = {"ld",    "-shared", "-Bsymbolic", "--eh-frame-hdr", "-z",
                           "relro", "-o",      output,       object,           NULL};
  pid_t linker;
  int error = posix_spawnp(&linker, command[0], NULL, NULL, (char **)command, environ);
  if (error) return lt_fail("cannot start ld: %s", strerror(error));
  waitpid(linker, &outcome, 0);
  return outcome ? lt_fail("the linker failed") : LT_OK;
}
