// What kernels leave on the device, and whether anything comes of it. Under the checker's lock.
#ifndef LIGHTER_CHECK_RESULTS_H
#define LIGHTER_CHECK_RESULTS_H

#include "check/state.h"

void lt_results_note_launch(lt_check_launch *launch);

void lt_results_note_fetch(lt_checked_device *device, const lt_check_block *block, lt_range range);

// Just before the block goes, with its `ending` set.
void lt_results_check_dropped(lt_checked_device *device, lt_check_block *block);

// Just before all of it is copied in anew.
void lt_results_check_overwritten(lt_checked_device *device, lt_check_block *block);

void lt_results_report_leaks(lt_checked_device *device);

#endif
