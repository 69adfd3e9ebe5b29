// `lighter run`
#include "base/log.h"
#include "base/settings.h"
#include "base/usage.h"
#include "child.h"
#include "command.h"
#include "environment.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int print_help(void) {
  puts("Usage: lighter run [OPTION...] -- PROGRAM [ARGUMENT...]\n\n"
       "Runs PROGRAM, and whatever it starts, with Lighter in place of LLVM's libomptarget.\n"
       "Passes on signals and the exit status, and warns if Lighter was never used.\n\n"
       "Options:");
  lt_option_print_settings();
  return lt_command_finish_output();
}

// Keeps the socket off the standard descriptors, should the caller have closed one.
static lt_status listen_for_usage(int *listener) {
  LT_TRY(lt_usage_listen(listener));
  if (*listener > STDERR_FILENO) return LT_OK;
  int moved = fcntl(*listener, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(*listener);
  *listener = moved;
  return LT_OK;
}

static lt_status never_used(const char *program, int outcome) {
  enum { LOADER_FAILED = 127 };
  return lt_fail("'%s' never used Lighter; %s", program,
                 outcome == W_EXITCODE(LOADER_FAILED, 0)
                     ? "if the loader lacked static TLS, set "
                       "GLIBC_TUNABLES=glibc.rtld.optional_static_tls=BYTES"
                     : "was it built by clang with -fopenmp and -fopenmp-targets?");
}

static int run_program(char **command) {
  lt_status status = lt_settings_load();
  if (!status) status = lt_environment_select_lighter();
  if (status) return lt_command_failed(status);
  int listener = -1, outcome;
  lt_status cannot_tell = listen_for_usage(&listener);
  status = lt_child_run(command, &outcome);
  if (status) lt_command_failed(status);
  else if (cannot_tell)
    lt_log_warning(NULL, command,
                   lt_status_wrap(cannot_tell, "cannot tell whether Lighter was used"));
  else if (!lt_usage_was_reported(listener))
    lt_log_warning(NULL, command, never_used(command[0], outcome));
  lt_child_end_alike(outcome);
}

int lt_command_run(char **arguments) {
  while (*arguments && **arguments == '-') {
    if (strcmp(*arguments, "--") == 0) {
      arguments++;
      break;
    }
    if (lt_option_is_help(*arguments)) return print_help();
    lt_status status = lt_option_take_setting(&arguments);
    if (status) return lt_command_misused("run", status);
  }
  if (!*arguments) return lt_command_misused("run", lt_fail("no program was given"));
  return run_program(arguments);
}
