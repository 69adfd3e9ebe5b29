// Telling whether two copies carried the same bytes.
#ifndef LIGHTER_OBSERVE_PROFILE_CONTENTS_H
#define LIGHTER_OBSERVE_PROFILE_CONTENTS_H

#include "watch/event.h"

// Of the host's side of a copy that has just ended. Needs no lock.
uint64_t lt_contents_hash(const lt_operation *copy);

#endif
