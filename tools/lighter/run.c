// `lighter run`
#include "base/settings.h"
#include "child.h"
#include "cluster.h"
#include "command.h"
#include "environment.h"
#include "launch.h"

static const lt_syntax syntax = {
    "run",
    "[OPTION...] -- PROGRAM [ARGUMENT...]\n\n"
    "Runs PROGRAM, and whatever it starts, with Lighter in place of LLVM's libomptarget.\n"
    "Passes on signals and the exit status, and warns if Lighter was never used.",
    .operands = LT_TAKES_PROGRAM};

int lt_command_run(char **arguments) {
  char **command = lt_options_read(&syntax, arguments).operands;
  if (!*command) return lt_command_misused("run", lt_fail("no program was given"));
  lt_status status = lt_settings_load();
  if (!status) status = lt_cluster_begin();
  if (!status) status = lt_environment_select_lighter();
  if (status) return lt_terminal_fail(status);
  lt_child_end_alike(lt_launch_program(command).outcome);
}
