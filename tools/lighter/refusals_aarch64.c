// The commands that exist only for x86-64.
#include "command.h"

int lt_command_check(char **arguments) {
  (void)arguments;
  return lt_terminal_fail(
      lt_fail("'lighter check' works only on x86-64, whose instructions it decodes; here, "
              "'lighter run --isolated' stops at a kernel's first use of unmapped memory"));
}

int lt_command_wrap(char **arguments) {
  (void)arguments;
  return lt_terminal_fail(lt_fail("'lighter wrap' works only on x86-64, whose objects it writes; "
                                  "here, let clang link the images, with -fopenmp-targets"));
}
