#include "launch.h"

#include "base/log.h"
#include "base/settings.h"
#include "base/usage.h"
#include "bind.h"
#include "child.h"
#include "command.h"
#include "file.h"
#include "terminal.h"

#include <sys/wait.h>

static lt_status never_used(const char *program, int outcome) {
  enum { LOADER_FAILED = 127 };
  return lt_fail("'%s' never used Lighter; %s", program,
                 outcome == W_EXITCODE(LOADER_FAILED, 0)
                     ? "if the loader lacked static TLS, set "
                       "GLIBC_TUNABLES=glibc.rtld.optional_static_tls=BYTES"
                     : "was it built by clang with -fopenmp and -fopenmp-targets?");
}

lt_ending lt_launch(char **command) {
  lt_settings_warn_of_strays(true);
  lt_status unbound = lt_bind_rank(command);
  if (unbound) return (lt_ending){false, W_EXITCODE(lt_terminal_fail(unbound), 0)};
  int listener = -1, outcome;
  lt_status cannot_tell = lt_usage_listen(&listener);
  listener = lt_file_move_off_standard(listener);
  lt_status status = lt_child_run(command, &outcome);
  lt_ending ending = {.has_started = !status, .outcome = outcome};
  if (status) {
    lt_command_failed(status);
    lt_status_free(cannot_tell);
  } else if (cannot_tell) {
    lt_log_warning(NULL, command,
                   lt_status_wrap(cannot_tell, "cannot tell whether Lighter was used"));
  } else if (!lt_usage_was_reported(listener)) {
    lt_log_warning(NULL, command, never_used(command[0], outcome));
  }
  return ending;
}
