// The command's end of the file that processes record their profiles in.
#ifndef LIGHTER_TOOLS_PROFILE_RECORDINGS_H
#define LIGHTER_TOOLS_PROFILE_RECORDINGS_H

#include "../file.h"
#include "base/vector.h"
#include "observe/profile/format.h"

// Starts zeroed.
typedef struct {
  lt_unnamed_file file;
  size_t places;
  LT_VECTOR(const lt_profile *) profiles; // in the order of their first constructs
} lt_recordings;

// Puts the file's path in the environment.
LT_MUST_USE lt_status lt_recordings_create(lt_recordings *recordings);

// Once, when the program has ended. If no process offloaded, there is one profile with nothing in
// it, so that the reports are still well formed.
LT_MUST_USE lt_status lt_recordings_read(lt_recordings *recordings);

void lt_recordings_close(lt_recordings *recordings);

#endif
