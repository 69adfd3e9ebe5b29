// A kernel's access to a block's own pages: reads of what is undefined or stale, and how much to
// open so that few more faults are needed. Under the checker's lock.
#ifndef LIGHTER_CHECK_CONTENTS_H
#define LIGHTER_CHECK_CONTENTS_H

#include "check/trial.h"

// Without `is_within`, the access itself has been dealt with.
void lt_contents_judge(const lt_trial *trial, lt_check_block *block, bool is_within);

// Warns if the access reads what the host has changed.
void lt_contents_check_stale(const lt_trial *trial, const lt_check_block *block);

// The access is a write.
void lt_contents_note_write(const lt_trial *trial, lt_check_block *block);

#endif
