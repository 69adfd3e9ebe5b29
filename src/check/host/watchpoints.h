// The processor's debug registers, for variables that share their pages with others: those on the
// stack, and small static ones. There are enough for the latest two. Under the checker's lock.
#ifndef LIGHTER_CHECK_HOST_WATCHPOINTS_H
#define LIGHTER_CHECK_HOST_WATCHPOINTS_H

#include "base/batch.h"

#include <signal.h>

// That thread then gets SIGTRAP after it has used the byte. Nothing happens where Linux forbids it.
void lt_watchpoints_set(uintptr_t address, pid_t thread);
void lt_watchpoints_drop(lt_range range);

// Needs no lock.
bool lt_watchpoints_have_raised(const siginfo_t *signal);

// Drops the one that has raised it. False if that was gone already, or the byte was written.
bool lt_watchpoints_take_read(uintptr_t address);

// In the child of a fork.
void lt_watchpoints_forget(void);

#endif
