// Noting what traced tasks write, and judging kernels and copies that use it too early. Under the
// checker's lock.
#ifndef LIGHTER_CHECK_UNORDERED_H
#define LIGHTER_CHECK_UNORDERED_H

#include "check/pending.h"
#include "check/trial.h"

void lt_unordered_judge(const lt_trial *trial, lt_check_block *block);
void lt_unordered_note_writer(const lt_check_launch *launch, const lt_check_block *block);
void lt_unordered_note_launch(const lt_check_launch *launch);

// Before one row of a copy or fill, whose host's side is open; and after the batch.
void lt_unordered_note_copy(lt_checked_device *device, const lt_check_block *block, const lt_op *op,
                            lt_range on_device, lt_range on_host);
void lt_unordered_end_copies(void);

void lt_unordered_drop_awaited(void);
void lt_unordered_drop_block(const lt_check_block *block);

// In the child of a fork.
void lt_unordered_forget(void);

#endif
