// Running a program so that its caller can hardly tell that this process stands in between.
#ifndef LIGHTER_TOOLS_CHILD_H
#define LIGHTER_TOOLS_CHILD_H

#include "base/status.h"

#include <limits.h>

// Searches PATH, passes on signals, and waits. `*outcome` is as from waitpid. If the program
// cannot be started, this fails and `*outcome` has a shell's status for that, 126 or 127.
// The settings must be loaded. Afterwards stdin and stdout are closed, and all signals are blocked.
LT_MUST_USE lt_status lt_child_run(char **command, int *outcome);

// Lets the user stop this process again. Signals that came before were meant for the program.
void lt_child_allow_interrupts(void);

// Ends this process as the child ended: with its exit status, or by its signal.
_Noreturn void lt_child_end_alike(int outcome);

// Enough of a command to get past a wrapper such as `env` or `numactl`.
enum { LT_CHILD_MOST_WORDS = 16 };

// As execvp would find it. False if it is no program.
bool lt_child_find_program(const char *word, char path[PATH_MAX]);

#endif
