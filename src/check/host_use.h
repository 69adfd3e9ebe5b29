// The host's own misuse of device memory. These take the checker's lock.
#ifndef LIGHTER_CHECK_HOST_USE_H
#define LIGHTER_CHECK_HOST_USE_H

#include "check/state.h"

// Catches the host's accesses to device addresses, and its calls of free on them.
void lt_host_use_watch(void);

// After a report the host may go on with that block, until this is called. Under the lock.
void lt_host_use_close(lt_checked_device *device);

void lt_host_use_refuse_free(const char *routine, uintptr_t address, int number);

#endif
