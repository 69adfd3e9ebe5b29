// A variable on the stack has no known size, but it ends within its frame.
#ifndef LIGHTER_CHECK_STACK_H
#define LIGHTER_CHECK_STACK_H

#include "base/batch.h"

// How many of the range's bytes lie before the return address of the calling thread's frame that it
// starts in; all of them if it starts in none. Under the checker's lock.
size_t lt_stack_bytes_within(lt_range range, const void *site);

#endif
