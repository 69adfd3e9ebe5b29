// The file that LIBOMPTARGET_PROFILE names.
#ifndef LIGHTER_OBSERVE_PROFILE_TRACE_FILE_H
#define LIGHTER_OBSERVE_PROFILE_TRACE_FILE_H

#include "observe/profile/format.h"

bool lt_trace_file_is_wanted(void);

// Warns now, and not after a long run, if the file will be refused.
void lt_trace_file_vet(void);

// Does nothing unless it is wanted. The child of a fork gets a file of its own.
void lt_trace_file_write(const lt_profile *profile, bool is_child);

#endif
