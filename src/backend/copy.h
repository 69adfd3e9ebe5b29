// Copying memory at the speed of the machine rather than of one core.
#ifndef LIGHTER_BACKEND_COPY_H
#define LIGHTER_BACKEND_COPY_H

#include "base/batch.h"

#include <sched.h>

// The ranges may overlap.
void lt_copy(void *to, const void *from, size_t size);

LT_NOINLINE void lt_copy_rows(char *to, const char *from, size_t width, const lt_rows *rows);

// The processors that the process had at its start, before libomp bound any thread.
int lt_processor_count(void);
const cpu_set_t *lt_starting_processors(void); // empty if there are too many to tell

// In the child of a fork, where the helper threads are gone.
void lt_copy_helpers_forget(void);

#endif
