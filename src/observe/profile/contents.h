// Telling whether two copies carried the same bytes. Nothing here needs a lock.
#ifndef LIGHTER_OBSERVE_PROFILE_CONTENTS_H
#define LIGHTER_OBSERVE_PROFILE_CONTENTS_H

#include "watch/event.h"

// Before a copy: asks whoever makes it to hash it on the way.
void lt_contents_ask(lt_copy_hashes *asked, const lt_operation *copy);

// Of the host's side of a copy that has just ended, or of one to the device that is to begin.
// Adds the time that this has cost, on the way or now.
uint64_t lt_contents_hash(lt_copy_hashes *asked, const lt_operation *copy, uint64_t *spent_ns);

#endif
