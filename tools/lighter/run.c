// `lighter run`
#include "base/settings.h"
#include "child.h"
#include "cluster.h"
#include "command.h"
#include "environment.h"
#include "launch.h"

#include <string.h>

static int print_help(void) {
  puts("Usage: lighter run [OPTION...] -- PROGRAM [ARGUMENT...]\n\n"
       "Runs PROGRAM, and whatever it starts, with Lighter in place of LLVM's libomptarget.\n"
       "Passes on signals and the exit status, and warns if Lighter was never used.\n\n"
       "Options:");
  lt_option_print_settings();
  return lt_command_finish_output();
}

static int run_program(char **command) {
  lt_status status = lt_settings_load();
  if (!status) status = lt_cluster_begin();
  if (!status) status = lt_environment_select_lighter();
  if (status) return lt_terminal_fail(status);
  lt_child_end_alike(lt_launch_program(command).outcome);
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
