#include "launch.h"

#include "base/log.h"
#include "base/settings.h"
#include "base/thread.h"
#include "base/usage.h"
#include "bind.h"
#include "child.h"
#include "command.h"
#include "file.h"
#include "static_gomp.h"
#include "static_tls.h"
#include "terminal.h"

#include <signal.h>
#include <sys/wait.h>

static lt_status never_used(char **command, int outcome) {
  enum { LOADER_FAILED = 127 };
  LT_TRY(lt_static_gomp_check(command));
  return lt_fail("'%s' never used Lighter; %s", command[0],
                 outcome == W_EXITCODE(LOADER_FAILED, 0)
                     ? "if the loader lacked static TLS, set "
                       "GLIBC_TUNABLES=" LT_STATIC_TLS_TUNABLE "=BYTES"
                     : "was it built by clang with -fopenmp and -fopenmp-targets, or by GCC with "
                       "-fopenmp or -fopenacc?");
}

// A GPU's driver starts threads, which must not take the signal of the child's end.
static lt_status bind_rank(char **command) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  lt_status status = lt_bind_rank(command);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return status;
}

lt_ending lt_launch_program(char **command) {
  lt_settings_warn_of_strays(true);
  lt_status unready = bind_rank(command);
  if (!unready) unready = lt_static_tls_make_room(command);
  if (unready) return (lt_ending){false, W_EXITCODE(lt_terminal_fail(unready), 0)};
  int listener = -1, outcome;
  lt_status cannot_tell = lt_usage_listen(&listener);
  listener = lt_file_move_off_standard(listener);
  lt_status status = lt_child_run(command, &outcome);
  lt_ending ending = {.has_started = !status, .outcome = outcome};
  if (status) {
    lt_terminal_fail(status);
    lt_status_free(cannot_tell);
  } else if (cannot_tell) {
    lt_log_warning(NULL, command,
                   lt_status_wrap(cannot_tell, "cannot tell whether Lighter was used"));
  } else if (!lt_usage_was_reported(listener)) {
    lt_log_warning(NULL, command, never_used(command, outcome));
  }
  return ending;
}
