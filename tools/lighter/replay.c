// `lighter replay`. The work is done by a program of its own, in tools/replay.
#include "command.h"
#include "environment.h"
#include "replay_request.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

int lt_command_replay(char **arguments) {
  char replayer[PATH_MAX];
  lt_replay_request request;
  lt_status status = lt_replay_request_read(arguments, &request);
  if (status) return lt_command_misused("replay", status);
  if ((status = lt_environment_find_part(LT_REPLAYER_FILE, replayer)))
    return lt_terminal_fail(status);
  // These two took the command's own name and "replay".
  char **command = arguments - 1;
  command[-1] = "--";
  command[0] = replayer;
  if (request.checks) return lt_command_check(command - 1);
  // With no child, a debugger or a profiler stays with the kernels.
  execv(replayer, command);
  return lt_terminal_fail(lt_fail("cannot run %s: %s", replayer, strerror(errno)));
}
