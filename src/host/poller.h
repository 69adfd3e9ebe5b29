// Watches the work that tasks have left in flight. One thread at a time is the *poller*: from the
// lt_poller_add that asks for one, until lt_poller_goes_on says no.
#ifndef LIGHTER_HOST_POLLER_H
#define LIGHTER_HOST_POLLER_H

#include "host/host.h"

// True if there is no poller, and the caller must become or start one. Another thread may have
// ended the work before this returns.
LT_MUST_USE bool lt_poller_add(lt_async_work *work);

// For the poller. Waits until the test of some work comes true, and hands that back.
lt_async_work *lt_poller_await(bool (*test)(lt_async_work *work));

// For the poller. False if nothing is left, and the caller then no longer is the poller.
bool lt_poller_goes_on(void);

// In the child of a fork.
void lt_poller_forget(void);

#endif
