// Overruns of an image's own arrays, such as declare target ones. Under the checker's lock.
//
// They lie side by side, so an overrun lands in a neighbour, and only the pointer tells it from a
// right access. Their pages are closed for a launch, and its first accesses to each are stepped.
#ifndef LIGHTER_CHECK_OVERRUNS_H
#define LIGHTER_CHECK_OVERRUNS_H

#include "backend/remote/call.h"
#include "check/trial.h"

// For an image that has just been loaded, and has not started. Without the lock.
void lt_overruns_add_image(lt_checked_device *device, lt_check_image *image);
void lt_overruns_remove_image(lt_check_image *image);

// These add their commands to the call. The second needs no lock.
void lt_overruns_close(lt_check_launch *launch, uintptr_t entry, lt_call *call);
void lt_overruns_reopen(lt_check_launch *launch, lt_call *call);

// Whether the fault is an overrun, which has then been reported, or the verdict asks for a trace.
bool lt_overruns_report(const lt_trial *trial);

// Gives the verdict; false if the fault is on no page that was closed for this.
bool lt_overruns_go_on(const lt_trial *trial);

#endif
