// Running a program so that the host's own code cannot tell: its `wait` finds no child, and it gets
// no SIGCHLD. The program ends when the host does.
#ifndef LIGHTER_JIT_PROCESS_H
#define LIGHTER_JIT_PROCESS_H

#include "base/status.h"

// It gets these files as its descriptors 0, 1, 2 and so on, and no others.
enum { LT_PROCESS_FILES = 5 };

// A file in memory whose descriptor is none of those, and is not inherited. -1 on failure.
int lt_process_file(const char *name);

enum { LT_PROCESS_UNSTARTED = 127, LT_PROCESS_SIGNALED = 128 };

// `*outcome` is its exit status, LT_PROCESS_UNSTARTED, or LT_PROCESS_SIGNALED plus a signal. The
// thread takes no signal meanwhile.
LT_MUST_USE lt_status lt_process_run(char *const *command, char *const *environment,
                                     const int files[LT_PROCESS_FILES], int *outcome);

// For the compiler's failure. All that it has printed to `messages` becomes one line.
LT_FAILURE lt_status lt_process_explain(int messages, int outcome);

#endif
