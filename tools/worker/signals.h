// Terminals and batch systems signal whole groups of processes. A program that handles such a
// signal still needs its devices, and one that does not takes them with it.
#ifndef LIGHTER_WORKER_SIGNALS_H
#define LIGHTER_WORKER_SIGNALS_H

#include <sys/types.h>

// Ignores all that would end the process, but for those of faults, and unblocks every signal.
void lt_signals_ignore(void);

// Likewise, but a signal that this process has brought on itself, such as for its use of CPU time,
// is given to `pass_on` in a handler.
void lt_signals_divert(void (*pass_on)(int number));

// From now on SIGTSTP stops this process only if it stops that one.
void lt_signals_suspend_with(pid_t host);

// What the signal does by default. Also for a handler.
void lt_signals_act_by_default(int number);

#endif
