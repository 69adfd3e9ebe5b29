// What the subcommands of `lighter` share.
#ifndef LIGHTER_TOOLS_COMMAND_H
#define LIGHTER_TOOLS_COMMAND_H

#include "options.h"
#include "terminal.h"

#include <stdio.h>

enum { LT_EXIT_USAGE = 2 };

// Each gets the arguments after its own name, ending with null, and returns the exit status.
int lt_command_run(char **arguments);
int lt_command_check(char **arguments);
int lt_command_profile(char **arguments);
int lt_command_record(char **arguments);
int lt_command_replay(char **arguments);
int lt_command_devices(char **arguments);
int lt_command_inspect(char **arguments);
int lt_command_wrap(char **arguments);

// Prints the failure with a pointer to the command's help, and returns LT_EXIT_USAGE.
int lt_command_misused(const char *command, lt_status failure);

// Returns 0, or 1 with a message if what was printed could not be written.
int lt_command_finish_output(void);

#endif
