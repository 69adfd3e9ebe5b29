// The checker, for `lighter replay --check`. The command reads its findings as for any program.
#ifndef LIGHTER_REPLAY_CHECKED_H
#define LIGHTER_REPLAY_CHECKED_H

#include "backend/backend.h"

// Returns the isolated back end, wrapped.
const lt_backend *lt_checked_start(const lt_backend *isolated);

// Tells the checker what the program's clause would have: a block's item, and the construct.
void lt_checked_name_block(uintptr_t address, const char *name, const char *site);

// Findings without a frame in the kernel point there.
void lt_checked_expect_launch(const char *site);

// Does nothing unless it was started.
void lt_checked_finish(void);

#endif
