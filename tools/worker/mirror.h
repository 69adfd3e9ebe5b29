// A second mapping of an image's data, which stays open. An instruction is stepped by running a
// copy of it that uses the mirror, since other threads would slip through a page opened for it.
#ifndef LIGHTER_WORKER_MIRROR_H
#define LIGHTER_WORKER_MIRROR_H

#include "base/object.h"

#include <ucontext.h>

#ifdef __x86_64__
// Before any of the image's code runs. An image that gets no mirror is stepped on its own pages.
void lt_mirror_add(const lt_object *image);
void lt_mirror_remove(const lt_object *image);

// In the handler of a fault at `address`. False if the instruction cannot use a mirror.
bool lt_mirror_begin_step(mcontext_t *thread, uintptr_t address);

// In the handler of the next signal; false if the thread was in no such step.
bool lt_mirror_end_step(mcontext_t *thread);
#else // which has no checker
#define lt_mirror_add(image) ((void)(image))
#define lt_mirror_remove(image) ((void)(image))
#define lt_mirror_begin_step(thread, address) false
#define lt_mirror_end_step(thread) false
#endif

#endif
