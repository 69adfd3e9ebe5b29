// Running a program on Lighter, for every command that does.
#ifndef LIGHTER_TOOLS_LAUNCH_H
#define LIGHTER_TOOLS_LAUNCH_H

#include "base/compiler.h"

typedef struct {
  bool has_started;
  int outcome; // as from lt_child_run
} lt_ending;

// Follows lt_environment_select_lighter. Tells the user if the program cannot be started, or
// never uses Lighter.
lt_ending lt_launch_program(char **command);

#endif
