#include "command.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int lt_command_misused(const char *command, lt_status failure) {
  lt_terminal_fail(failure);
  fprintf(stderr, "Try 'lighter %s%s--help'.\n", command, *command ? " " : "");
  return LT_EXIT_USAGE;
}

int lt_command_finish_output(void) {
  if (fflush(stdout) == 0 && !ferror(stdout)) return EXIT_SUCCESS;
  return lt_terminal_fail(lt_fail("cannot write the output: %s", strerror(errno)));
}
